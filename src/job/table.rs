//! The jobs that have been accepted and have not yet returned.

use std::collections::VecDeque;
use std::sync::Arc;

use pinch_sdk::{Error, Map, Result};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use super::Job;
use crate::sync::Lock;

#[derive(Default)]
pub struct Jobs {
    /// Oldest first.
    accepted: Lock<VecDeque<Arc<Job>>>,
    /// Programs that were started in the background and outlive their jobs.
    adopted: Lock<Vec<Pid>>,
}

impl Jobs {
    pub fn add(&self, job: Arc<Job>) {
        self.accepted.lock().push_back(job);
    }

    pub fn remove(&self, job: &Arc<Job>) {
        let mut accepted = self.accepted.lock();
        if let Some(place) = accepted.iter().position(|other| Arc::ptr_eq(other, job)) {
            accepted.remove(place);
        }
        if accepted.is_empty() {
            accepted.shrink_to_fit();
        }
    }

    pub fn all(&self) -> Vec<Arc<Job>> {
        self.accepted.lock().iter().cloned().collect()
    }

    /// How many have started, and how many wait.
    pub fn counts(&self) -> (usize, usize) {
        let accepted = self.accepted.lock();
        let running = accepted.iter().filter(|job| job.is_started()).count();
        (running, accepted.len() - running)
    }

    /// Each job as `saltutil.running` shows it.
    pub fn describe(&self, except: Option<&Arc<Job>>) -> Vec<Map> {
        let shown = |job: &Arc<Job>| {
            except.is_none_or(|own| !Arc::ptr_eq(own, job))
                && (job.is_started() || !job.is_cancelled())
        };
        let describe = |job: Arc<Job>| {
            let mut description = job.publish();
            description.insert("pid", std::process::id());
            description
        };
        self.all().into_iter().filter(shown).map(describe).collect()
    }

    /// Returns whether there was such a job. Signal 0 only asks that.
    pub fn signal(&self, jid: &str, number: i32) -> Result<bool> {
        let signal = Signal::from_named_raw(number);
        if signal.is_none() && number != 0 {
            return Err(Error::invalid(format!("{number} is not a signal")));
        }
        let job = self.accepted.lock().iter().find(|job| job.jid == jid).cloned();
        if let (Some(job), Some(signal)) = (&job, signal) {
            job.signal(signal);
        }
        Ok(job.is_some())
    }

    pub fn adopt(&self, pid: u32) {
        self.adopted.lock().extend(i32::try_from(pid).ok().and_then(Pid::from_raw));
        // Its SIGCHLD may have come already.
        self.reap_adopted();
    }

    /// Waits for adopted programs alone: the others' exit codes belong to their jobs.
    pub fn reap_adopted(&self) {
        self.adopted
            .lock()
            .retain(|pid| matches!(waitpid(Some(*pid), WaitOptions::NOHANG), Ok(None)));
    }
}
