//! Offline copies on disk: a folder for each, with the file `highstate` and the folder `files`.
//!
//! `highstate` is `HEADER`, the SHA-256 of the rest, and in MessagePack the high data and the
//! master's answers. New files are linked before it is replaced, and old ones removed after.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{if_found, lock, replace};
use pinch_sdk::prelude::*;
use pinch_sdk::{clock, msgpack};
use sha2::{Digest, Sha256};

const HEADER: &[u8] = b"pinch offline highstate 1\n";
const RECORD: &str = "highstate";
/// The folder for a highstate without arguments, which no other displaces.
const PLAIN: &str = "plain";
const MAX_OTHERS: usize = 3;

#[derive(PartialEq)]
pub struct Copy {
    pub high: Value,
    pub answers: Map,
}

/// The place of one copy.
pub struct Shelf {
    root: PathBuf,
    folder: PathBuf,
}

impl Shelf {
    pub fn new(sys: &Inspect, variant: Map) -> Result<Self> {
        let root = sys.option::<PathBuf>("cachedir")?.join("pinch/offline");
        let digest = Sha256::digest(msgpack::encode(&variant));
        let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { folder: root.join(if variant.is_empty() { PLAIN } else { &name }), root })
    }

    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// With the time at which it was written, in words.
    pub fn read(&self) -> Result<Option<(Copy, String)>> {
        let path = self.folder.join(RECORD);
        let reading = || format!("The offline copy {} cannot be used", path.display());
        let Some(content) = if_found(fs::read(&path)).with_context(reading)? else {
            return Ok(None);
        };
        let parts = content.strip_prefix(HEADER).and_then(|rest| rest.split_at_checked(32));
        let whole = parts.filter(|(digest, packed)| **digest == Sha256::digest(packed)[..]);
        let (_, packed) =
            whole.ok_or("it is damaged, or of a later version").with_context(reading)?;
        let (high, answers) = msgpack::decode(packed).with_context(reading)?;
        let written = path.metadata().with_context(reading)?.mtime();
        Ok(Some((Copy { high, answers }, clock::utc_time("%Y-%m-%d %H:%M UTC", written))))
    }

    /// `files` are paths in the cache, by hash. Nothing is written that is there already.
    pub fn keep(&self, sys: &Inspect, copy: &Copy, files: &Map) -> Result<()> {
        let writing = || format!("cannot write {}", self.folder.display());
        fs::create_dir_all(self.root.parent().unwrap_or(&self.root)).with_context(writing)?;
        DirBuilder::new().recursive(true).mode(0o700).create(self.files()).with_context(writing)?;
        let _lock = lock(&self.root)?;
        self.link(files).with_context(writing)?;
        if !self.read().is_ok_and(|old| old.is_some_and(|(old, _)| old == *copy)) {
            let (path, packed) =
                (self.folder.join(RECORD), msgpack::encode(&(&copy.high, &copy.answers)));
            sys.will_stage(&path);
            replace(&path, &[HEADER, &Sha256::digest(&packed), &packed].concat(), 0o600)?;
        }
        self.tidy(files).with_context(writing)
    }

    /// The cache replaces a file and never changes one, so a link holds its content.
    fn link(&self, files: &Map) -> std::io::Result<()> {
        let inode = |path: &Path| path.metadata().ok().map(|file| file.ino());
        for (hash, cached) in files {
            let (cached, kept) =
                (PathBuf::from(cached.to_string()), self.files().join(hash.to_string()));
            // The cached one has just been checked, and the kept one may have been damaged.
            if inode(&kept) != inode(&cached) {
                let temporary = kept.with_extension("new");
                if_found(fs::remove_file(&temporary))?;
                fs::hard_link(&cached, &temporary)?;
                fs::rename(temporary, kept)?;
            }
        }
        File::open(self.files())?.sync_all()
    }

    fn tidy(&self, files: &Map) -> std::io::Result<()> {
        for entry in fs::read_dir(self.files())?.flatten() {
            if !files.contains_key(&*entry.file_name().to_string_lossy()) {
                fs::remove_file(entry.path())?;
            }
        }
        let others = fs::read_dir(&self.root)?.flatten().map(|entry| entry.path());
        let mut others: Vec<_> = others.filter(|other| !other.ends_with(PLAIN)).collect();
        let written = |other: &Path| other.join(RECORD).metadata().ok().map(|file| file.mtime());
        others.sort_by_cached_key(|other| (*other == self.folder, written(other)));
        others.iter().rev().skip(MAX_OTHERS).try_for_each(|other| remove(other))
    }

    pub fn discard(&self, sys: &Inspect) {
        if let Err(error) = remove(&self.folder) {
            sys.warn(format!(
                "An outdated offline copy stays in {}: {error}",
                self.folder.display()
            ));
        }
    }
}

/// The record goes first, so that a power cut leaves none without its files.
fn remove(folder: &Path) -> std::io::Result<()> {
    if_found(fs::remove_file(folder.join(RECORD)))?;
    if_found(fs::remove_dir_all(folder)).map(drop)
}
