//! A shared object in memory, mapped from a file that has been checked.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use libloading::os::unix::{Library as Handle, RTLD_LOCAL, RTLD_NOW};
use pinch_sdk::abi::{self, EntryPoint};
use pinch_sdk::{Error, Result};

pub struct Mapping {
    label: String,
    name: PathBuf,
    open: Option<(Handle, File)>,
}

impl Mapping {
    /// No other user may be able to write `file`. `label` names it in the log.
    pub fn open(label: String, file: File, path: Option<PathBuf>) -> Result<Self> {
        // By descriptor, so that what was checked is what is mapped. A chroot may have no /proc.
        let by_descriptor = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let name = path.filter(|_| !by_descriptor.exists()).unwrap_or(by_descriptor);
        // SAFETY: the file is as trusted as this program's own.
        let handle =
            unsafe { Handle::open(Some(&name), RTLD_NOW | RTLD_LOCAL) }.map_err(linker_error)?;
        log::debug!("Loaded {label}");
        Ok(Self { label, name, open: Some((handle, file)) })
    }

    /// For an object whose manifest promises this ABI. It is good while `self` lives.
    pub fn entry_point(&self) -> Result<EntryPoint> {
        let (handle, _) = self.open.as_ref().expect("it is taken only when dropped");
        // SAFETY: the ABI gives the symbol this type.
        Ok(*unsafe { handle.get::<EntryPoint>(abi::ENTRY_SYMBOL) }.map_err(linker_error)?)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Some((handle, file)) = self.open.take() else { return };
        drop(handle);
        // SAFETY: with `RTLD_NOLOAD` nothing is mapped and no initialiser runs.
        if unsafe { Handle::open(Some(&self.name), RTLD_NOW | libc::RTLD_NOLOAD) }.is_ok() {
            // The linker knows objects by name, so this descriptor must never name another.
            std::mem::forget(file);
            log::warn!("{} stays in memory: something in it prevents unloading", self.label);
        } else {
            log::debug!("Unloaded {}", self.label);
        }
    }
}

/// The dynamic linker's own words are in the error's source.
fn linker_error(error: libloading::Error) -> Error {
    Error::failed(
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string),
    )
}
