//! Writes entries below a target. Each appears whole, by a rename over what was there.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};
use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use crate::entry::{Entry, Kind, Owner, Sink, as_path, shown, steps};
use crate::formats::Archive;
use crate::source::fingerprint;
use crate::target::Target;

/// Returns the names of the entries. Without `keep_modes`, the umask gives them.
pub fn unpack(
    sys: &Modify,
    archive: &Archive,
    target: &Path,
    excludes: &[String],
    keep_modes: bool,
) -> Result<Vec<String>> {
    let mut unpacker = Unpacker {
        target: Target::open(target)?,
        temporary: temporary_name(&archive.path),
        excludes,
        keep_modes,
        umask: sys.child_defaults()?.umask.unwrap_or(0),
        last_owner: None,
        open: None,
        folders: Vec::new(),
        names: Vec::new(),
    };
    let outcome = archive.read(sys, &mut unpacker, false);
    if let Some(open) = unpacker.open.take() {
        unpacker.discard_temporary(&open.folder);
    }
    outcome?;
    // Last, since filling a folder changes its time, and its mode may forbid it.
    for (name, access) in unpacker.folders.iter().rev() {
        let folder = unpacker.target.folder(&steps(name)?, None);
        folder.and_then(|folder| access.apply(&folder.into())).with_context(|| attempt(name))?;
    }
    Ok(unpacker.names)
}

/// The same at each try, so that the next one replaces what a power cut has left.
pub fn temporary_name(archive: &Path) -> String {
    format!("{TEMPORARY_PREFIX}{}", fingerprint(&archive.to_string_lossy()))
}

struct Unpacker<'a> {
    target: Target,
    temporary: String,
    excludes: &'a [String],
    keep_modes: bool,
    umask: u32,
    /// Nearly all entries have the owner of the one before.
    last_owner: Option<(Owner, (u32, u32))>,
    open: Option<OpenFile>,
    folders: Vec<(Vec<u8>, Access)>,
    names: Vec<String>,
}

struct OpenFile {
    file: File,
    folder: OwnedFd,
    name: Vec<u8>,
    leaf: Vec<u8>,
    access: Access,
    replaces_file: bool,
}

#[derive(Clone, Copy)]
struct Access {
    ids: Option<(u32, u32)>,
    mode: Option<u32>,
    modified: Option<i64>,
}

impl Access {
    fn apply(&self, file: &File) -> io::Result<()> {
        if let Some((uid, gid)) = self.owner() {
            tolerate(fs::fchown(file, Some(uid), Some(gid)))?;
        }
        if let Some(mode) = self.mode {
            tolerate(fs::fchmod(file, Mode::from_raw_mode(mode)))?;
        }
        if let Some(tv_sec) = self.modified {
            let time = Timespec { tv_sec, tv_nsec: 0 };
            tolerate(fs::futimens(
                file,
                &Timestamps { last_access: time, last_modification: time },
            ))?;
        }
        Ok(())
    }

    fn owner(&self) -> Option<(Uid, Gid)> {
        let (uid, gid) = self.ids.filter(|ids| ids.0 != u32::MAX && ids.1 != u32::MAX)?;
        Some((Uid::from_raw(uid), Gid::from_raw(gid)))
    }
}

/// FAT has no owners or modes, only root may give files away, and a container has few ids.
fn tolerate(outcome: rustix::io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(Errno::PERM | Errno::INVAL | Errno::OPNOTSUPP | Errno::OVERFLOW) => Ok(()),
        other => Ok(other?),
    }
}

fn attempt(name: &[u8]) -> String {
    format!("Cannot extract '{}'", shown(name))
}

