//! The modules in memory: one mapping a file, kept while in use and for a while after.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinch_sdk::Result;
use smol::Timer;

use super::file::{Kind, ModuleFile};
use super::library::Library;
use super::runtime::Runtime;
use crate::sync::{Bell, Lock};
use crate::{runtime, worker};

/// Keeps a module mapped. Give it back with [`Residents::release`].
pub type Lease = Arc<Library>;

struct Resident {
    library: Arc<Library>,
    last_used: Instant,
    evicted: bool,
}

pub struct Residents {
    /// The executor takes this, so it is never held while the disk is read.
    mapped: Lock<Vec<Resident>>,
    /// Held while loading and unloading, so that the two never overlap for one file.
    loading: Lock<()>,
    idle_timeout: Duration,
    cache: PathBuf,
    runtime: Option<Runtime>,
    changed: Bell,
}

impl Residents {
    pub fn new(idle_timeout: Duration, cache: PathBuf) -> Self {
        Self {
            mapped: Lock::default(),
            loading: Lock::default(),
            idle_timeout,
            cache,
            runtime: Runtime::find(),
            changed: Bell::default(),
        }
    }

    pub fn lease(&self, module: &Arc<ModuleFile>) -> Result<Lease> {
        let find = || {
            let mapped = self.mapped.lock();
            let mut libraries = mapped.iter().map(|resident| &resident.library);
            libraries.find(|library| Arc::ptr_eq(&library.module, module)).cloned()
        };
        if let Some(library) = find() {
            return Ok(library);
        }
        let _turn = self.loading.lock();
        if let Some(library) = find() {
            return Ok(library);
        }
        let library = Arc::new(Library::open(module, &self.cache, self.runtime.as_ref())?);
        let resident =
            Resident { library: library.clone(), last_used: Instant::now(), evicted: false };
        self.mapped.lock().push(resident);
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
                (resident.last_used, resident.evicted) = (Instant::now(), false);
            }
        }
        drop(leases);
        self.changed.ring();
    }

    /// Has the modules that no job is using unloaded now.
    pub fn evict_idle(&self) {
        for resident in self.mapped.lock().iter_mut() {
            resident.evicted |= Arc::strong_count(&resident.library) == 1;
        }
        self.changed.ring();
    }

    /// When a module is due to go, unless it is in use.
    fn expiry(&self, resident: &Resident) -> Option<Instant> {
        let linger = if resident.evicted || resident.library.module.kind == Kind::Grains {
            Duration::ZERO
        } else {
            self.idle_timeout
        };
        (Arc::strong_count(&resident.library) == 1).then(|| resident.last_used + linger)
    }

    /// Runs the modules' finalisers, so it must not be called on the executor.
    pub fn unload_expired(&self) {
        let (_turn, now) = (self.loading.lock(), Instant::now());
        let is_due = |resident: &mut Resident| self.expiry(resident).is_some_and(|due| due <= now);
        let expired: Vec<_> = self.mapped.lock().extract_if(.., is_due).collect();
        drop(expired);
    }

    /// Unloads each module when its time is up, and sleeps while there is none to wait for.
    pub async fn unload_when_idle(&'static self) {
        loop {
            let next = self.mapped.lock().iter().filter_map(|resident| self.expiry(resident)).min();
            if next.is_some_and(|next| next <= Instant::now()) {
                if let Err(error) = worker::run("unload", || self.unload_expired()).await {
                    log::error!("Cannot unload modules: {error}");
                    Timer::after(Duration::from_secs(5)).await;
                } else if self.mapped.lock().is_empty() {
                    worker::UNTIDY.ring();
                }
                continue;
            }
            match next {
                Some(next) => {
                    runtime::timeout(next - Instant::now(), self.changed.wait()).await;
                }
                None => self.changed.wait().await,
            }
        }
    }

    pub fn loaded(&self) -> Vec<Arc<ModuleFile>> {
        self.mapped.lock().iter().map(|resident| resident.library.module.clone()).collect()
    }
}
