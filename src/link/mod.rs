//! The link to the master: keys, sign-in, requests and publishes. See `docs/security.md`.
//!
//! What to believe is decided without IO, in `sign_in`, `message`, `publish` and `replay`.
//! `session`, `request` and `listen` carry those decisions out over the sockets of `zmq`.

mod address;
mod crypto;
mod keys;
mod listen;
mod message;
mod pacing;
mod pool;
mod publish;
mod replay;
mod request;
mod session;
mod settings;
mod sign_in;
#[cfg(test)]
mod testing;
mod zmq;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pinch_sdk::{Map, Result, map};

use crate::config::Config;
pub use crypto::chance;
pub use message::{decode_content, decode_envelope};
use settings::Settings;
pub use zmq::{Guard, GuardOutput};

/// How long a failure to reach the master counts as the present state of things.
const FAULT_MEMORY: Duration = Duration::from_secs(30);

/// What [`Link::listen`] reports, in the order that it happened.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// The link has subscribed to a master's publishes. It is not `after_absence` at the first
    /// attempt since the start, or in failing back.
    Joined { after_absence: bool },
    /// A job that is verified, decrypted and no replay. It may target another minion.
    Publish(Map),
}

/// A handle on the link. Its futures must run on [`crate::runtime`].
#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    settings: Settings,
    identity: Arc<keys::Identity>,
    pool: pool::Pool,
    /// Held throughout a sign-in, so that callers who need one at the same time share it.
    signing_in: smol::lock::Mutex<session::Attempts>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Arc<session::Session>>,
    /// The session that the live subscription was made with.
    subscribed: Option<Arc<session::Session>>,
    /// Which of the configured masters to try first.
    preferred: usize,
    /// What is wrong now, if anything.
    trouble: Option<sign_in::Trouble>,
    last_error: Option<String>,
    /// When the master last failed to answer or to let the minion in, unless it has done so since.
    failed_at: Option<Instant>,
    report_cut_off: bool,
    /// In the last attempt, some master's name gave an address.
    resolved: bool,
    /// How many sign-ins in a row a master has taken and not answered. `None` until the link
    /// listens: a single call keeps to `auth_timeout`.
    unanswered: Option<u32>,
    autosign_grains: Map,
}

impl Link {
    /// Loads the minion's keys, or makes them. Nothing is sent until the link is used. Of several
    /// masters it takes the first that answers.
    pub fn new(config: &Config) -> Result<Self> {
        let settings = Settings::read(config)?;
        let identity = keys::Identity::load(&settings.pki_dir, settings.keysize)?;
        Ok(Self::with(settings, identity.into()))
    }

    fn with(settings: Settings, identity: Arc<keys::Identity>) -> Self {
        let (signing_in, state) = Default::default();
        Self(Arc::new(Shared { pool: pool::Pool::new(), signing_in, state, settings, identity }))
    }

    /// A link for each master that is to be active at the same time.
    pub fn split(self) -> Vec<Self> {
        if !self.0.settings.all_active {
            return vec![self];
        }
        (0..self.0.settings.masters.len()).map(|place| self.alone(place)).collect()
    }

    /// A link to `host` and no other, if that is one of this link's masters.
    pub fn narrowed_to(&self, host: &str) -> Option<Self> {
        let masters = &self.0.settings.masters;
        let place = masters.iter().position(|it| it.host == host || it.to_string() == host)?;
        Some(if masters.len() == 1 { self.clone() } else { self.alone(place) })
    }

    fn alone(&self, place: usize) -> Self {
        let Shared { settings, identity, .. } = &*self.0;
        let masters = vec![settings.masters[place].clone()];
        Self::with(Settings { masters, place, ..settings.clone() }, identity.clone())
    }

    /// Sets the grains offered at each sign-in, for the master's `autosign_grains_dir`.
    pub fn set_autosign_grains(&self, grains: Map) {
        self.state().autosign_grains = grains;
    }

    pub fn is_connected(&self) -> bool {
        self.state().subscribed.is_some()
    }

    /// Why the master was out of reach a moment ago, if it has not answered since.
    pub fn recent_fault(&self) -> Option<String> {
        let state = self.state();
        // A link that listens keeps trying, and will be the first to know better.
        let is_trying = state.unanswered.is_some() && state.subscribed.is_none();
        let failed_at = state.failed_at.filter(|at| is_trying || at.elapsed() < FAULT_MEMORY);
        failed_at.and(state.last_error.clone())
    }

    /// Whether the last return or event that failed did so because its connection was closed.
    pub fn was_report_cut_off(&self) -> bool {
        self.state().report_cut_off
    }

    /// `state`, `master`, `address` and `last_error`. The state is one of `connecting`,
    /// `unreachable`, `pending`, `rejected`, `unusable`, `signed in` and `connected`.
    pub fn status(&self) -> Map {
        let state = self.state();
        let name = match (state.trouble, &state.subscribed, &state.session) {
            (None | Some(sign_in::Trouble::Unreachable), Some(_), _) => "connected",
            (Some(trouble), ..) => trouble.name(),
            (None, None, Some(_)) => "signed in",
            (None, None, None) => "connecting",
        };
        map! {
            "state" => name,
            "master" => &self.0.settings.masters[state.preferred].host,
            "address" => state.session.as_ref().map(|session| session.address.to_string()),
            "last_error" => state.last_error.clone(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }
}

/// The first address at which a master's request port answers. Needs no keys.
pub async fn reach(config: &Config) -> Result<SocketAddr> {
    let (settings, mut reasons) = (Settings::read(config)?, Vec::new());
    for master in &settings.masters {
        let addresses = address::resolve(&master.host, master.port, settings.ipv6).await;
        reasons.extend(addresses.as_ref().err().map(|error| format!("{master}: {error}")));
        for address in addresses.unwrap_or_default() {
            match zmq::Requester::connect(address, &settings.socket).await {
                Ok(_) => return Ok(address),
                Err(error) => reasons.push(format!("{master}: {error}")),
            }
        }
    }
    pinch_sdk::bail!("cannot reach {}", reasons.join(". "))
}

/// No update here is left half done by a panic, so poisoning means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
