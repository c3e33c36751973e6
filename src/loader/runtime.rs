//! The code that a package's modules have in common. It is mapped for as long as one of them is.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use pinch_sdk::{Context, Result};

use super::elf::{self, Extent};
use super::file::open_trusted;
use super::mapping::Mapping;
use crate::sync::Lock;

pub struct Runtime {
    path: PathBuf,
    /// Held open from the start, as the modules are.
    file: Result<Arc<File>>,
    mapped: Lock<Weak<Mapping>>,
}

impl Runtime {
    /// `None` outside a package, where each module is complete in itself.
    pub fn find() -> Option<Self> {
        let path = std::env::current_exe().ok()?.parent()?.parent()?.join("lib/pinch/runtime.so");
        let file = path.exists().then(|| open_trusted(&path))?;
        Some(Self { path, file, mapped: Lock::default() })
    }

    /// A module finds it by its name among the objects that are loaded.
    pub fn map(&self) -> Result<Arc<Mapping>> {
        let mut mapped = self.mapped.lock();
        if let Some(mapping) = mapped.upgrade() {
            return Ok(mapping);
        }
        let open = || {
            let file = self.file.clone()?;
            // Reading any section checks that the file is whole.
            elf::section(&Extent::whole(file.clone())?, ".dynamic")?;
            let own = file.try_clone().context("cannot open it")?;
            Mapping::open("the runtime".into(), own, Some(self.path.clone()))
        };
        let mapping =
            Arc::new(open().with_context(|| format!("it needs {}", self.path.display()))?);
        *mapped = Arc::downgrade(&mapping);
        Ok(mapping)
    }
}
