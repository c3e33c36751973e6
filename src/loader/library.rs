//! A module while it is mapped.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libloading::os::unix::{Library as Handle, RTLD_LOCAL, RTLD_NOW};
use pinch_sdk::abi::{self, Bytes, EntryPoint, Exchange, Sink};
use pinch_sdk::message::{Invocation, Reply};
use pinch_sdk::{Context, Error, Result, msgpack};

use super::embedded;
use super::file::{ModuleFile, Source};

pub struct Library {
    pub module: Arc<ModuleFile>,
    /// The entries that name an outputter, by their place.
    outputters: Vec<(usize, String)>,
    entry: EntryPoint,
    mapping: Option<(Handle, File, PathBuf)>,
}

impl Library {
    pub fn open(module: &Arc<ModuleFile>, cache: &Path) -> Result<Self> {
        let manifest = module.manifest()?;
        let entries = manifest.tables.into_iter().flat_map(|table| table.entries).enumerate();
        let outputters =
            entries.filter_map(|(place, entry)| Some((place, entry.outputter?))).collect();
        let (file, path) = match module.source.as_ref().map_err(Clone::clone)? {
            Source::Disk(file) => {
                (file.try_clone().context("cannot open it")?, module.path.clone())
            }
            Source::Embedded(object) => embedded::unpack(module, object, cache)?,
        };
        // By descriptor, so that what was checked is what is mapped. A chroot may have no /proc.
        let by_descriptor = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let name = path.filter(|_| !by_descriptor.exists()).unwrap_or(by_descriptor);

        // SAFETY: no other user can write the file, and its manifest promises this ABI.
        let handle =
            unsafe { Handle::open(Some(&name), RTLD_NOW | RTLD_LOCAL) }.map_err(linker_error)?;
        // SAFETY: the ABI gives the symbol this type, and `entry` is not used once `handle` is gone.
        let entry =
            *unsafe { handle.get::<EntryPoint>(abi::ENTRY_SYMBOL) }.map_err(linker_error)?;
        log::debug!("Loaded {module}");
        Ok(Self { module: module.clone(), outputters, entry, mapping: Some((handle, file, name)) })
    }

    /// Runs module code on this thread, which must be joined before the library is dropped.
    pub fn call(&self, invocation: Invocation, serve: &impl Fn(&[u8]) -> Vec<u8>) -> Result<Reply> {
        let (request, mut reply) = (msgpack::encode(&invocation), Vec::new());
        drop(invocation);
        (self.entry)(Bytes::new(&request), Exchange::new(serve), Sink::new(&mut reply));
        msgpack::decode(&reply)?
    }

    pub fn outputter(&self, entry: usize) -> Option<&str> {
        self.outputters.iter().find(|(place, _)| *place == entry).map(|(_, name)| name.as_str())
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        let Some((handle, file, name)) = self.mapping.take() else { return };
        drop(handle);
        // SAFETY: with `RTLD_NOLOAD` nothing is mapped and no initialiser runs.
        if unsafe { Handle::open(Some(&name), RTLD_NOW | libc::RTLD_NOLOAD) }.is_ok() {
            // The linker knows objects by name, so this descriptor must never name another.
            std::mem::forget(file);
            log::warn!("{} stays in memory: something in it prevents unloading", self.module);
        } else {
            log::debug!("Unloaded {}", self.module);
        }
    }
}

/// The dynamic linker's own words are in the error's source.
fn linker_error(error: libloading::Error) -> Error {
    Error::failed(
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string),
    )
}
