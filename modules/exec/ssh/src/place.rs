//! A file in folders that a user controls, which root must read and write without being misled.
//!
//! The path is walked one open folder at a time, so that nothing can be swapped between a check
//! and its use. A link that a user controls is followed only to what that user owns anyway.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{StagedFile, if_found};
use pinch_sdk::prelude::*;
use pinch_sdk::users::User;
use pinch_textfile::take_over;
use rustix::fs::OFlags;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;
const MAX_FILE_BYTES: u64 = 4 << 20;

/// An open entry of any kind, a link included. Opening it neither follows nor blocks.
struct Handle {
    file: File,
    metadata: Metadata,
}

impl Handle {
    fn open(path: &Path) -> io::Result<Self> {
        let flags = (OFlags::PATH | OFlags::NOFOLLOW).bits() as i32;
        let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
        Ok(Self { metadata: file.metadata()?, file })
    }

    /// A path that leads to this very entry, whatever has been renamed since.
    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }
}

pub struct Place {
    /// As it was asked for.
    path: PathBuf,
    /// The deepest folder on the way that exists.
    folder: Handle,
    /// The folders to make below it, outermost first.
    missing: Vec<OsString>,
    name: OsString,
    existing: Option<Handle>,
}

impl Place {
    pub fn find(path: &Path) -> Result<Self> {
        Self::walk(path).with_context(|| format!("cannot use {}", path.display()))
    }

    fn walk(path: &Path) -> io::Result<Self> {
        let refuse = |why: &str| Err(io::Error::other(why));
        let mut folder = Handle::open("/".as_ref())?;
        // Without `/proc`, every file would seem to be missing.
        if !folder.path().exists() {
            return refuse("/proc is not mounted");
        }
        let mut steps: Vec<_> = path.iter().rev().map(OsStr::to_owned).collect();
        let mut link_owners = Vec::new();
        let existing = loop {
            let Some(step) = steps.last() else { return refuse("it is a folder") };
            // A step of `/` replaces the path that it is joined to.
            let Some(entry) = if_found(Handle::open(&folder.path().join(step)))? else {
                break None;
            };
            if entry.metadata.is_symlink() {
                // Root's link in a user's folder is theirs too, since they can rename it.
                link_owners.extend([entry.metadata.uid(), folder.metadata.uid()]);
                if link_owners.len() > 2 * MAX_LINKS {
                    return refuse("too many levels of symbolic links");
                }
                let target = rustix::fs::readlinkat(&entry.file, c"", Vec::new())?;
                let target = PathBuf::from(OsString::from_vec(target.into_bytes()));
                steps.pop();
                steps.extend(target.iter().rev().map(OsStr::to_owned));
            } else if entry.metadata.is_dir() {
                steps.pop();
                folder = entry;
            } else if entry.metadata.is_file() && steps.len() == 1 {
                break Some(entry);
            } else {
                return refuse("it is not a regular file in a folder");
            }
        };
        let agent = rustix::process::geteuid().as_raw();
        for owner in link_owners.into_iter().filter(|owner| ![0, agent].contains(owner)) {
            if existing.iter().chain([&folder]).any(|end| end.metadata.uid() != owner) {
                return refuse(&format!(
                    "a symbolic link that uid {owner} controls leads to what another user owns"
                ));
            }
        }
        if steps.iter().any(|step| step == "..") {
            return refuse("it leads through a folder that does not exist");
        }
        let name = steps.remove(0);
        steps.reverse();
        Ok(Self { path: path.into(), folder, missing: steps, name, existing })
    }

    pub fn exists(&self) -> bool {
        self.existing.is_some()
    }

    /// A missing file is empty.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(existing) = &self.existing {
            File::open(existing.path())
                .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read {}", self.path.display()))?;
        }
        if bytes.len() as u64 > MAX_FILE_BYTES {
            bail!("{} is larger than {} MiB", self.path.display(), MAX_FILE_BYTES >> 20);
        }
        Ok(bytes)
    }

    /// Replaces the file, which keeps its owner, mode and attributes. A new one is private to
    /// `user`, or without a user is there for all to read.
    pub fn write(&mut self, sys: &Modify, content: &[u8], user: Option<&User>) -> Result<()> {
        self.write_beside(sys, "", content, user)
    }

    /// As [`Place::write`], to the file's name with an ending added.
    pub fn write_beside(
        &mut self,
        sys: &Modify,
        ending: &str,
        content: &[u8],
        user: Option<&User>,
    ) -> Result<()> {
        let mut write = || {
            self.make_folders(user)?;
            let mut name = self.name.clone();
            name.push(ending);
            sys.will_stage(&self.folder.path().read_link()?.join(&name));
            let staged = StagedFile::new(&self.folder.path().join(name))?;
            staged.file().write_all(content)?;
            match (&self.existing, user) {
                (Some(old), _) if ending.is_empty() => {
                    return take_over(staged, &old.path(), old.metadata.mode() & 0o777, content);
                }
                (Some(Handle { metadata: old, .. }), _) => {
                    staged.set_access(Some((old.uid(), old.gid())), old.mode() & 0o777)
                }
                (None, Some(user)) => staged.set_access(Some((user.uid, user.gid)), 0o600),
                (None, None) => staged.set_access(None, 0o644),
            }?;
            staged.commit()
        };
        write().with_context(|| format!("cannot write {}{ending}", self.path.display()))
    }

    /// The file's own folder goes to the user, unless it may hold other users' files too.
    fn make_folders(&mut self, user: Option<&User>) -> io::Result<()> {
        let parent = self.path.parent().unwrap_or(&self.path);
        let owner = user.filter(|user| {
            parent.starts_with(&user.home) || parent.iter().any(|step| *step == *user.name)
        });
        while !self.missing.is_empty() {
            let path = self.folder.path().join(self.missing.remove(0));
            DirBuilder::new().mode(0o700).create(&path)?;
            let flags = (OFlags::DIRECTORY | OFlags::NOFOLLOW).bits() as i32;
            let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
            match owner.filter(|_| self.missing.is_empty()) {
                Some(user) => fchown(&file, Some(user.uid), Some(user.gid))?,
                None => file.set_permissions(PermissionsExt::from_mode(0o755))?,
            }
            self.folder = Handle { metadata: file.metadata()?, file };
        }
        Ok(())
    }
}
