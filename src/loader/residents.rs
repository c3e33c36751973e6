//! The modules in memory: one mapping a file, kept while in use and for a while after.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinch_sdk::Result;
use smol::Timer;
use smol::channel::{Receiver, Sender};

use super::file::{Kind, ModuleFile};
use super::library::Library;
use crate::sync::Lock;
use crate::{runtime, worker};

/// Keeps a module mapped. Give it back with [`Residents::release`].
pub type Lease = Arc<Library>;

struct Resident {
    library: Arc<Library>,
    last_used: Instant,
}

pub struct Residents {
    // Also held while loading and unloading, so that the two never overlap for one file.
    mapped: Lock<Vec<Resident>>,
    idle_timeout: Duration,
    cache: PathBuf,
    released: (Sender<()>, Receiver<()>),
}

impl Residents {
    pub fn new(idle_timeout: Duration, cache: PathBuf) -> Self {
        Self { mapped: Lock::default(), idle_timeout, cache, released: smol::channel::bounded(1) }
    }

    pub fn lease(&self, module: &Arc<ModuleFile>) -> Result<Lease> {
        let mut mapped = self.mapped.lock();
        if let Some(resident) =
            mapped.iter().find(|resident| Arc::ptr_eq(&resident.library.module, module))
        {
            return Ok(resident.library.clone());
        }
        let library = Arc::new(Library::open(module, &self.cache)?);
        mapped.push(Resident { library: library.clone(), last_used: Instant::now() });
        Ok(library)
    }

    /// Takes back the leases of a thread that has been joined.
    pub fn release(&self, leases: Vec<Lease>) {
        if leases.is_empty() {
            return;
        }
        let mut mapped = self.mapped.lock();
        for resident in mapped.iter_mut() {
            if leases.iter().any(|lease| Arc::ptr_eq(lease, &resident.library)) {
                resident.last_used = Instant::now();
            }
        }
        drop(leases);
        // A full channel already holds a wake-up.
        let _ = self.released.0.try_send(());
    }

    /// When a module is due to go, unless it is in use.
    fn expiry(&self, resident: &Resident) -> Option<Instant> {
        let linger = if resident.library.module.kind == Kind::Grains {
            Duration::ZERO
        } else {
            self.idle_timeout
        };
        (Arc::strong_count(&resident.library) == 1).then(|| resident.last_used + linger)
    }

    /// Runs the modules' finalisers, so it must not be called on the executor.
    pub fn unload_expired(&self) {
        let now = Instant::now();
        self.mapped
            .lock()
            .retain(|resident| self.expiry(resident).is_none_or(|expiry| expiry > now));
    }

    /// Unloads each module when its time is up, and sleeps while there is none to wait for.
    pub async fn unload_when_idle(&'static self) {
        loop {
            let next = self.mapped.lock().iter().filter_map(|resident| self.expiry(resident)).min();
            if next.is_some_and(|next| next <= Instant::now()) {
                if let Err(error) = worker::run("unload", || self.unload_expired()).await {
                    log::error!("Cannot unload modules: {error}");
                    Timer::after(Duration::from_secs(5)).await;
                }
                continue;
            }
            let released = self.released.1.recv();
            let _ = match next {
                Some(next) => runtime::timeout(next - Instant::now(), released).await,
                None => Some(released.await),
            };
        }
    }

    pub fn loaded(&self) -> Vec<Arc<ModuleFile>> {
        self.mapped.lock().iter().map(|resident| resident.library.module.clone()).collect()
    }
}
