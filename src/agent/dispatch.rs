//! A job's way from the link, or from the scheduler, to a slot.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pinch_sdk::message::Target;
use pinch_sdk::{Error, Map, Value};

use super::conduct;
use super::crashes::{self, Crashes};
use super::lane::{Bounds, Lane, Refusal};
use crate::job::{Job, Own, Session, View};
use crate::minion::Minion;
use crate::outbox::Report;
use crate::sync::Lock;
use crate::{runtime, target};

/// These answer while every ordinary slot is taken, or the operator could neither see nor end
/// what takes them.
const URGENT: [&str; 10] = [
    "test.ping",
    "pinch.status",
    "saltutil.find_job",
    "saltutil.running",
    "saltutil.is_running",
    "saltutil.signal_job",
    "saltutil.kill_job",
    "saltutil.term_job",
    "saltutil.kill_all_jobs",
    "saltutil.term_all_jobs",
];
/// The slots of each urgent lane.
const SIDE_SLOTS: usize = 4;
/// The publishes that may wait in one lane, unless a quarter of the memory budget is less.
const WAITING_BYTES: u64 = 8 << 20;
/// How often waiting jobs look whether the limits have risen.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
const RECENT_JIDS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Matching a target that needs grains, pillar or a regex, any of which may block. One at a
    /// time, which keeps the jobs in order.
    Screening,
    UrgentScreening,
    Urgent,
    Ordinary,
}

impl Stage {
    fn screens(self) -> bool {
        matches!(self, Self::Screening | Self::UrgentScreening)
    }
}

pub struct Dispatcher {
    minion: &'static Minion,
    lanes: [Lock<Lane<Arc<Job>>>; 4],
    pub crashes: Crashes,
    closed: AtomicBool,
    /// Set from the first refusal until the queue has emptied, so that a flood is logged once.
    overflowing: AtomicBool,
    /// Hashed, since a job id may be any text.
    recent_jids: Lock<VecDeque<u64>>,
    hasher: RandomState,
}

fn target_of(publish: &Map) -> Target {
    Target {
        kind: publish.get_str("tgt_type").unwrap_or("glob").into(),
        expression: publish.get("tgt").cloned().unwrap_or_default(),
        delimiter: publish.get_str("delimiter").map(Into::into),
        ..Target::default()
    }
}

fn is_urgent(publish: &Map) -> bool {
    publish.get_str("fun").is_some_and(|name| URGENT.contains(&name))
}

fn stopping() -> Error {
    Error::failed("the job was not run, because the minion is stopping")
}

