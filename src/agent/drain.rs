//! Finishing jobs after systemd has stopped the service, beside the agent that it starts next.
//!
//! A job may be waiting for that very restart, so systemd must not wait for the job. `pinch.service`
//! has it wait a moment and then go on without killing anything, and this agent gets out of its
//! successor's way.

use std::time::{Duration, Instant};

use smol::{Timer, future};

use crate::control::Server;
use crate::minion::Minion;
use crate::{systemd, worker};

/// Long enough for a whole system upgrade on a slow card.
const LIMIT: Duration = Duration::from_secs(6 * 3600);
const LIMIT_AT_SHUTDOWN: Duration = Duration::from_secs(60);
/// For cancelling the jobs that are left, and returning them.
const MARGIN: Duration = Duration::from_secs(15);

/// Returns once the jobs have, or the limit has passed. No new job may be able to start.
pub async fn finish_jobs(minion: &'static Minion, control: &mut Server) {
    systemd::report_stopping();
    if minion.jobs.counts() == (0, 0) {
        return;
    }
    minion.masters.all().iter().for_each(|master| master.outbox.make_way());
    if let Err(error) = control.make_way() {
        log::warn!("{error}");
    }
    future::or(await_jobs(minion), control.serve(minion)).await;
}

async fn await_jobs(minion: &Minion) {
    let state = worker::run("stop", || systemd::ask(&["is-system-running"])).await;
    let limit = if state.flatten().is_ok_and(|state| state == "stopping") {
        // No successor is coming, and the disks must stay mounted for a running dpkg.
        systemd::ask_for_time(LIMIT_AT_SHUTDOWN + MARGIN);
        LIMIT_AT_SHUTDOWN
    } else {
        LIMIT
    };
    for job in minion.jobs.all() {
        log::warn!("The service is stopping; job {} has {} s to finish", job.jid, limit.as_secs());
    }
    let start = Instant::now();
    while minion.jobs.counts() != (0, 0) && start.elapsed() < limit {
        Timer::after(Duration::from_millis(100)).await;
    }
}
