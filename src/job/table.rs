//! The jobs that have been accepted and have not yet returned.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;

use pinch_sdk::{Error, Map, Result};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use super::journal::Journal;
use super::sequel::Sequels;
use super::{Environment, Job};
use crate::sync::{Bell, Lock};
use crate::worker;

#[derive(Default)]
pub struct Jobs {
    /// Oldest first.
    accepted: Lock<VecDeque<Arc<Job>>>,
    journal: Lock<Option<Journal>>,
    /// Programs that were started in the background and outlive their jobs.
    adopted: Lock<Vec<Pid>>,
    /// Rung when a job has begun to wait, or one that waits has been killed.
    pub queue_changed: Bell,
    pub sequels: Sequels,
    pub environment: Environment,
}

impl Jobs {
    pub fn start_journal(&self, folder: &Path) {
        match Journal::start(folder) {
            Ok(journal) => *self.journal.lock() = Some(journal),
            Err(error) => complain_of_journal(&error),
        }
    }

    pub fn close_journal(&self) {
        if let Some(Err(error)) = self.journal.lock().take().map(Journal::close) {
            log::warn!("Cannot remove the journal of jobs: {error}");
        }
    }

    fn note(&self, write: impl FnOnce(&mut Journal) -> io::Result<()>) {
        let mut journal = self.journal.lock();
        if let Some(Err(error)) = journal.as_mut().map(write) {
            complain_of_journal(&error);
            // With a gap in it, it would report jobs as failed that were not.
            journal.take().map(Journal::close);
        }
    }

    pub fn add(&self, job: Arc<Job>) {
        let mut accepted = self.accepted.lock();
        self.note(|journal| journal.accepted(&job));
        accepted.push_back(job);
    }

    pub fn mark_started(&self, job: &Job) {
        job.mark_started();
        self.note(|journal| journal.started(job));
    }

    pub fn remove(&self, job: &Arc<Job>) {
        let mut accepted = self.accepted.lock();
        if let Some(place) = accepted.iter().position(|other| Arc::ptr_eq(other, job)) {
            accepted.remove(place);
            self.note(|journal| journal.ended(job, accepted.iter().map(Arc::as_ref)));
        }
        if accepted.is_empty() {
            accepted.shrink_to_fit();
        }
    }

    pub fn all(&self) -> Vec<Arc<Job>> {
        self.accepted.lock().iter().cloned().collect()
    }

    pub fn find(&self, jid: &str) -> Option<Arc<Job>> {
        self.accepted.lock().iter().find(|job| job.jid == jid).cloned()
    }

    /// How many have started, and how many wait.
    pub fn counts(&self) -> (usize, usize) {
        let accepted = self.accepted.lock();
        let running = accepted.iter().filter(|job| job.is_started()).count();
        (running, accepted.len() - running)
    }

    /// Each job as `saltutil.running` shows it.
    pub fn describe(&self, except: Option<&Arc<Job>>) -> Vec<Map> {
        let shown = |job: &&Arc<Job>| except.is_none_or(|own| !Arc::ptr_eq(own, job));
        self.all().iter().filter(shown).map(|job| job.describe()).collect()
    }

    /// Returns whether there was such a job. Signal 0 only asks that.
    pub fn signal(&self, jid: &str, number: i32) -> Result<bool> {
        let signal = Signal::from_named_raw(number);
        if signal.is_none() && number != 0 {
            return Err(Error::invalid(format!("{number} is not a signal")));
        }
        let job = self.find(jid);
        if let (Some(job), Some(signal)) = (&job, signal) {
            job.signal(signal);
            self.queue_changed.ring();
        }
        Ok(job.is_some())
    }

    pub fn adopt(&self, pid: u32) {
        self.adopted.lock().extend(i32::try_from(pid).ok().and_then(Pid::from_raw));
        // Its SIGCHLD may have come already.
        self.reap();
    }

    /// Waits for the children that no job is waiting for: the others' exit codes belong to theirs.
    pub fn reap(&self) {
        self.adopted
            .lock()
            .retain(|pid| matches!(waitpid(Some(*pid), WaitOptions::NOHANG), Ok(None)));
        worker::reap_orphans();
    }
}

fn complain_of_journal(error: &io::Error) {
    log::warn!(
        "Cannot write the journal in sock_dir, so a crash would lose jobs in silence: {error}"
    );
}
