//! Returns and events on their way to the master. See `docs/outbox.md`.
//!
//! A report waits in memory, and goes to disk only when the master is away or silent. Whatever is
//! on disk is older than whatever is in memory, so the disk is emptied first.

mod courier;
mod folder;
mod spill;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use courier::deliver;
pub use folder::Folder;
use pinch_sdk::{Error, ErrorKind, Map, Result, Value, bail, map, msgpack};
use serde::{Deserialize, Serialize};
use smol::lock::{Mutex, Semaphore};
pub use spill::{spill, spill_when_stuck};

use crate::config::Config;
use crate::control::{self, Order};
use crate::job::Job;
use crate::link::Link;
use crate::masters::Master;
use crate::minion::Minion;
use crate::sync::{Bell, Lock};
use crate::{runtime, worker};

/// Past this many bytes in memory, a job that has ended keeps its slot.
const HELD_BYTES: usize = 1 << 20;
/// How long the master may take nothing before reports go to disk.
const STALL: Duration = Duration::from_secs(5);
/// How many returns may be passing the queue at once.
const OVERTAKERS: usize = 4;

#[derive(Serialize, Deserialize)]
pub enum Report {
    Return(Map),
    /// `extra` goes beside `data`.
    Event {
        tag: String,
        data: Value,
        extra: Map,
    },
}

impl Report {
    /// Fails with kind `Invalid` if the master got it and did not keep it.
    async fn send(self, link: &Link) -> Result<()> {
        match self {
            Self::Return(fields) => link.send_return(fields).await,
            Self::Event { tag, data, extra } => link.send_event(&tag, data, extra).await,
        }
    }

    /// An event of Pinch's own, tagged `pinch/minion/ID/TOPIC`.
    pub fn notice(config: &Config, topic: &str, data: Map) -> Self {
        let tag = format!("pinch/minion/{}/{topic}", config.id);
        Self::Event { tag, data: data.into(), extra: Map::new() }
    }
}

struct Letter {
    packed: Box<[u8]>,
    /// It stays listed until its return is safe, or `salt` would stop waiting for it.
    job: Option<Arc<Job>>,
    stored_as: OnceLock<u64>,
}

struct Held {
    letters: VecDeque<Arc<Letter>>,
    bytes: usize,
    /// When a report last arrived at the master, or one began to wait with none before it.
    moved: Instant,
    /// The last attempt to deliver failed.
    failing: bool,
    /// Dropped reports that the disk could not keep count of.
    dropped: i64,
}

pub struct Outbox {
    folder: Folder,
    held: Lock<Held>,
    /// Held while letters move from memory to disk.
    moving: Mutex<()>,
    may_have_stored: AtomicBool,
    /// False in an agent that has made way for another, which now empties the folder.
    owns_folder: AtomicBool,
    overtaking: Semaphore,
    for_courier: Bell,
    for_spilling: Bell,
    joined: Bell,
    room: Bell,
}

impl Outbox {
    pub fn new(folder: Folder) -> Self {
        let letters = VecDeque::new();
        Self {
            held: Lock::new(Held {
                letters,
                bytes: 0,
                moved: Instant::now(),
                failing: false,
                dropped: 0,
            }),
            moving: Mutex::default(),
            may_have_stored: folder.exists().into(),
            owns_folder: true.into(),
            overtaking: Semaphore::new(OVERTAKERS),
            for_courier: Bell::default(),
            for_spilling: Bell::default(),
            joined: Bell::default(),
            room: Bell::default(),
            folder,
        }
    }

    /// Queues a report. `job` is taken off the list of jobs once the report is safe.
    pub fn post(&self, report: &Report, job: Option<Arc<Job>>) {
        self.post_packed(msgpack::encode(report), job);
    }

    fn post_packed(&self, packed: Vec<u8>, job: Option<Arc<Job>>) {
        let mut held = self.held.lock();
        if held.letters.is_empty() {
            held.moved = Instant::now();
        }
        held.bytes += packed.len();
        let letter = Letter { packed: packed.into(), job, stored_as: OnceLock::new() };
        held.letters.push_back(Arc::new(letter));
        self.for_courier.ring();
        self.for_spilling.ring();
    }

    /// Waits while too much is in memory. With the master away, that is not for long.
    pub async fn await_room(&self) {
        while self.held.lock().bytes > HELD_BYTES {
            self.room.wait().await;
        }
        // For the next who waits.
        self.room.ring();
    }

