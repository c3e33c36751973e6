//! Gives a file new content, and leaves all else about it as it was.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use pinch_sdk::fs::{StagedFile, destination, if_found};
use pinch_sdk::prelude::*;

use crate::copy_attributes;

/// As [`save_or_create`], where all may read a new file.
pub fn save(sys: &Modify, path: &Path, content: &[u8]) -> Result<()> {
    save_or_create(sys, path, content, 0o644)
}

/// Replaces a file as [`take_over`] does, through a link if `path` is one.
pub fn save_or_create(sys: &Modify, path: &Path, content: &[u8], new_mode: u32) -> Result<()> {
    let write = || {
        let real = destination(path)?;
        let old = if_found(real.metadata())?;
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        sys.will_stage(&real);
        let staged = StagedFile::new(&real)?;
        staged.file().write_all(content)?;
        match old {
            Some(old) => take_over(staged, &real, old.mode() & 0o7777, content),
            None => staged.set_access(None, new_mode).and_then(|()| staged.commit()),
        }
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Puts a staged file that holds `content` in the place of `old`, with the owner and extended
/// attributes of that. It is atomic unless `old` is a mount point, as `/etc/hosts` is in a container.
pub fn take_over(staged: StagedFile, old: &Path, mode: u32, content: &[u8]) -> io::Result<()> {
    let (before, fresh) = (old.metadata()?, staged.file().metadata()?);
    // The owner comes first, or the old list of access rights would apply to the wrong group.
    staged.set_access(Some((before.uid(), before.gid())), fresh.mode() & 0o7777)?;
    copy_attributes(old, staged.file(), mode)?;
    staged.set_access(None, mode)?;
    match staged.commit() {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => overwrite(old, content),
        other => other,
    }
}

/// Writes in place, which a power cut can tear. The file grows first, so a full disk cannot.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let length = file.metadata()?.len();
    let (head, tail) = content.split_at(length.min(content.len() as u64) as usize);
    file.write_all_at(tail, length).inspect_err(|_| drop(file.set_len(length)))?;
    file.write_all_at(head, 0)?;
    file.set_len(content.len() as u64)?;
    sync(&file)
}

/// Syncs what can be: devices and the kernel's files cannot.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        other => other,
    }
}
