//! One member of an archive, whatever the format.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use pinch_sdk::prelude::*;

/// Each level of a name costs an open folder while its entry is written.
const DEPTH_LIMIT: usize = 128;

#[derive(Clone, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    /// A device, a pipe or a sparse file, which are left to the `tar` program.
    Special,
}

#[derive(Clone, PartialEq)]
pub struct Owner {
    pub user: String,
    pub group: String,
    /// For names that this device does not know.
    pub ids: (u32, u32),
}

pub struct Entry {
    pub name: Vec<u8>,
    pub kind: Kind,
    pub mode: Option<u32>,
    pub owner: Option<Owner>,
    pub modified: Option<i64>,
}

/// Takes the entries of an archive as they go by.
pub trait Sink {
    /// Returns whether it wants the content: any number of `write`s, and then `end`.
    fn begin(&mut self, entry: Entry) -> Result<bool>;

    fn write(&mut self, _chunk: &[u8]) -> Result<()> {
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        Ok(())
    }
}

pub fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

pub fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

pub fn split(name: &[u8]) -> Vec<&[u8]> {
    name.split(|byte| *byte == b'/').filter(|part| !matches!(*part, b"" | b".")).collect()
}

/// The steps from the target to an entry, which all lead down.
pub fn steps(name: &[u8]) -> Result<Vec<&[u8]>> {
    let steps = split(name);
    if name.starts_with(b"/") || steps.contains(&&b".."[..]) {
        bail!("The entry '{}' leads out of the target", shown(name));
    }
    if steps.len() > DEPTH_LIMIT {
        bail!("The entry '{}' is more than {DEPTH_LIMIT} levels deep", shown(name));
    }
    Ok(steps)
}
