//! What threads and tasks share things with.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// A mutex that outlives a panic, since one failed job must not take the agent with it.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Wakes one task. A ring that nobody is waiting for is kept, and several count as one.
// Not a channel, which takes a kilobyte.
#[derive(Default)]
pub struct Bell(Lock<Hearing>);

#[derive(Default)]
struct Hearing {
    is_rung: bool,
    listeners: Vec<Waker>,
}

impl Bell {
    pub fn ring(&self) {
        let mut hearing = self.0.lock();
        hearing.is_rung = true;
        // All of them, since some may have stopped waiting. The first to run takes the ring.
        let listeners = std::mem::take(&mut hearing.listeners);
        drop(hearing);
        listeners.into_iter().for_each(Waker::wake);
    }

    /// Takes back a ring that nobody has heard.
    pub fn silence(&self) {
        self.0.lock().is_rung = false;
    }

    pub async fn wait(&self) {
        std::future::poll_fn(|task| {
            let mut hearing = self.0.lock();
            if std::mem::take(&mut hearing.is_rung) {
                return Poll::Ready(());
            }
            if !hearing.listeners.iter().any(|known| known.will_wake(task.waker())) {
                hearing.listeners.push(task.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }
}

#[cfg(test)]
mod tests {
    use smol::future::{block_on, poll_once};

    use super::*;

    #[test]
    fn rings_count_as_one_and_outlast_a_listener_that_left() {
        let bell = Bell::default();
        let is_heard = || block_on(poll_once(bell.wait())).is_some();
        assert!(!is_heard());
        std::thread::scope(|threads| {
            threads.spawn(|| block_on(bell.wait()));
            bell.ring();
        });
        bell.ring();
        bell.ring();
        assert_eq!([is_heard(), is_heard()], [true, false]);
    }
}
