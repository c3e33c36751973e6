//! The one executor. It runs on the main thread; module code never does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use async_dispatcher::{Dispatcher, Runnable};
use smol::{Executor, Task, Timer, future};

static EXECUTOR: Executor<'static> = Executor::new();

/// Runs the executor on this thread until `main` is done.
pub fn block_on<T>(main: impl Future<Output = T>) -> T {
    static DISPATCHER: Once = Once::new();
    DISPATCHER.call_once(|| async_dispatcher::set_dispatcher(OnExecutor));
    let tasks = async {
        loop {
            EXECUTOR.tick().await;
            future::yield_now().await;
        }
    };
    // Not `smol::block_on`, beside which the reactor's thread naps ten times after each event.
    future::block_on(future::or(only_when_woken(Box::pin(main)), tasks))
}

/// Or `work` would be polled after every task, at a system call for each socket that it waits on.
async fn only_when_woken<T>(work: impl Future<Output = T>) -> T {
    struct Flag(AtomicBool, Waker);

    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::SeqCst);
            self.1.wake_by_ref();
        }
    }

    let thread = future::poll_fn(|task| Poll::Ready(task.waker().clone())).await;
    let flag = Arc::new(Flag(true.into(), thread));
    let (waker, mut work) = (Waker::from(flag.clone()), std::pin::pin!(work));
    future::poll_fn(|_| match flag.0.swap(false, Ordering::SeqCst) {
        true => work.as_mut().poll(&mut Context::from_waker(&waker)),
        false => Poll::Pending,
    })
    .await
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
