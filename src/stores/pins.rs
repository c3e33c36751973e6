//! The paths that jobs are using, in this process and in others, which the collector leaves alone.
//!
//! A job lists them, each ended by a NUL, in a file that it keeps locked. It shares the lock of
//! the folder to add one, and the collector holds that lock alone for the whole of a pass.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::control;

fn open_folder(config: &Config) -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(config.get::<PathBuf>("sock_dir"))?;
    let path = control::folder(config).join("pins");
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    File::open(&path).map(|folder| (path, folder))
}

/// One job's pins, which last until this is dropped.
#[derive(Default)]
pub struct Pins {
    list: Option<List>,
    /// Hashed, since a run may use thousands.
    known: HashSet<u64>,
    hasher: RandomState,
}

struct List {
    folder: File,
    file: File,
    path: PathBuf,
}

impl Pins {
    /// Whether this job has pinned the path.
    pub fn has(&self, path: &Path) -> bool {
        self.known.contains(&self.hasher.hash_one(path))
    }

    pub fn add(&mut self, config: &Config, path: &Path) {
        // A user who may not write to `sock_dir` may not collect there either.
        if self.known.insert(self.hasher.hash_one(path))
            && let Err(error) = self.write(config, path)
        {
            log::debug!("{} is not kept from the collector: {error}", path.display());
        }
    }

    fn write(&mut self, config: &Config, pinned: &Path) -> io::Result<()> {
        let list = match &mut self.list {
            Some(list) => list,
            None => {
                let (path, folder) = open_folder(config)?;
                let path = path.join(format!("{:016x}", self.hasher.hash_one(std::process::id())));
                folder.lock_shared()?;
                let file = File::create_new(&path)?;
                file.lock()?;
                self.list.insert(List { folder, file, path })
            }
        };
        list.folder.lock_shared()?;
        let written = list.file.write_all(&[pinned.as_os_str().as_bytes(), b"\0"].concat());
        list.folder.unlock().and(written)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        // The next pass takes one that stays.
        let _ = fs::remove_file(&self.path);
    }
}

/// Every job's pins. No more are made while this lives.
pub struct InUse {
    paths: BTreeSet<PathBuf>,
    _lock: File,
}

impl InUse {
    pub fn freeze(config: &Config) -> io::Result<Self> {
        let (path, folder) = open_folder(config)?;
        folder.lock()?;
        let mut paths = BTreeSet::new();
        for entry in fs::read_dir(path)? {
            let (path, mut content) = (entry?.path(), Vec::new());
            let Some(mut list) = pinch_sdk::fs::if_found(File::open(&path))? else { continue };
            if list.try_lock().is_ok() {
                pinch_sdk::fs::if_found(fs::remove_file(path))?;
            } else {
                list.read_to_end(&mut content)?;
                paths.extend(split_paths(&content));
            }
        }
        Ok(Self { paths, _lock: folder })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    /// Whether a job is using the folder, or is about to use something in it.
    pub fn has_within(&self, folder: &Path) -> bool {
        let mut from_there =
            self.paths.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from_there.next().is_some_and(|path| path.starts_with(folder))
    }
}

/// The paths that a NUL ends: one that was being written at a crash has none.
pub fn split_paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    let whole = list.split_inclusive(|byte| *byte == 0).filter_map(|path| path.strip_suffix(b"\0"));
    whole.map(|path| OsStr::from_bytes(path).into())
}
