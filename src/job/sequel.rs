//! Programs, such as `shutdown`, that a job leaves to be run once its return is safe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pinch_sdk::{Result, map};
use smol::{Task, Timer};

use super::Job;
use crate::minion::{Audience, Minion};
use crate::outbox::{self, Report};
use crate::sync::Lock;
use crate::{runtime, systemd, worker};

/// With neither a master nor a disk to take the return, a reboot may be what the device needs.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long a stopping agent waits for a program that may itself be waiting for the agent.
const GRACE: Duration = Duration::from_secs(5);

/// Each is a program with its arguments.
pub type Programs = Vec<Vec<String>>;

/// Those that have yet to end.
#[derive(Default)]
pub struct Sequels(Lock<Vec<Task<()>>>);

impl Sequels {
    /// Call it when the job has ended.
    pub fn follow(&self, minion: &'static Minion, job: &Arc<Job>) {
        let programs = job.take_sequel();
        if !programs.is_empty() {
            let mut tasks = self.0.lock();
            tasks.retain(|task| !task.is_finished());
            tasks.push(runtime::spawn(after_return(minion, job.jid.clone(), programs)));
        }
    }

    /// For an agent that is about to exit, and whose jobs have all returned.
    pub async fn finish(&self) {
        let tasks = std::mem::take(&mut *self.0.lock());
        for task in tasks {
            runtime::timeout(GRACE, task).await;
        }
    }
}

async fn after_return(minion: &'static Minion, jid: String, programs: Programs) {
    let start = Instant::now();
    // A job stays listed until the master or the disk has its return.
    while minion.jobs.find(&jid).is_some() && start.elapsed() < LONGEST_WAIT {
        Timer::after(Duration::from_millis(50)).await;
    }
    outbox::spill(minion).await;
    if let Err(error) = run(minion, jid.clone(), programs).await {
        log::error!("After job {jid}: {error}");
    }
}

/// Runs them in order, and tells the master of a failure, for which the return is too early.
pub async fn run(minion: &'static Minion, jid: String, programs: Programs) -> Result<()> {
    for words in programs {
        log::warn!("Job {jid} has returned, and now runs {}", words.join(" "));
        let order = move || match Vec::from_iter(words.iter().map(String::as_str)).split_first() {
            Some((program, arguments)) => systemd::order(program, arguments),
            None => Ok(()),
        };
        if let Err(error) = worker::run("sequel", order).await.flatten() {
            let data = map! { "jid" => jid, "error" => &error.message };
            let notice = Report::notice(&minion.config, "after_return/failed", data);
            return minion.report(notice, Audience::All).await.and(Err(error));
        }
    }
    Ok(())
}
