//! Staying subscribed, and turning what arrives into events.
//!
//! Reading runs ahead of verifying, since the master drops what a slow subscriber leaves.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use log::{debug, info};
use pinch_sdk::Map;
use smol::channel::{self, Receiver, Sender};
use smol::{Timer, future};

use super::crypto::chance;
use super::pacing::Complaints;
use super::publish::{Dropped, Topics, Verified};
use super::replay::{History, SerialFile};
use super::session::{Cause, Session};
use super::sign_in::{Failure, Trouble};
use super::zmq::Subscriber;
use super::{Event, Link};
use crate::sync::Bell;

/// Holds a burst of about 7,000 small jobs. Past it, reading waits.
const READ_AHEAD_BYTES: usize = 4 << 20;

/// A subscription that lasted this long ends the back-off, and makes old complaints news again.
const STABLE: Duration = Duration::from_secs(10);

/// How long a job under a new key, and all behind it, wait for a master that will not sign in.
const REKEY_PATIENCE: Duration = Duration::from_secs(120);

/// How often one reason for dropping publishes is logged.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(3600);

enum Arrival {
    Joined { session: Arc<Session>, after_absence: bool },
    Publish { payload: Vec<u8>, at: Instant },
}

impl Arrival {
    fn size(&self) -> usize {
        let payload = if let Self::Publish { payload, .. } = self { payload.len() } else { 0 };
        size_of::<Self>() + payload
    }
}

/// A queue between one reader and one verifier, bounded by bytes.
struct Backlog {
    arrivals: (Sender<Arrival>, Receiver<Arrival>),
    bytes: AtomicUsize,
    room: Bell,
}

impl Backlog {
    fn new() -> Self {
        Self { arrivals: channel::unbounded(), bytes: 0.into(), room: Bell::default() }
    }

    async fn push(&self, arrival: Arrival) {
        self.bytes.fetch_add(arrival.size(), Ordering::Relaxed);
        // The channel never closes, since both of its ends are here.
        let _ = self.arrivals.0.try_send(arrival);
        while self.bytes.load(Ordering::Relaxed) > READ_AHEAD_BYTES {
            self.room.wait().await;
        }
    }

    async fn pop(&self) -> Arrival {
        let arrival = self.arrivals.1.recv().await.expect("the sender is held");
        self.bytes.fetch_sub(arrival.size(), Ordering::Relaxed);
        self.room.ring();
        arrival
    }
}

impl Link {
    /// Joins the master and reports what it publishes, for ever: no fault makes this return.
    pub async fn listen(&self, events: Sender<Event>) {
        let backlog = Backlog::new();
        future::or(self.stay_subscribed(&backlog), self.deliver(&backlog, &events)).await;
    }

    async fn stay_subscribed(&self, backlog: &Backlog) -> Infallible {
        let settings = &self.0.settings;
        let mut reconnection = settings.reconnection.clone();
        let mut acceptance = settings.acceptance.clone();
        let (mut complaints, mut after_absence) = (Complaints::default(), false);
        self.state().unanswered = Some(0);
        Timer::after(settings.random_startup_delay.mul_f64(chance())).await;
        loop {
            let failure = match Box::pin(self.join()).await {
                Ok((session, socket)) => {
                    let (joined, master) = (Instant::now(), session.master);
                    let failure = self.read(session, socket, backlog, after_absence).await;
                    // Only failing back changes it meanwhile.
                    after_absence = self.state().preferred == master;
                    if joined.elapsed() >= STABLE {
                        reconnection.reset();
                        acceptance.reset();
                        complaints.forget();
                    }
                    failure
                }
                Err(failure) => {
                    after_absence = true;
                    failure
                }
            };
            self.note_failure(&failure);
            complaints.log(&failure.reason);
            let answered = failure.trouble != Trouble::Unreachable;
            let backoff = if answered { &mut acceptance } else { &mut reconnection };
            let least = if self.state().resolved { Duration::ZERO } else { settings.retry_dns };
            Timer::after(backoff.next(chance()).max(least)).await;
        }
    }

    /// Always signs in first: a lost connection often means a restarted master with a new key.
    async fn join(&self) -> Result<(Arc<Session>, Subscriber), Failure> {
        let settings = &self.0.settings;
        let session = self.session_since(Instant::now(), Cause::Connecting).await?;
        let socket = self.subscribe(&session).await.inspect_err(|_| {
            self.state().preferred = (session.master + 1) % settings.masters.len();
        })?;
        Ok((session, socket))
    }

    async fn subscribe(&self, session: &Session) -> Result<Subscriber, Failure> {
        let settings = &self.0.settings;
        let mut address: SocketAddr = session.address;
        address.set_port(settings.publish_port.unwrap_or(session.grant.publish_port));
        let everything = [String::new()];
        let own = Topics::new(&settings.id);
        let topics = if settings.zmq_filtering { &own.0[..] } else { &everything };
        Subscriber::connect(address, &settings.socket, topics).await.map_err(|error| {
            Trouble::Unreachable
                .because(format!("Cannot subscribe to the master at {address}: {error}"))
        })
    }

