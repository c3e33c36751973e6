//! A started program, until it is reaped. While it is unreaped its id cannot be reused, so its
//! process group can be signalled safely even after it has exited.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};
use rustix::process::{kill_process_group, pidfd_open, waitid};

use crate::message::Request;
use crate::{Context, Error, Inspect, Result};

/// How long a killed program may take to die. One that is stuck in the kernel, as on a dead
/// network mount, is then left for the agent to reap.
const KILL_PATIENCE: Duration = Duration::from_secs(2);
/// The longest pause between looks at a program, where the kernel has no pidfd.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Dropping it reaps the program, and first kills its group if it has not been seen to end.
pub struct Child<'a> {
    sys: &'a Inspect<'a>,
    pid: Pid,
    finished: bool,
}

pub enum Wake {
    /// With its exit code, or minus its signal.
    Exited(i32),
    Interrupted,
    Deadline,
}

impl<'a> Child<'a> {
    pub fn new(sys: &'a Inspect<'a>, pid: u32) -> Result<Self> {
        let id = Pid::from_raw(pid.cast_signed()).ok_or_else(|| Error::failed("no process id"))?;
        let child = Self { sys, pid: id, finished: false };
        sys.ask::<()>(Request::ChildStarted { pid })?;
        Ok(child)
    }

    /// Waits for the program to exit, for `interrupt` to become readable, or for the deadline.
    pub fn wait(&self, interrupt: Option<BorrowedFd>, deadline: Option<Instant>) -> Result<Wake> {
        if let Some(retcode) = self.status(WaitIdOptions::NOWAIT)? {
            return Ok(Wake::Exited(retcode));
        }
        self.wait_on(pidfd_open(self.pid, PidfdFlags::empty()).ok(), interrupt, deadline)
    }

    /// Before Linux 5.3 there is no pidfd, and nothing else to poll that tells one thread of one
    /// exit. The program has closed its outputs by now and is nearly always about to exit, so a
    /// few looks at growing intervals do.
    pub(super) fn wait_on(
        &self,
        pidfd: Option<OwnedFd>,
        interrupt: Option<BorrowedFd>,
        deadline: Option<Instant>,
    ) -> Result<Wake> {
        let mut pause = Duration::from_millis(1);
        loop {
            let next_look = pidfd.is_none().then(|| Instant::now() + pause);
            let sources = [interrupt, pidfd.as_ref().map(AsFd::as_fd)];
            let sources = sources.map(|source| Some((source?, PollFlags::IN)));
            let [interrupted, _] = ready(sources, deadline.into_iter().chain(next_look).min())?;
            if interrupted {
                return Ok(Wake::Interrupted);
            }
            if let Some(retcode) = self.status(WaitIdOptions::NOWAIT)? {
                return Ok(Wake::Exited(retcode));
            }
            if has_passed(deadline) {
                return Ok(Wake::Deadline);
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Reaps a program that has exited, and spares what it left running.
    pub fn finish(mut self) {
        self.finished = true;
    }

    fn status(&self, options: WaitIdOptions) -> Result<Option<i32>> {
        let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(self.pid), options).context("cannot wait for a program")?;
        Ok(status.and_then(|status| {
            status.exit_status().or(status.terminating_signal().map(|signal| -signal))
        }))
    }
}

impl Drop for Child<'_> {
    fn drop(&mut self) {
        // Each of these failures ends the same way: the agent is asked to reap the child.
        if !self.finished {
            let _ = kill_process_group(self.pid, Signal::KILL);
            let _ = self.wait(None, Some(Instant::now() + KILL_PATIENCE));
        }
        let pid = self.pid.as_raw_pid().cast_unsigned();
        let _ = self.sys.ask::<()>(Request::ChildEnded { pid });
        if !matches!(self.status(WaitIdOptions::empty()), Ok(Some(_))) {
            let _ = self.sys.ask::<()>(Request::Adopt { pid });
        }
    }
}

pub fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Waits until a source is ready or closed, and says which are. None is after the deadline, or
/// after a signal.
pub fn ready<const COUNT: usize>(
    sources: [Option<(BorrowedFd, PollFlags)>; COUNT],
    deadline: Option<Instant>,
) -> Result<[bool; COUNT]> {
    let present = sources.iter().flatten();
    let mut polled: Vec<_> = present.map(|(source, events)| PollFd::new(source, *events)).collect();
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    // In steps of a day: a 32-bit kernel may take no more than 24 at once.
    let left = left.and_then(|left| Timespec::try_from(left.min(Duration::from_secs(86_400))).ok());
    match poll(&mut polled, left.as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error).context("cannot wait for a program"),
    }
    let mut answers = polled.iter().map(|source| !source.revents().is_empty());
    Ok(sources.map(|source| source.is_some() && answers.next() == Some(true)))
}
