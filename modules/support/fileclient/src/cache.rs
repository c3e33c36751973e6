//! The cache on disk, laid out as Salt's is and closed to other users.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::prelude::*;

use crate::digest::{self, Checksum};
use crate::name::{self, Name};
use crate::source::Address;

const LONGEST_NAME: usize = 255;

pub fn place_of(sys: &Inspect, name: &Name) -> Result<PathBuf> {
    reserve(sys, Path::new("files").join(&name.saltenv).join(&name.path))
}

/// Whoever asks for a place is about to use it, so it is kept from the collector.
fn reserve(sys: &Inspect, inside: PathBuf) -> Result<PathBuf> {
    let place = sys.option::<PathBuf>("cachedir")?.join(inside);
    sys.keep(&place).map(|()| place)
}

pub fn place_of_download(sys: &Inspect, address: &Address, saltenv: &str) -> Result<PathBuf> {
    let host = address.host.replace(':', "");
    let mut file = address.path.to_owned();
    if !address.query.is_empty() {
        file = format!("{file}-{}", address.query);
    } else if file.is_empty() || file.ends_with('/') {
        file += "index.html";
    }
    if file.len() > LONGEST_NAME {
        file = digest::sha256(&file);
    }
    let folder = format!("{saltenv}/{host}");
    match name::normalize(&file) {
        Some(file) if !file.is_empty() && name::stays_inside(&folder) => {
            reserve(sys, Path::new("extrn_files").join(folder).join(file))
        }
        _ => bail!("{address} in saltenv '{saltenv}' has no place inside the cache"),
    }
}

pub fn copy_in(sys: &Inspect, name: &Name, source: &Path) -> Result<PathBuf> {
    let (place, checksum) = (place_of(sys, name)?, Checksum::of(sys, source, "sha256")?);
    if !checksum.fits(sys, &place)? {
        copy_to(sys, source, &place)?;
    }
    Ok(place)
}

pub fn copy_to(sys: &Inspect, source: &Path, place: &Path) -> Result<()> {
    let mut partial = Partial::open(sys, place, "")?;
    partial.clear()?;
    let copied = File::open(source).and_then(|mut file| io::copy(&mut file, &mut partial.file));
    copied.with_context(|| format!("cannot copy {} to the cache", source.display()))?;
    partial.commit()
}

/// A file on its way into the cache, held by one job at a time. Its name follows from what it
/// will be, so that a later job finds what a broken download left.
pub struct Partial {
    /// Opened for appending.
    pub file: File,
    pub path: PathBuf,
    place: PathBuf,
    /// Whether to leave it behind if it is not finished.
    pub resumable: bool,
}

impl Partial {
    /// `version` tells one content for this place from another.
    pub fn open(sys: &Inspect, place: &Path, version: &str) -> Result<Self> {
        let tag = digest::sha256(&format!("{}\0{version}", place.display()));
        let path = place.with_file_name(format!("{TEMPORARY_PREFIX}{}", &tag[..32]));
        sys.keep(&path)?;
        let writing = || format!("cannot write {}", place.display());
        make_room(&sys.option::<PathBuf>("cachedir")?, place).with_context(writing)?;
        loop {
            if let Some(file) = claim(&path).with_context(writing)? {
                return Ok(Self { file, path, place: place.to_owned(), resumable: false });
            }
            sys.sleep(Duration::from_millis(100))?;
        }
    }

    pub fn writing(&self) -> String {
        format!("cannot write {}", self.place.display())
    }

    pub fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().with_context(|| self.writing())?.len())
    }

    pub fn clear(&self) -> Result<()> {
        self.file.set_len(0).with_context(|| self.writing())
    }

    pub fn commit(self) -> Result<()> {
        let synced = self.file.sync_all();
        synced.and_then(|()| rename_over(&self.path, &self.place)).with_context(|| self.writing())
    }
}

/// Moves a file to `place`, which is somewhere below `root`.
pub fn move_to(root: &Path, source: &Path, place: &Path) -> Result<()> {
    let moved = make_room(root, place).and_then(|()| rename_over(source, place));
    moved.with_context(|| format!("cannot write {}", place.display()))
}

fn rename_over(source: &Path, place: &Path) -> io::Result<()> {
    // What was a folder on the server may have become a file.
    if place.symlink_metadata().is_ok_and(|old| old.is_dir()) {
        fs::remove_dir_all(place)?;
    }
    fs::rename(source, place)
}

impl Drop for Partial {
    fn drop(&mut self) {
        let worth_keeping = self.resumable && self.length().is_ok_and(|length| length > 0);
        if !worth_keeping && is_at(&self.file, &self.path) {
            // The cache's collector takes what cannot be removed now.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// `None` while another job holds the file, or if that job has just finished with it.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(is_at(&file, path).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.metadata()), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

/// Makes the folders above `place`, one of which may have been a file on the server before.
fn make_room(cachedir: &Path, place: &Path) -> io::Result<()> {
    let folder = place.parent().unwrap_or(cachedir);
    let mut inside = folder.ancestors().take_while(|above| *above != cachedir);
    if let Some(file) = inside.find(|above| above.is_file()) {
        fs::remove_file(file)?;
    }
    fs::create_dir_all(cachedir)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
