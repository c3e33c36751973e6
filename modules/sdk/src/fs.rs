//! File writes that a power cut leaves wholly old or wholly new.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::{Context, Result};

/// Starts the name of every temporary file, so that strays can be told from users' files.
pub const TEMPORARY_PREFIX: &str = ".pinch-tmp-";

/// A file being written beside its destination, readable by its owner alone until it is put in
/// place. Dropping it leaves the destination untouched.
pub struct StagedFile {
    file: File,
    temporary: PathBuf,
    destination: PathBuf,
}

impl StagedFile {
    pub fn new(destination: &Path) -> io::Result<Self> {
        let random = RandomState::new().hash_one(std::process::id());
        let temporary = folder_of(destination).join(format!("{TEMPORARY_PREFIX}{random:016x}"));
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temporary)?;
        Ok(Self { file, temporary, destination: destination.to_owned() })
    }

    /// The open file, to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Where the content is until it is put in place.
    pub fn path(&self) -> &Path {
        &self.temporary
    }

    /// Sets owner and mode where they differ, since FAT refuses any change to them.
    pub fn set_access(&self, owner: Option<(u32, u32)>, mode: u32) -> io::Result<()> {
        let current = self.file.metadata()?;
        if let Some((uid, gid)) = owner.filter(|owner| *owner != (current.uid(), current.gid())) {
            fchown(&self.file, Some(uid), Some(gid))?;
        }
        // After the owner, whose change clears the set-id bits.
        if current.mode() & 0o7777 != mode {
            self.file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }

    /// Syncs the content and renames it over the destination.
    pub fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.temporary, &self.destination)?;
        // FAT keeps a file's place and size in its name's entry, and writes them only now.
        self.file.sync_all()?;
        File::open(folder_of(&self.destination))?.sync_all()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        // Fails harmlessly after a commit.
        let _ = fs::remove_file(&self.temporary);
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where links lead, even if nothing is there yet. A loop of them is an error of `canonicalize`.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    match (if_found(path.canonicalize())?, path.read_link()) {
        (Some(real), _) => Ok(real),
        (None, Ok(link)) => destination(&path.with_file_name(link)),
        (None, Err(_)) => Ok(path.to_owned()),
    }
}

/// Replaces a file's content atomically, through a symbolic link if `path` is one. An existing
/// file keeps its owner and mode; a new one gets `new_mode`.
pub fn replace(path: &Path, content: &[u8], new_mode: u32) -> Result<()> {
    let write = || {
        let destination = destination(path)?;
        let old = if_found(fs::metadata(&destination))?;
        let staged = StagedFile::new(&destination)?;
        staged.file().write_all(content)?;
        let owner = old.as_ref().map(|old| (old.uid(), old.gid()));
        staged.set_access(owner, old.as_ref().map_or(new_mode, Metadata::mode) & 0o7777)?;
        staged.commit()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The text of a file, or `None` if there is no such file.
pub fn read_if_exists(path: &Path) -> Result<Option<String>> {
    if_found(fs::read_to_string(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// Makes "no such file" a `None`, and leaves other errors alone.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Waits for an exclusive lock on a file or folder, which lasts until the result is dropped or
/// the process dies. Lock the folder of a file that gets replaced.
pub fn lock(path: &Path) -> Result<File> {
    let locked = File::open(path).and_then(|file| file.lock().map(|()| file));
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// Finds an executable on `PATH`, then in the standard folders, which cron's `PATH` lacks.
pub fn which(program: &str) -> Option<PathBuf> {
    const STANDARD: &str = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin";
    let executable = |path: &PathBuf| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(executable);
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(std::env::split_paths(STANDARD));
    folders
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(program))
        .find(executable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_keeps_the_mode_and_the_link() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        replace(&file, b"old", 0o640).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        replace(&link, b"new", 0o666).unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o640);
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn an_abandoned_write_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let staged = StagedFile::new(&folder.path().join("file")).unwrap();
        staged.file().write_all(b"half").unwrap();
        drop(staged);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_link_to_a_missing_file_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for (link, to) in [("first", "second"), ("second", "file"), ("loop", "loop")] {
            std::os::unix::fs::symlink(to, path(link)).unwrap();
        }
        assert_eq!(destination(&path("first")).unwrap(), path("file"));
        assert!(destination(&path("loop")).is_err());
    }
}
