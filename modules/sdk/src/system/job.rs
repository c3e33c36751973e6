//! The job that a call belongs to, and the jobs beside it.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::{Inspect, Modify};
use crate::message::{ChildDefaults, Level, Request};
use crate::{Caller, Context, Error, Map, Result, Value, bail};

impl Inspect<'_> {
    pub fn caller(&self) -> Caller {
        self.caller
    }

    /// Sets this call's return code. Only that of the outermost call becomes the job's.
    pub fn set_retcode(&self, retcode: i32) {
        self.retcode.set(retcode);
    }

    pub fn retcode(&self) -> i32 {
        self.retcode.get()
    }

    pub fn log(&self, level: Level, message: impl Into<String>) {
        // A line that cannot be logged is no reason to fail a job.
        let _ = self.ask::<()>(Request::Log { level, message: message.into() });
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.log(Level::Warning, message);
    }

    /// Shows, on the terminal of a `pinch call`, the step that comes next.
    pub fn progress(&self, done: usize, total: usize, label: String) -> Result<()> {
        self.ask(Request::Progress { done, total, label })
    }

    /// Fails when the stack is nearly used up. An overflow would end the agent, so call this at
    /// each level of a recursion whose depth the user controls. It costs one comparison.
    pub fn check_stack(&self) -> Result<()> {
        let marker = 0u8;
        if std::ptr::from_ref(&marker).addr() < self.stack_floor {
            bail!("recursion is too deep: the job's stack is used up");
        }
        Ok(())
    }

    /// A descriptor that is readable once the job is cancelled, to poll beside others.
    #[allow(unsafe_code)]
    pub fn cancellation(&self) -> Result<BorrowedFd<'_>> {
        let descriptor = self.ask(Request::Cancellation)?;
        // SAFETY: the agent keeps it open until the job ends, and `self` lives within the job.
        Ok(unsafe { BorrowedFd::borrow_raw(descriptor) })
    }

    /// Fails if the job has been cancelled.
    pub fn check_cancelled(&self) -> Result<()> {
        self.sleep(Duration::ZERO)
    }

    /// Waits, and fails as soon as the job is cancelled.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let (cancellation, start) = (self.cancellation()?, Instant::now());
        loop {
            let left = Timespec::try_from(duration.saturating_sub(start.elapsed())).ok();
            match poll(&mut [PollFd::new(&cancellation, PollFlags::IN)], left.as_ref()) {
                Ok(0) => return Ok(()),
                Ok(_) => return Err(Error::cancelled()),
                Err(Errno::INTR) => {}
                Err(error) => return Err(error).context("cannot wait"),
            }
        }
    }

    pub fn child_defaults(&self) -> Result<ChildDefaults> {
        self.ask(Request::ChildDefaults)
    }

    /// Applies to the programs that any module runs for the rest of this job.
    pub fn set_child_defaults(&self, defaults: ChildDefaults) -> Result<()> {
        self.ask(Request::SetChildDefaults(defaults))
    }

    /// The other running and waiting jobs, each as its publish with `pid`.
    pub fn other_jobs(&self) -> Result<Vec<Map>> {
        self.ask(Request::Jobs)
    }

    /// One of [`Inspect::other_jobs`].
    pub fn find_job(&self, jid: &str) -> Result<Option<Map>> {
        self.ask(Request::FindJob { jid: jid.into() })
    }

    /// The answer of the running agent's scheduler, or `None` if no agent is running.
    pub fn ask_scheduler(&self, action: &str, fields: Map) -> Result<Option<Value>> {
        self.ask(Request::Schedule { action: action.into(), fields })
    }

    /// The beacons: `own`, those in `pillar`, and whether an agent `is_running` them.
    pub fn beacons(&self) -> Result<Map> {
        self.ask(Request::Beacons { changes: Map::new() })
    }

    /// What `pinch status` shows.
    pub fn agent_status(&self) -> Result<Map> {
        self.ask(Request::Status)
    }
}

impl Modify<'_> {
    /// Sets some of the minion's own beacons, and removes those without a value.
    pub fn change_beacons(&self, changes: Map) -> Result<()> {
        self.ask::<Map>(Request::Beacons { changes }).map(drop)
    }

    /// Sets variables for the programs of the rest of this job, and unsets those without a value.
    /// If `lasting`, also for the jobs that start later, until the agent stops.
    pub fn change_environment(&self, changes: Map, lasting: bool) -> Result<()> {
        self.ask(Request::Environment { changes, lasting })
    }

    /// Has the agent run a program once the master or the outbox has this job's return, unless
    /// the job is killed. It runs once however often it is asked for, and as the agent's user.
    pub fn run_after_return(&self, words: Vec<String>) -> Result<()> {
        self.ask(Request::AfterReturn { words })
    }

    /// Signals the programs that a job is running, and cancels it if the signal is one that ends
    /// a process. Returns whether there was such a job.
    pub fn signal_job(&self, jid: &str, signal: i32) -> Result<bool> {
        self.ask(Request::Signal { jid: jid.into(), signal })
    }
}
