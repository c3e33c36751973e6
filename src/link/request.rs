//! Asking the master, and telling it: tries, timeouts and expired sessions.

use std::time::{Duration, Instant, SystemTime};

use log::debug;
use pinch_sdk::{Context, Error, Map, Result, Value, map};
use smol::Timer;

use super::Link;
use super::crypto::chance;
use super::message::{Fault, Request};
use super::pool::Lane;
use super::session::{Cause, Session};
use super::settings::Patience;
use super::zmq::Requester;

/// A try that fails at once still takes this long, so that the tries outlast a master's restart.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

const STILL_REFUSED: &str = "it answers 'bad load' even after a new sign-in. If it sets \
    request_server_ttl, the likely cause is that this device's clock is behind";

/// Why one try failed.
enum Miss {
    NoConnection(Error),
    NoReply(Error),
    CutOff(Error),
    BadReply(Fault),
}

impl Link {
    /// Sends a command with its fields, signing in first if need be. A master that failed while
    /// running the command answers with an empty string.
    pub async fn request(&self, cmd: &str, fields: Map) -> Result<Value> {
        let mut patience = self.0.settings.queries;
        // The master appends such a chunk wherever it belongs, so a second try could double it.
        if cmd == "_file_recv" && fields.get("loc").is_some_and(Value::is_truthy) {
            patience.tries = 1;
        }
        self.exchange(cmd, fields, Lane::Queries, patience).await
    }

    /// Has the master compile pillar from `grains`, `saltenv`, `pillarenv` and the like. The
    /// grains replace those that the master targets this minion by.
    pub async fn pillar(&self, fields: Map) -> Result<Map> {
        let pillar = self.request("_pillar", fields).await?;
        pillar.parse().context("The master sent no pillar; its log says why")
    }

    /// Delivers a job's return. An error of kind `Invalid` means that the master got it and did
    /// not keep it; after any other, it may or may not have arrived.
    pub async fn send_return(&self, fields: Map) -> Result<()> {
        let settings = &self.0.settings;
        let cause = match self.exchange("_return", fields, Lane::Reports, settings.reports).await? {
            Value::Bool(false) if settings.sign_returns => "it refused the signature",
            Value::Bool(false) => "it may require minion_sign_messages",
            Value::Str(_) if settings.sign_returns => "it may lack a signing_algorithm setting",
            Value::Str(_) => "its log says why",
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("The master did not keep the return: {cause}")))
    }

    /// Fires an event on the master's bus. `extra` goes beside `data`, as `grains` does at start.
    pub async fn send_event(&self, tag: &str, data: Value, extra: Map) -> Result<()> {
        let mut fields = map! { "tag" => tag, "data" => data, "pretag" => () };
        fields.extend(extra);
        let patience = self.0.settings.queries;
        match self.exchange("_minion_event", fields, Lane::Reports, patience).await? {
            Value::Str(_) => Err(Error::invalid("The master lost the event; its log says why")),
            _ => Ok(()),
        }
    }

    async fn exchange(
        &self,
        cmd: &str,
        load: Map,
        lane: Lane,
        patience: Patience,
    ) -> Result<Value> {
        let mut request = Request::new(&self.0.settings, &self.0.identity, cmd, load);
        let (mut tries_left, mut renewed) = (patience.tries, false);
        loop {
            let turn = self.0.pool.turn(lane).await;
            let session = self.session().await?;
            let (began, timeout) = (Instant::now(), patience.timeout(chance()));
            // Boxed, so that requests waiting for a turn are small.
            let miss = match Box::pin(self.try_once(&mut request, &session, timeout)).await {
                Ok(reply) => {
                    self.state().failed_at = None;
                    return Ok(reply);
                }
                Err(miss) => miss,
            };
            drop(turn);
            if let Lane::Reports = lane {
                self.state().report_cut_off = matches!(miss, Miss::CutOff(_));
            }
            let (error, may_have_moved) = match miss {
                Miss::BadReply(Fault::Refused) if !renewed => {
                    renewed = true;
                    self.session_since(began, Cause::Hint).await?;
                    continue;
                }
                Miss::BadReply(Fault::Refused) => {
                    return Err(self.fail(cmd, &session, STILL_REFUSED));
                }
                Miss::BadReply(Fault::Invalid(why)) => return Err(self.fail(cmd, &session, &why)),
                Miss::NoConnection(error) => (error, true),
                Miss::NoReply(error) | Miss::CutOff(error) => (error, false),
            };
            tries_left = tries_left.saturating_sub(1);
            if tries_left == 0 {
                return Err(self.fail(cmd, &session, &error.message));
            }
            debug!("Trying {cmd} again: {error}");
            Timer::at(began + timeout.min(LONGEST_PAUSE)).await;
            if may_have_moved {
                // If this fails too, the next try says so.
                let _ = self.session_since(began, Cause::Hint).await;
            }
        }
    }

    async fn try_once(
        &self,
        request: &mut Request<'_>,
        session: &Session,
        timeout: Duration,
    ) -> Result<Value, Miss> {
        let Session { address, grant, .. } = session;
        let mut socket = match self.0.pool.take(*address) {
            Some(socket) => socket,
            None => {
                let connected = Requester::connect(*address, &self.0.settings.socket).await;
                connected.map_err(Miss::NoConnection)?
            }
        };
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let sealed =
            request.seal(grant, unix_time).map_err(|error| Miss::BadReply(error.into()))?;
        // After any fault the connection goes, so that a late reply is not taken for the next.
        let reply = socket.request(sealed, timeout).await;
        let reply = reply.map_err(if socket.is_open() { Miss::NoReply } else { Miss::CutOff })?;
        let answer = request.open_reply(grant, reply).map_err(Miss::BadReply)?;
        self.0.pool.keep(*address, socket);
        Ok(answer)
    }

    fn fail(&self, cmd: &str, session: &Session, reason: &str) -> Error {
        let master = &self.0.settings.masters[session.master];
        let message = format!("The request {cmd} to the master {master} failed: {reason}");
        let mut state = self.state();
        (state.last_error, state.failed_at) = (Some(message.clone()), Some(Instant::now()));
        Error::failed(message)
    }
}
