//! Getting a session: finding a master that lets the minion in, one sign-in at a time.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use log::{debug, info, warn};
use pinch_sdk::{Error, Result};
use smol::Timer;

use super::Link;
use super::address::resolve;
use super::crypto::PublicKey;
use super::keys::{self, MASTER_KEY};
use super::pacing::Throttle;
use super::sign_in::{Failure, Grant, SignIn, Trouble, Trust};
use super::zmq::Requester;

/// Between tries at a master that refuses the connection at once.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// How often the wait for a busy master's answer doubles. A fleet that gave up sooner than the
/// master gets to it would keep it busy with requests that nobody is waiting for.
const MOST_DOUBLINGS: u32 = 4;

pub struct Session {
    /// An index into the configured masters.
    pub master: usize,
    pub address: SocketAddr,
    pub grant: Grant,
}

type Outcome = Result<Arc<Session>, Failure>;

#[derive(Default)]
pub struct Attempts {
    /// When the last one began, and how it ended.
    last: Option<(Instant, Outcome)>,
    throttle: Throttle,
    /// The master's key, where the disk would not take it.
    unsaved_pin: Option<PublicKey>,
}

/// Why a sign-in is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The minion's own decision.
    Connecting,
    /// A message that anyone on the path could have forged or replayed.
    Hint,
}

impl Link {
    /// Tries each master once. The error says why none let the minion in.
    pub async fn sign_in(&self) -> Result<()> {
        self.session_since(Instant::now(), Cause::Connecting).await?;
        Ok(())
    }

    /// Signs in unless that is done, trying an unreachable master `auth_tries` times.
    pub async fn ensure_signed_in(&self) -> Result<()> {
        self.session().await.map(drop)
    }

