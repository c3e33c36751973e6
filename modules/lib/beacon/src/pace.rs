//! When a beacon looks.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use pinch_sdk::prelude::*;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::Settings;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

pub struct Pace {
    pub interval: Duration,
    pub(crate) runs_once: bool,
    skips_state_runs: bool,
}

impl Pace {
    pub(crate) fn new(settings: &mut Settings, loop_interval: Duration) -> Result<Self> {
        let interval = settings.take::<Duration>("interval")?.unwrap_or_default();
        Ok(Self {
            interval: interval.max(loop_interval).max(SHORTEST_INTERVAL),
            runs_once: settings.take("run_once")?.unwrap_or(false),
            skips_state_runs: settings.take("disable_during_state_run")?.unwrap_or(false),
        })
    }

    /// Whether what happens now is a state run's doing, and is to be passed over.
    pub fn is_muted(&self, sys: &Inspect) -> Result<bool> {
        if !self.skips_state_runs {
            return Ok(false);
        }
        let applies_states = |job: &Map| {
            job.get_str("fun").is_some_and(|name| name.starts_with("state."))
                && !job.contains_key("queued")
        };
        // The lock of a run is what shows one in `pinch call`.
        let is_locked =
            || sys.query("state.running", Args::default()).is_ok_and(|runs| runs.is_truthy());
        Ok(sys.other_jobs()?.iter().any(applies_states) || is_locked())
    }
}

/// Whether there was something to read within `limit`. Fails as soon as the beacon is cancelled.
pub fn await_readable(sys: &Inspect, source: BorrowedFd, limit: Option<Duration>) -> Result<bool> {
    let cancellation = sys.cancellation()?;
    let mut watched = [&source, &cancellation].map(|fd| PollFd::new(fd, PollFlags::IN));
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    match poll(&mut watched, limit.as_ref()) {
        Ok(_) if !watched[1].revents().is_empty() => Err(Error::cancelled()),
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error).context("cannot wait"),
    }
}
