//! The one executor. It runs on the main thread; module code never does.

use std::sync::Once;
use std::time::{Duration, Instant};

use async_dispatcher::{Dispatcher, Runnable};
use smol::{Executor, Task, Timer, future};

static EXECUTOR: Executor<'static> = Executor::new();

/// Runs the executor on this thread until `main` is done.
pub fn block_on<T>(main: impl Future<Output = T>) -> T {
    static DISPATCHER: Once = Once::new();
    DISPATCHER.call_once(|| async_dispatcher::set_dispatcher(OnExecutor));
    smol::block_on(EXECUTOR.run(main))
}

/// Starts a task, from any thread. Dropping the result cancels it, unless it is detached.
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Task<T> {
    EXECUTOR.spawn(work)
}

/// Gives up on `work` once `limit` has passed.
pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    let expiry = async {
        Timer::at(deadline).await;
        None
    };
    future::or(async { Some(work.await) }, expiry).await
}

/// Keeps the tasks of the `zeromq` crate on our executor, so that it starts no threads.
struct OnExecutor;

impl Dispatcher for OnExecutor {
    fn dispatch(&self, runnable: Runnable) {
        spawn(async { runnable.run() }).detach();
    }

    fn dispatch_after(&self, delay: Duration, runnable: Runnable) {
        let delayed = async move {
            Timer::after(delay).await;
            runnable.run()
        };
        spawn(delayed).detach();
    }
}