impl Unpacker<'_> {
    fn ids(&mut self, owner: Owner) -> Result<(u32, u32)> {
        if let Some((_, ids)) = self.last_owner.as_ref().filter(|(last, _)| *last == owner) {
            return Ok(*ids);
        }
        let uid = User::by_name(&owner.user)?.map_or(owner.ids.0, |user| user.uid);
        let gid = Group::by_name(&owner.group)?.map_or(owner.ids.1, |group| group.gid);
        self.last_owner = Some((owner, (uid, gid)));
        Ok((uid, gid))
    }

    fn place(&mut self, entry: &Entry, path: &[&[u8]], mut access: Access) -> io::Result<()> {
        let folder_mode = Some(0o777 & !self.umask);
        if entry.kind == Kind::Folder {
            // Closed until the end, if it is to have a mode of its own.
            self.target.folder(&path[..path.len().saturating_sub(1)], folder_mode)?;
            self.target.folder(path, access.mode.map(|_| 0o700).or(folder_mode))?;
            self.folders.push((entry.name.clone(), access));
            return Ok(());
        }
        let (leaf, parents) = path.split_last().ok_or(Errno::ISDIR)?;
        let folder = self.target.folder(parents, folder_mode)?;
        let temporary = Path::new(&self.temporary);
        self.discard_temporary(&folder);
        match &entry.kind {
            Kind::Symlink(link) => {
                fs::symlinkat(as_path(link), &folder, temporary)?;
                let (uid, gid) = access.owner().unzip();
                tolerate(fs::chownat(&folder, temporary, uid, gid, AtFlags::SYMLINK_NOFOLLOW))?;
            }
            Kind::HardLink(original) => {
                let original = steps(original).map_err(|error| io::Error::other(error.message))?;
                let (leaf, parents) = original.split_last().ok_or(Errno::ISDIR)?;
                let origin = self.target.folder(parents, None)?;
                fs::linkat(origin, as_path(leaf), &folder, temporary, AtFlags::empty())?;
            }
            Kind::File => {
                let old = fs::statat(&folder, as_path(leaf), AtFlags::SYMLINK_NOFOLLOW).ok();
                let old = old.filter(|old| FileType::from_raw_mode(old.st_mode).is_file());
                access.ids = access.ids.or(old.map(|old| (old.st_uid, old.st_gid)));
                access.mode = access.mode.or(old.map(|old| old.st_mode & 0o777));
                let mode = if access.mode.is_some() { 0o600 } else { 0o666 & !self.umask };
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = fs::openat(&folder, temporary, flags, Mode::from_raw_mode(mode))?.into();
                let (name, leaf, replaces_file) =
                    (entry.name.clone(), leaf.to_vec(), old.is_some());
                self.open = Some(OpenFile { file, folder, name, leaf, access, replaces_file });
                return Ok(());
            }
            _ => return Err(io::Error::other("it takes the tar program")),
        }
        self.put_in_place(&folder, leaf)
    }

    fn put_in_place(&self, folder: &OwnedFd, leaf: &[u8]) -> io::Result<()> {
        let renamed = fs::renameat(folder, Path::new(&self.temporary), folder, as_path(leaf));
        // A rename between two links to one file leaves both.
        self.discard_temporary(folder);
        Ok(renamed?)
    }

    fn discard_temporary(&self, folder: &OwnedFd) {
        let _ = fs::unlinkat(folder, Path::new(&self.temporary), AtFlags::empty());
    }
}

impl Sink for Unpacker<'_> {
    fn begin(&mut self, mut entry: Entry) -> Result<bool> {
        let name = shown(&entry.name);
        if self.excludes.contains(&name) {
            return Ok(false);
        }
        self.names.push(name);
        let access = Access {
            ids: entry.owner.take().map(|owner| self.ids(owner)).transpose()?,
            mode: entry.mode.filter(|_| self.keep_modes),
            modified: entry.modified,
        };
        self.place(&entry, &steps(&entry.name)?, access).with_context(|| attempt(&entry.name))?;
        Ok(self.open.is_some())
    }

    fn write(&mut self, chunk: &[u8]) -> Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        open.file.write_all(chunk).with_context(|| attempt(&open.name))
    }

    fn end(&mut self) -> Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        let finish = || {
            open.access.apply(&open.file)?;
            if open.replaces_file {
                open.file.sync_all()?;
            }
            self.put_in_place(&open.folder, &open.leaf)
        };
        finish().with_context(|| attempt(&open.name))?;
        self.open = None;
        Ok(())
    }
}