    /// Queues publishes until the connection fails.
    async fn read(
        &self,
        session: Arc<Session>,
        mut socket: Subscriber,
        to: &Backlog,
        after_absence: bool,
    ) -> Failure {
        let master = &self.0.settings.masters[session.master];
        info!("Joined the master {master}");
        {
            let mut state = self.state();
            (state.preferred, state.trouble) = (session.master, None);
            (state.session, state.subscribed) = (Some(session.clone()), Some(session.clone()));
        }
        let is_first = session.master == 0;
        to.push(Arrival::Joined { session, after_absence }).await;
        let topics = Topics::new(&self.0.settings.id);
        let receiving = async {
            loop {
                match socket.receive().await.map(|frames| topics.payload(frames)) {
                    Ok(Some(payload)) => {
                        to.push(Arrival::Publish { payload, at: Instant::now() }).await
                    }
                    Ok(None) => {}
                    Err(error) => break format!("Lost the master {master}: {error}"),
                }
            }
        };
        let failing_back = async {
            self.await_first_master(self.0.settings.failback.filter(|_| !is_first)).await;
            format!("Leaving the master {master}, as the first one is back")
        };
        let reason = future::or(receiving, failing_back).await;
        self.state().subscribed = None;
        self.0.pool.clear();
        Trouble::Unreachable.because(reason)
    }

    /// Never returns without an interval.
    async fn await_first_master(&self, interval: Option<Duration>) {
        loop {
            interval.map_or_else(Timer::never, Timer::after).await;
            if let Some(session) = Box::pin(self.try_first_master()).await
                && Box::pin(self.subscribe(&session)).await.is_ok()
            {
                return self.state().preferred = 0;
            }
        }
    }

    async fn deliver(&self, backlog: &Backlog, events: &Sender<Event>) -> Infallible {
        let mut verifier = Verifier::new(self);
        loop {
            let event = match backlog.pop().await {
                Arrival::Joined { session, after_absence } => {
                    verifier.session = Some(session);
                    verifier.history.interrupt();
                    Some(Event::Joined { after_absence })
                }
                Arrival::Publish { payload, at } => {
                    verifier.admit(payload, at).await.map(Event::Publish)
                }
            };
            if let Some(event) = event {
                // The receiver goes only when the agent stops.
                let _ = events.send(event).await;
            }
            future::yield_now().await;
        }
    }
}

struct Verifier<'a> {
    link: &'a Link,
    /// May lag behind the link's session: queued jobs can predate a change of key.
    session: Option<Arc<Session>>,
    history: History,
    serials: SerialFile,
    complaints: Complaints,
    complaints_since: Instant,
}

impl<'a> Verifier<'a> {
    fn new(link: &'a Link) -> Self {
        let (serials, history) = SerialFile::open(&link.0.settings.sock_dir, link.0.settings.place);
        let (complaints, complaints_since) = (Complaints::default(), Instant::now());
        Self { link, session: None, history, serials, complaints, complaints_since }
    }

    async fn admit(&mut self, payload: Vec<u8>, arrived: Instant) -> Option<Map> {
        let verdict = self.check(payload, arrived).await;
        match &verdict {
            // Before the job can run, so that a crash does not let it run twice.
            Ok(_) => match self.serials.save(&self.history) {
                Ok(()) => {}
                Err(error) => self.complain(&format!("Cannot save the publish serial: {error}")),
            },
            Err(reason) => self.complain(&format!("Dropped a publish that {reason}")),
        }
        verdict.ok()
    }

    async fn check(&mut self, payload: Vec<u8>, arrived: Instant) -> Result<Map, Dropped> {
        let mut session = self.session.clone().ok_or(Dropped::OtherKey)?;
        let allow_unsigned = self.link.0.settings.allow_unsigned_publishes;
        let publish = Verified::new(&payload, &session.grant.master_key, allow_unsigned)?;
        drop(payload);
        let mut job = publish.open(&session.grant.publish_key);
        // The master never announces a new key: the first job under it is the only sign.
        if job == Err(Dropped::OtherKey) {
            session = Box::pin(self.rekey(&publish, arrived)).await.ok_or(Dropped::OtherKey)?;
            job = publish.open(&session.grant.publish_key);
            self.session = Some(session.clone());
        }
        let mut job = job?;
        let is_new = self.history.admit(session.grant.publish_key.id(), &job);
        job.remove("serial");
        if is_new { Ok(job) } else { Err(Dropped::Replayed) }
    }

    /// A session that opens `publish`, or else one too recent for any other to do so.
    async fn rekey(&self, publish: &Verified, arrived: Instant) -> Option<Arc<Session>> {
        let settings = &self.link.0.settings;
        let current = self.link.state().session.clone();
        let opens = |session: &Arc<Session>| publish.open(&session.grant.publish_key).is_ok();
        if let Some(session) = current.filter(opens) {
            return Some(session);
        }
        // Every minion sees this job at the same moment.
        Timer::at(arrived + settings.random_reauth_delay.mul_f64(chance())).await;
        let (mut since, mut backoff) = (arrived, settings.reconnection.clone());
        loop {
            match self.link.session_since(since, Cause::Hint).await {
                Ok(session) => return Some(session),
                Err(failure) => {
                    debug!("No new publish key yet: {}", failure.reason);
                    let patience = settings.random_reauth_delay + REKEY_PATIENCE;
                    if failure.trouble != Trouble::Unreachable || arrived.elapsed() > patience {
                        return None;
                    }
                }
            }
            since = Instant::now();
            Timer::after(backoff.next(chance())).await;
        }
    }

    fn complain(&mut self, complaint: &str) {
        if self.complaints_since.elapsed() >= COMPLAINT_INTERVAL {
            self.complaints.forget();
            self.complaints_since = Instant::now();
        }
        self.complaints.log(complaint);
    }
}