impl Dispatcher {
    pub fn new(minion: &'static Minion) -> &'static Self {
        let (lanes, closed, overflowing, recent_jids, hasher) = Default::default();
        let crashes = Crashes::new(minion);
        let new = Self { minion, lanes, crashes, closed, overflowing, recent_jids, hasher };
        Box::leak(Box::new(new))
    }

    pub fn receive(&'static self, publish: &Map, master: usize) {
        if !["tgt", "jid", "fun", "arg"].iter().all(|key| publish.contains_key(*key)) {
            log::warn!("A publish without tgt, jid, fun and arg was dropped");
            return;
        }
        let job = || Arc::new(Job::new(publish).published_by(master));
        match target::matches_by_id(&target_of(publish), &self.minion.config.id) {
            Some(true) => self.accept(job(), publish),
            Some(false) => {}
            None => {
                let stage =
                    if is_urgent(publish) { Stage::UrgentScreening } else { Stage::Screening };
                self.enter(stage, job());
            }
        }
    }

    /// Runs a job of the agent's own in an ordinary slot, unless it is held back for crashing the
    /// agent. `shape` gets the fields of its return, and gives those to send, if any.
    pub async fn run_own(
        &'static self,
        name: &str,
        publish: &Map,
        shape: impl FnOnce(Option<Map>) -> Option<Map>,
    ) {
        let (minion, mark) = (self.minion, crashes::mark(name, publish));
        if self.crashes.holds_back(minion, name, &mark, publish) {
            shape(None);
            return;
        }
        let (done, news) = smol::channel::bounded(1);
        let job = Arc::new(Job::new(publish).with_own(Own { mark: mark.clone(), done }));
        log::info!("Job {}: '{name}'", job.jid);
        self.list(Stage::Ordinary, job.clone());
        let (fields, has_run) = (news.recv().await.ok(), job.is_started());
        match shape(fields).filter(|_| !minion.masters.is_empty()) {
            Some(fields) => minion.masters.post_own(&Report::Return(fields), Some(job)),
            None => minion.jobs.remove(&{ job }),
        }
        // The channel closes with the job, once its return is safe: sending that may crash, too.
        if news.recv().await.is_err() && has_run {
            self.crashes.acquit(&mark);
        }
    }

    /// Refuses the jobs that wait, and any that come.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        for job in self.lane(Stage::Screening).lock().take_waiting(|_| true) {
            log::warn!("Job {} was dropped before its target was matched: {}", job.jid, stopping());
        }
        let waiting = self.lane(Stage::Ordinary).lock().take_waiting(|_| true);
        if !waiting.is_empty() {
            log::warn!(
                "{} waiting jobs are refused, because the minion is stopping",
                waiting.len()
            );
        }
        waiting.into_iter().for_each(|job| conduct::refuse(self.minion, job, &stopping()));
    }

    /// Returns waiting jobs as soon as they are killed, and starts them when the limits rise.
    pub async fn watch_queue(&'static self) {
        let (lane, changed) = (self.lane(Stage::Ordinary), &self.minion.jobs.queue_changed);
        loop {
            if lane.lock().has_waiting() {
                runtime::timeout(LOOK_AGAIN, changed.wait()).await;
            } else {
                self.overflowing.store(false, Ordering::Relaxed);
                changed.wait().await;
            }
            let killed = lane.lock().take_waiting(|job| job.is_cancelled());
            killed
                .into_iter()
                .for_each(|job| conduct::refuse(self.minion, job, &Error::cancelled()));
            self.advance(Stage::Ordinary, self.bounds(Stage::Ordinary));
        }
    }

    fn lane(&self, stage: Stage) -> &Lock<Lane<Arc<Job>>> {
        &self.lanes[stage as usize]
    }

    /// Under pressure the idle modules go first, and jobs run one at a time until that has helped.
    fn bounds(&self, stage: Stage) -> Bounds {
        let waiting: usize = self.minion.config.get("job_queue_max");
        if stage != Stage::Ordinary {
            // These keep a queue even where the ordinary lane is configured to have none.
            let waiting = waiting.max(1000);
            let slots = if stage == Stage::Screening { 1 } else { SIDE_SLOTS };
            return Bounds { slots, waiting, waiting_bytes: WAITING_BYTES as usize };
        }
        let limits = self.minion.limits();
        if limits.under_pressure {
            self.minion.loader.residents.evict_idle();
        }
        let slots = if limits.under_pressure { 1 } else { limits.jobs };
        Bounds {
            slots,
            waiting,
            waiting_bytes: WAITING_BYTES.min(limits.memory_bytes / 4) as usize,
        }
    }

    fn accept(&'static self, job: Arc<Job>, publish: &Map) {
        if self.is_repeat(&job) {
            return log::info!("Job {} came again and was dropped", job.jid);
        }
        let function = publish.get("fun").unwrap_or(&Value::Null);
        log::info!("Job {}: {function}", job.jid);
        if let Some(returners) = publish.get("ret").filter(|names| names.is_truthy()) {
            log::warn!(
                "Job {} returns to the master alone: Pinch has no returner '{returners}'",
                job.jid
            );
        }
        self.list(if is_urgent(publish) { Stage::Urgent } else { Stage::Ordinary }, job);
    }

    fn list(&'static self, stage: Stage, job: Arc<Job>) {
        self.minion.jobs.add(job.clone());
        if self.closed.load(Ordering::Relaxed) {
            log::warn!("Job {}: {}", job.jid, stopping());
            return conduct::refuse(self.minion, job, &stopping());
        }
        self.enter(stage, job);
    }

    /// The link lets one job id through for each of its targets, as a batch needs, and two of
    /// those may both match.
    fn is_repeat(&self, job: &Job) -> bool {
        let (mark, mut recent) = (self.hasher.hash_one(&job.jid), self.recent_jids.lock());
        let repeat = recent.contains(&mark);
        if !repeat {
            recent.truncate(RECENT_JIDS - 1);
            recent.push_front(mark);
        }
        repeat
    }

    fn enter(&'static self, stage: Stage, job: Arc<Job>) {
        let bounds = self.bounds(stage);
        let mut lane = self.lane(stage).lock();
        let (was_empty, admission) =
            (!lane.has_waiting(), lane.admit(job.clone(), job.size(), bounds));
        drop(lane);
        let cause = match admission {
            Ok(()) => {
                self.advance(stage, bounds);
                if was_empty && stage == Stage::Ordinary && !job.is_started() {
                    self.minion.jobs.queue_changed.ring();
                }
                return;
            }
            Err(Refusal::TooMany) => format!("job_queue_max ({}) jobs are waiting", bounds.waiting),
            Err(Refusal::TooLarge) => {
                format!("the queue of waiting jobs would pass {} bytes", bounds.waiting_bytes)
            }
        };
        if stage.screens() {
            // It may be meant for another minion, so it gets no return.
            return log::error!(
                "Job {} was dropped before its target was matched: {cause}",
                job.jid
            );
        }
        let is_news = !self.overflowing.swap(true, Ordering::Relaxed) || bounds.waiting == 0;
        let level = if is_news { log::Level::Warn } else { log::Level::Info };
        log::log!(level, "Job {} was refused: {cause}", job.jid);
        conduct::refuse(
            self.minion,
            job,
            &Error::failed(format!("the job was refused, because {cause}")),
        );
    }

    /// Starts waiting jobs while there are slots.
    fn advance(&'static self, stage: Stage, bounds: Bounds) {
        while let Some(job) = self.lane(stage).lock().start_next(bounds.slots) {
            if !stage.screens() {
                self.minion.jobs.mark_started(&job);
            }
            runtime::spawn(self.occupy_slot(stage, job)).detach();
        }
    }

    async fn occupy_slot(&'static self, stage: Stage, job: Arc<Job>) {
        match stage {
            _ if stage.screens() => self.screen(job).await,
            _ => conduct::run(self.minion, job, stage == Stage::Urgent).await,
        }
        self.lane(stage).lock().finish();
        self.advance(stage, self.bounds(stage));
    }

    async fn screen(&'static self, job: Arc<Job>) {
        let work = |session: &Session| {
            target::matches_or_warn(&target_of(&session.job.publish()), session)
        };
        match Session::run(self.minion, "match", job.clone(), View::default(), work).await {
            Ok(true) => self.accept(job.clone(), &job.publish()),
            Ok(false) => {}
            Err(error) => {
                log::error!("Job {} was dropped, as its target cannot be matched: {error}", job.jid)
            }
        }
    }
}