    pub fn master_joined(&self) {
        self.joined.ring();
    }

    pub fn look_on_disk(&self) {
        self.may_have_stored.store(true, Ordering::Relaxed);
        self.for_courier.ring();
    }

    pub fn make_way(&self) {
        self.owns_folder.store(false, Ordering::Relaxed);
    }

    /// The sums over some outboxes. Blocks.
    pub fn status<'a>(outboxes: impl Iterator<Item = &'a Self>) -> Map {
        let (mut in_memory, mut stored) = (0, Vec::new());
        for outbox in outboxes {
            in_memory += outbox.held.lock().letters.len();
            stored.extend(outbox.folder.list().unwrap_or_default());
        }
        let stored_bytes: u64 = stored.iter().map(|(_, size)| size).sum();
        map! { "in_memory" => in_memory, "stored" => stored.len(), "stored_bytes" => stored_bytes }
    }
}

/// Gives the first master what was left for those that are no longer in the list. Blocks.
pub fn adopt_orphans(minion: &Minion) {
    let Some(heir) = minion.masters.all().first() else { return };
    for (_, orphan) in
        Folder::all(&minion.config).filter(|(place, _)| *place >= minion.masters.all().len())
    {
        if let Err(error) = heir.outbox.folder.absorb(&orphan) {
            log::warn!("The reports for a former master are not delivered: {error}");
        }
        heir.outbox.look_on_disk();
    }
}

/// Forgets a letter that has been delivered, stored or dropped.
fn release(minion: &Minion, outbox: &Outbox, letter: &Arc<Letter>) -> bool {
    let mut held = outbox.held.lock();
    let place = held.letters.iter().position(|other| Arc::ptr_eq(other, letter));
    let Some(letter) = place.and_then(|place| held.letters.remove(place)) else { return false };
    held.bytes -= letter.packed.len();
    if held.letters.is_empty() {
        held.letters.shrink_to_fit();
    }
    drop(held);
    letter.job.iter().for_each(|job| minion.jobs.remove(job));
    outbox.room.ring();
    true
}

/// Sends a return ahead of the queue, for an operator who is asking what the queue is doing.
pub async fn overtake(
    minion: &'static Minion,
    master: &'static Master,
    report: Report,
    job: Arc<Job>,
) {
    let Master { link, outbox, .. } = master;
    let turn = match link.is_connected() {
        true => runtime::timeout(STALL, outbox.overtaking.acquire()).await,
        false => None,
    };
    let Some(turn) = turn else {
        outbox.post(&{ report }, Some(job));
        return outbox.await_room().await;
    };
    let errand = async move {
        let (_turn, packed) = (turn, msgpack::encode(&report));
        match report.send(link).await {
            Err(error) if error.kind != ErrorKind::Invalid => outbox.post_packed(packed, Some(job)),
            outcome => {
                outcome.unwrap_or_else(|error| log::error!("Job {}: {error}", job.jid));
                minion.jobs.remove(&job);
            }
        }
    };
    runtime::spawn(errand).detach();
}

/// For `pinch call`, which cannot wait: what it fails to deliver is left for the agent.
pub async fn send_or_leave(
    minion: &'static Minion,
    master: &'static Master,
    report: Report,
) -> Result<()> {
    let packed = msgpack::encode(&report);
    let outcome = match master.link.recent_fault() {
        Some(fault) => Err(Error::failed(fault)),
        None => report.send(&master.link).await,
    };
    let error = match outcome {
        Err(error) if error.kind != ErrorKind::Invalid => error,
        outcome => return outcome,
    };
    let leave = move || {
        if !master.outbox.folder.could_hold(&packed) {
            bail!("it is larger than outbox_max_bytes");
        }
        let add = |place| Folder::new(&minion.config, place).add(&[&packed], drop);
        (0..minion.masters.active_in_agent)
            .try_for_each(add)
            .inspect(|()| tell_the_agent(&minion.config))
    };
    match worker::run("outbox", leave).await.flatten() {
        Ok(()) => log::warn!("{error}. The agent will send it when it can"),
        Err(cause) => bail!("{error}, and it cannot be kept: {cause}"),
    }
    Ok(())
}

/// Blocks. An agent that is not there looks at the folder when it starts.
fn tell_the_agent(config: &Config) {
    if let Err(error) = control::ask(config, &Order::Deliver) {
        log::debug!("The agent was not told of the outbox: {error}");
    }
}
