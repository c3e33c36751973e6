//! The programs that stay with a job from one call to the next, and end with it.

use std::cell::RefCell;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use pinch_sdk::{Context, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Job;
use super::record::group_led_by;
use crate::minion::Minion;
use crate::sync::Lock;

/// How long a companion may take to exit by itself, and then again to die.
const PATIENCE: Duration = Duration::from_secs(2);

thread_local! {
    static OF_THIS_THREAD: RefCell<Weak<Companions>> = const { RefCell::new(Weak::new()) };
}

/// Shared with the sessions that a job waits for, which collect its grains or compile its pillar.
pub struct Companions {
    minion: &'static Minion,
    job: Arc<Job>,
    running: Lock<Vec<Companion>>,
}

struct Companion {
    name: String,
    pid: u32,
    socket: UnixStream,
}

impl Companions {
    pub fn new(minion: &'static Minion, job: Arc<Job>) -> Arc<Self> {
        Arc::new(Self { minion, job, running: Lock::default() })
    }

    pub fn of_this_thread() -> Option<Arc<Self>> {
        OF_THIS_THREAD.with_borrow(Weak::upgrade)
    }

    pub fn attach_to_this_thread(self: &Arc<Self>) {
        OF_THIS_THREAD.set(Arc::downgrade(self));
    }

    pub fn is_owner_cancelled(&self) -> bool {
        self.job.is_cancelled()
    }

    pub fn find(&self, name: &str) -> Option<(u32, RawFd)> {
        let running = self.running.lock();
        let found = running.iter().find(|companion| companion.name == name)?;
        Some((found.pid, found.socket.as_raw_fd()))
    }

    #[allow(unsafe_code)]
    pub fn keep(&self, name: String, pid: u32, socket: RawFd) -> Result<()> {
        // SAFETY: the module that asks holds it open until it has its answer.
        let socket = unsafe { BorrowedFd::borrow_raw(socket) }.try_clone_to_owned();
        let socket = socket.inspect_err(|_| self.minion.jobs.adopt(pid));
        let socket = socket.context("cannot copy a descriptor")?.into();
        self.end(&name);
        // Only a borrower gets this far after a kill, and its work is for the whole agent.
        if !self.job.is_cancelled() {
            self.job.child_started(pid);
        }
        self.running.lock().push(Companion { name, pid, socket });
        Ok(())
    }

    /// Gives its exit code, or minus its signal.
    pub fn end(&self, name: &str) -> Option<i32> {
        let found = self.running.lock().extract_if(.., |known| known.name == name).next()?;
        self.dismiss(found)
    }

    pub fn end_all(&self) {
        let running = std::mem::take(&mut *self.running.lock());
        for companion in running {
            self.dismiss(companion);
        }
    }

    /// One that exits by itself may leave programs running, as any other may.
    fn dismiss(&self, Companion { pid, socket, .. }: Companion) -> Option<i32> {
        let leader = group_led_by(pid)?;
        // Either fails only if it is gone already.
        let _ = socket.shutdown(Shutdown::Both);
        let retcode = await_exit(leader).or_else(|| {
            let _ = kill_process_group(leader, Signal::KILL);
            await_exit(leader)
        });
        self.job.child_ended(pid);
        self.minion.jobs.adopt(pid);
        retcode
    }
}

impl Drop for Companions {
    fn drop(&mut self) {
        self.end_all();
    }
}

/// Leaves it unreaped, so that its id is not reused.
fn await_exit(pid: Pid) -> Option<i32> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(status) = waitid(WaitId::Pid(pid), options).ok()? {
            return status.exit_status().or(status.terminating_signal().map(|signal| -signal));
        }
        std::thread::sleep(Duration::from_millis(1) + start.elapsed() / 4);
    }
    None
}