    /// The present session, or a new one within `auth_tries` tries.
    pub(super) async fn session(&self) -> Result<Arc<Session>> {
        let settings = &self.0.settings;
        let mut tries_left = settings.auth_tries;
        loop {
            let began = Instant::now();
            if let Some(session) = self.state().session.clone() {
                return Ok(session);
            }
            tries_left = tries_left.saturating_sub(1);
            match self.session_since(began, Cause::Connecting).await {
                Err(failure) if failure.trouble == Trouble::Unreachable && tries_left > 0 => {
                    Timer::at(began + RETRY_PAUSE.min(settings.auth_timeout)).await;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    /// The outcome of a sign-in that began at `since` or later, making one only if need be.
    pub(super) async fn session_since(&self, since: Instant, cause: Cause) -> Outcome {
        let mut attempts = self.0.signing_in.lock().await;
        if let Some((_, outcome)) = attempts.last.as_ref().filter(|(began, _)| *began >= since) {
            return outcome.clone();
        }
        if cause == Cause::Hint {
            Timer::after(attempts.throttle.book(Instant::now())).await;
        }
        let began = Instant::now();
        // Boxed, or every request would carry room for a sign-in.
        let outcome = Box::pin(self.try_masters(&mut attempts.unsaved_pin)).await;
        attempts.last = Some((began, outcome.clone()));
        match &outcome {
            Ok(session) => {
                let mut state = self.state();
                (state.preferred, state.trouble, state.last_error) = (session.master, None, None);
                (state.session, state.failed_at) = (Some(session.clone()), None);
            }
            Err(failure) => self.note_failure(failure),
        }
        outcome
    }

    pub(super) fn note_failure(&self, failure: &Failure) {
        let mut state = self.state();
        (state.trouble, state.last_error) = (Some(failure.trouble), Some(failure.reason.clone()));
        state.failed_at = Some(Instant::now());
    }

    /// A session with the first of several masters, which the link does not take up.
    pub(super) async fn try_first_master(&self) -> Option<Session> {
        let attempts = self.0.signing_in.lock().await;
        let trust = self.read_trust(&attempts.unsaved_pin).ok()?;
        drop(attempts);
        self.try_master(0, None, &trust).await.ok()
    }

    async fn try_masters(&self, unsaved_pin: &mut Option<PublicKey>) -> Outcome {
        let masters = &self.0.settings.masters;
        let trust =
            self.read_trust(unsaved_pin).map_err(|error| Trouble::Unusable.because(error))?;
        let (preferred, subscribed) = {
            let mut state = self.state();
            state.resolved = false;
            (state.preferred, state.subscribed.clone())
        };
        // Returns must go where the jobs come from, so a subscribed minion stays put.
        let candidates = if subscribed.is_some() { 1 } else { masters.len() };
        let known_address = subscribed.map(|session| session.address);
        let (mut trouble, mut reasons) = (Trouble::Unreachable, Vec::new());
        for master in (0..candidates).map(|step| (preferred + step) % masters.len()) {
            match self.try_master(master, known_address, &trust).await {
                Ok(session) => {
                    self.pin(&session.grant.master_key, &trust, unsaved_pin);
                    return Ok(Arc::new(session));
                }
                Err(failure) => {
                    if trouble == Trouble::Unreachable {
                        trouble = failure.trouble;
                    }
                    let (name, reason) = (&masters[master], failure.reason);
                    reasons.push(format!("Cannot sign in to the master {name}: {reason}"));
                }
            }
        }
        Err(trouble.because(reasons.join(". ")))
    }

    /// Reads the keys anew each time, so that an operator's repair needs no restart.
    fn read_trust(&self, unsaved_pin: &Option<PublicKey>) -> Result<Trust> {
        let settings = &self.0.settings;
        let pinned = match unsaved_pin {
            Some(key) => Some(key.clone()),
            None => keys::read_public(&settings.pki_dir.join(MASTER_KEY))?,
        };
        let signer = settings.master_sign_key.as_ref().map(|path| {
            keys::read_public(path)?.ok_or_else(|| {
                let path = path.display();
                Error::failed(format!("verify_master_pubkey_sign needs {path} from the master"))
            })
        });
        Ok(Trust { pinned, signer: signer.transpose()? })
    }

    fn pin(&self, key: &PublicKey, trust: &Trust, unsaved_pin: &mut Option<PublicKey>) {
        let is_new = trust.pinned.as_ref() != Some(key);
        if !is_new && unsaved_pin.is_none() {
            return;
        }
        let saved = keys::pin_master(&self.0.settings.pki_dir, key);
        match &saved {
            Ok(()) => info!("Saved the master's key as {MASTER_KEY}"),
            Err(error) if is_new => warn!("The master's key is pinned in memory only: {error}"),
            Err(_) => {}
        }
        *unsaved_pin = saved.is_err().then(|| key.clone());
    }

    async fn try_master(
        &self,
        master: usize,
        known_address: Option<SocketAddr>,
        trust: &Trust,
    ) -> Result<Session, Failure> {
        let settings = &self.0.settings;
        let entry = &settings.masters[master];
        let addresses = match known_address {
            Some(address) => vec![address],
            None => resolve(&entry.host, entry.port, settings.ipv6).await.map_err(unreachable)?,
        };
        self.state().resolved = true;
        let mut telling = unreachable(Error::failed("it has no address"));
        for address in addresses {
            debug!("Signing in at {address}");
            match self.try_address(address, trust).await {
                Ok(grant) => return Ok(Session { master, address, grant }),
                // An answer at one address says more than silence at another.
                Err(failure) if telling.trouble == Trouble::Unreachable => telling = failure,
                Err(_) => {}
            }
        }
        Err(telling)
    }

    async fn try_address(&self, address: SocketAddr, trust: &Trust) -> Result<Grant, Failure> {
        let settings = &self.0.settings;
        let sign_in = SignIn::new(settings, &self.0.identity, trust);
        let request = sign_in.request(self.state().autosign_grains.clone())?;
        // A new connection, since an old one is often the reason for signing in.
        let mut socket =
            Requester::connect(address, &settings.socket).await.map_err(unreachable)?;
        let unanswered = self.state().unanswered;
        let patience = settings.auth_timeout * (1 << unanswered.unwrap_or(0));
        let reply = socket.request(request, patience).await;
        let is_busy = reply.is_err() && socket.is_open();
        // In a list, the next master is waiting for its turn.
        let most = if settings.masters.len() > 1 { 1 } else { MOST_DOUBLINGS };
        self.state().unanswered =
            unanswered.map(|count| if is_busy { (count + 1).min(most) } else { 0 });
        let grant = sign_in.judge(&reply.map_err(unreachable)?)?;
        self.0.pool.clear();
        self.0.pool.keep(address, socket);
        Ok(grant)
    }
}

fn unreachable(error: Error) -> Failure {
    Trouble::Unreachable.because(error)
}
