//! Threads for work that may block or enter a module. None is pooled: a module can only be
//! unloaded once every thread that entered it has ended.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use pinch_sdk::{Context, Error, ErrorKind, Result};
use rustix::process::{WaitOptions, wait};

use crate::sync::Bell;
use crate::{process, runtime};

/// Address space, of which only the touched part takes memory.
pub const STACK_SIZE: usize = 8 << 20;

/// Rung when the last module or an idle connection has gone.
pub static UNTIDY: LazyLock<Bell> = LazyLock::new(Bell::default);

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Counts a thread that may have children, for as long as it lives.
pub struct Busy(());

impl Busy {
    pub fn begin() -> Self {
        RUNNING.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::SeqCst);
    }
}

/// For a worker that waits without end, and must not keep orphans from being reaped.
pub fn idling<T>(wait: impl FnOnce() -> T) -> T {
    RUNNING.fetch_sub(1, Ordering::SeqCst);
    let outcome = wait();
    RUNNING.fetch_add(1, Ordering::SeqCst);
    outcome
}

/// The first process of a container inherits every orphan. While a thread runs, a child that has
/// ended may be that thread's.
pub fn reap_orphans() {
    if std::process::id() == 1 && RUNNING.load(Ordering::SeqCst) == 0 {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

/// Runs `work` on a thread of its own, and joins that thread.
pub async fn run<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    run_with_stack(name, STACK_SIZE, work).await
}

pub async fn run_with_stack<T: Send + 'static>(
    name: &str,
    stack_size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (running, finished) = smol::channel::bounded::<()>(1);
    let running = (Busy::begin(), running);
    let thread = std::thread::Builder::new().name(name.into()).stack_size(stack_size);
    let thread = thread.spawn(move || {
        let _closes_at_the_end = running;
        work()
    });
    let thread = thread.context("cannot start a thread")?;
    let _closed = finished.recv().await;
    let outcome = thread.join().map_err(|_| internal_error());
    process::trim_heap();
    reap_orphans();
    outcome
}

/// Has the executor run `work`, and blocks until it is done. Not for the executor's own thread.
pub fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    smol::future::block_on(runtime::spawn(work))
}

/// Stands for a panic in the agent, whose hook has logged the details.
pub fn internal_error() -> Error {
    Error::new(ErrorKind::Crashed, "an internal error in Pinch; its log has the details")
}
