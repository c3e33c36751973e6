//! What threads and tasks share things with.

use std::sync::{Mutex, MutexGuard, PoisonError};

use smol::channel::{self, Receiver, Sender};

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
pub struct Bell(Sender<()>, Receiver<()>);

impl Default for Bell {
    fn default() -> Self {
        let (sender, receiver) = channel::bounded(1);
        Self(sender, receiver)
    }
}

impl Bell {
    pub fn ring(&self) {
        let _already_rung = self.0.try_send(());
    }

    /// Takes back a ring that nobody has heard.
    pub fn silence(&self) {
        let _not_rung = self.1.try_recv();
    }

    pub async fn wait(&self) {
        let _never_closed = self.1.recv().await;
    }
}
