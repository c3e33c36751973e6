//! A publish's way from the link to a job thread, and its return's way back.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinch_sdk::message::Target;
use pinch_sdk::{Error, Map, Value};

use super::lane::{Admission, Lane};
use crate::job::{self, Job, Session, View};
use crate::minion::Minion;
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
/// The slots of each lane but the ordinary one.
const SIDE_SLOTS: usize = 4;
const SLOTS_PER_CPU: usize = 4;
const RECENT_JIDS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Matching a target that needs grains, pillar or a regex, any of which may block.
    Screening,
    Urgent,
    Ordinary,
}

pub struct Dispatcher {
    minion: &'static Minion,
    lanes: [Lock<Lane<Arc<Job>>>; 3],
    closed: AtomicBool,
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

fn stopping() -> Error {
    Error::failed("the job was not run, because the minion is stopping")
}

impl Dispatcher {
    pub fn new(minion: &'static Minion) -> &'static Self {
        let by_cpus =
            || SLOTS_PER_CPU * std::thread::available_parallelism().map_or(1, usize::from);
        let configured = usize::try_from(minion.config.get::<i64>("process_count_max")).ok();
        let slots = configured.filter(|slots| *slots > 0).unwrap_or_else(by_cpus);
        // The side lanes keep a queue even where the ordinary one is configured to have none.
        let queue: usize = minion.config.get("job_queue_max");
        let side = (SIDE_SLOTS, queue.max(1000));
        let lanes =
            [side, side, (slots, queue)].map(|(slots, queue)| Lock::new(Lane::new(slots, queue)));
        let (closed, recent_jids, hasher) = Default::default();
        Box::leak(Box::new(Self { minion, lanes, closed, recent_jids, hasher }))
    }

    pub fn receive(&'static self, publish: &Map) {
        if !["tgt", "jid", "fun", "arg"].iter().all(|key| publish.contains_key(*key)) {
            log::warn!("A publish without tgt, jid, fun and arg was dropped");
            return;
        }
        match target::matches_by_id(&target_of(publish), &self.minion.config.id) {
            Some(true) => self.accept(Arc::new(Job::new(publish)), publish),
            Some(false) => {}
            None => self.enter(Stage::Screening, Arc::new(Job::new(publish))),
        }
    }

    /// Refuses the jobs that wait, and any that come.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        self.lane(Stage::Screening).lock().take_waiting();
        for job in self.lane(Stage::Ordinary).lock().take_waiting() {
            self.refuse(job, &stopping());
        }
    }

    fn lane(&self, stage: Stage) -> &Lock<Lane<Arc<Job>>> {
        &self.lanes[stage as usize]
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
        self.minion.jobs.add(job.clone());
        if self.closed.load(Ordering::Relaxed) {
            return self.refuse(job, &stopping());
        }
        let urgent = function.as_str().is_some_and(|name| URGENT.contains(&name));
        self.enter(if urgent { Stage::Urgent } else { Stage::Ordinary }, job);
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
        let admission = self.lane(stage).lock().admit(job);
        match admission {
            Admission::Start(job) => runtime::spawn(self.occupy_slot(stage, job)).detach(),
            Admission::Queued => {}
            // It may be meant for another minion, so it gets no return.
            Admission::Refused(job) if stage == Stage::Screening => {
                log::error!(
                    "Job {} was dropped: too many jobs wait for their targets to be matched",
                    job.jid
                );
            }
            Admission::Refused(job) => {
                self.refuse(
                    job,
                    &Error::failed("the job was refused, because job_queue_max jobs are waiting"),
                );
            }
        }
    }

    fn refuse(&self, job: Arc<Job>, error: &Error) {
        log::warn!("Job {}: {error}", job.jid);
        let fields = job::failure(job.publish(), error);
        runtime::spawn(deliver(self.minion, job, fields)).detach();
    }

    async fn occupy_slot(&'static self, stage: Stage, first: Arc<Job>) {
        let mut next = Some(first);
        while let Some(job) = next {
            match stage {
                Stage::Screening => self.screen(job).await,
                _ => run(self.minion, job, stage).await,
            }
            next = self.lane(stage).lock().finish();
        }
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

async fn run(minion: &'static Minion, job: Arc<Job>, stage: Stage) {
    job.mark_started();
    announce_start(minion, &job).await;
    let work = move |session: &Session| {
        // Pillar may declare a blackout.
        if stage == Stage::Ordinary {
            minion.pillar.await_first(minion);
        }
        job::execute(session)
    };
    let fields = Session::run(minion, "job", job.clone(), View::default(), work).await;
    let fields = fields.unwrap_or_else(|error| job::failure(job.publish(), &error));
    // A task of its own, so that a slow link does not hold the slot.
    runtime::spawn(deliver(minion, job, fields)).detach();
}

/// A 3008 master may ask to hear when a job starts.
async fn announce_start(minion: &Minion, job: &Job) {
    let mut data = job.publish();
    let Some(link) =
        minion.link.as_ref().filter(|_| data.get("start_event").is_some_and(Value::is_truthy))
    else {
        return;
    };
    let kept = ["jid", "fun", "tgt", "tgt_type", "user", "master_id", "metadata"];
    data.retain(|key, _| key.as_str().is_some_and(|key| kept.contains(&key)));
    data.insert("id", &minion.config.id);
    let tag = format!("salt/job/{}/start/{}", job.jid, minion.config.id);
    // Boxed, or every job's task would be as large as this rare request.
    if let Err(error) = Box::pin(link.send_event(&tag, data.into(), Map::new())).await {
        log::warn!("The start of job {} was not announced: {error}", job.jid);
    }
}

/// The job stays listed until its return has arrived, or `salt` would stop waiting for it.
async fn deliver(minion: &Minion, job: Arc<Job>, fields: Map) {
    if let Some(link) = &minion.link
        && let Err(error) = link.send_return(fields).await
    {
        log::error!("The return of job {} was lost: {error}", job.jid);
    }
    minion.jobs.remove(&job);
}
