//! A deadline that is moved far more often than it passes.

use std::io;
use std::os::fd::OwnedFd;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};
use smol::Async;

/// Moving a `Timer` wakes the reactor's thread, and moving the kernel's own timer wakes nothing.
pub struct Alarm {
    timer: Async<OwnedFd>,
    set_for: Option<Instant>,
}

/// It may ring this much too early, which spares a transfer a system call for each chunk.
const SLACK: Duration = Duration::from_secs(1);

impl Alarm {
    pub fn new() -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let timer = Async::new_nonblocking(timerfd_create(TimerfdClockId::Monotonic, flags)?)?;
        Ok(Self { timer, set_for: None })
    }

    /// Ready at `time` at the latest.
    pub fn poll(&mut self, task: &mut Context, time: Instant) -> Poll<io::Result<()>> {
        if self.set_for.is_none_or(|set_for| time < set_for || time > set_for + SLACK) {
            // Zero would stop the timer.
            let wait = time.saturating_duration_since(Instant::now()) + Duration::from_nanos(1);
            let it_value = wait.try_into().map_err(io::Error::other)?;
            let setting = Itimerspec { it_interval: Timespec::default(), it_value };
            timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting)?;
            self.set_for = Some(time);
        }
        let rung = ready!(self.timer.poll_readable(task));
        // Setting it again also clears it.
        self.set_for = None;
        Poll::Ready(rung)
    }
}

#[cfg(test)]
mod tests {
    use smol::future;

    use super::*;

    #[test]
    fn it_rings_at_the_time_that_it_was_last_given() {
        let mut alarm = Alarm::new().unwrap();
        let distant = Instant::now() + Duration::from_secs(3600);
        for _ in 0..2 {
            let waiting = future::poll_once(future::poll_fn(|task| alarm.poll(task, distant)));
            assert!(future::block_on(waiting).is_none());
            let soon = Instant::now() + Duration::from_millis(20);
            future::block_on(future::poll_fn(|task| alarm.poll(task, soon))).unwrap();
            assert!(Instant::now() >= soon);
        }
    }
}
