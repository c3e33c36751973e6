//! The outbox on disk: a numbered file for each report, oldest first. Everything here blocks.
//!
//! A file is `HEADER`, the SHA-256 of the report, and the report in MessagePack. The folder's lock
//! is held for each change, since `pinch call` and a stopping agent add to it too.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{TEMPORARY_PREFIX, if_found, lock, replace};
use pinch_sdk::{Context, Result};
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::masters::numbered;

const NAME: &str = "outbox";
const HEADER: &[u8] = b"pinch outbox 1\n";
/// Each takes a block of the disk, however small it is.
const MAX_ENTRIES: usize = 10_000;
/// Holds, as a decimal number, how many reports were dropped since the master was last told.
const DROPPED: &str = "dropped";
/// How many files share one sync of the journal of the file system.
const BATCH: usize = 64;

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    max_bytes: u64,
}

impl Folder {
    /// For the master at `place` in the list.
    pub fn new(config: &Config, place: usize) -> Self {
        let path = config.get::<PathBuf>("cachedir").join("pinch").join(numbered(NAME, place));
        Self { path, max_bytes: config.get("outbox_max_bytes") }
    }

    /// Those that exist, each with its place.
    pub fn all(config: &Config) -> impl Iterator<Item = (usize, Self)> {
        let listing = fs::read_dir(config.get::<PathBuf>("cachedir").join("pinch"));
        let place = |entry: fs::DirEntry| match entry.file_name().to_str()?.strip_prefix(NAME)? {
            "" => Some(0),
            suffix => suffix.strip_prefix('.')?.parse::<usize>().ok()?.checked_sub(1),
        };
        let places = listing.into_iter().flatten().flatten().filter_map(place);
        places.map(|place| (place, Self::new(config, place)))
    }

    /// Takes over another folder's reports.
    pub fn absorb(&self, other: &Self) -> Result<()> {
        for (number, _) in other.list()? {
            if let Some(packed) = other.read(number) {
                self.add(&[&packed], drop)?;
                other.remove(number)?;
            }
        }
        self.count_dropped(other.dropped())?;
        fs::remove_dir_all(&other.path).with_context(|| other.failed())
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Where entries go that are damaged, or that the master will not take.
    pub fn aside(&self) -> PathBuf {
        self.path.join("aside")
    }

    pub fn could_hold(&self, packed: &[u8]) -> bool {
        (HEADER.len() + Sha256::output_size() + packed.len()) as u64 <= self.max_bytes
    }

    fn entry(&self, number: u64) -> PathBuf {
        self.path.join(format!("{number:020}"))
    }

    fn failed(&self) -> String {
        format!("cannot use the outbox in {}", self.path.display())
    }

    fn lock(&self) -> Result<File> {
        let make = || {
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)
        };
        make().with_context(|| self.failed())?;
        lock(&self.path)
    }

    /// The number and size of each entry, oldest first.
    pub fn list(&self) -> Result<Vec<(u64, u64)>> {
        let listing = if_found(fs::read_dir(&self.path)).with_context(|| self.failed())?;
        let describe = |entry: fs::DirEntry| {
            Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.len()))
        };
        let mut entries: Vec<_> =
            listing.into_iter().flatten().flatten().filter_map(describe).collect();
        entries.sort_unstable();
        Ok(entries)
    }

    /// Adds reports in order, calling `stored` with the number of each once it is safe.
    pub fn add(&self, reports: &[&[u8]], mut stored: impl FnMut(u64)) -> Result<()> {
        let folder = self.lock()?;
        let mut next = self.list()?.last().map_or(1, |(last, _)| last + 1);
        let temporary = |place| self.path.join(format!("{TEMPORARY_PREFIX}{place}"));
        let mut write = |batch: &[&[u8]]| {
            let create = |(place, packed): (usize, &&[u8])| {
                let mut file = File::create(temporary(place))?;
                file.write_all(&[HEADER, &Sha256::digest(packed)].concat())?;
                file.write_all(packed).map(|()| file)
            };
            let files =
                batch.iter().enumerate().map(create).collect::<std::io::Result<Vec<_>>>()?;
            files.iter().try_for_each(File::sync_all)?;
            for place in 0..batch.len() {
                fs::rename(temporary(place), self.entry(next))?;
                stored(next);
                next += 1;
            }
            folder.sync_all()
        };
        let written = reports.chunks(BATCH).try_for_each(&mut write);
        if written.is_err() {
            (0..BATCH).for_each(|place| drop(fs::remove_file(temporary(place))));
        }
        written.with_context(|| self.failed())?;
        self.drop_oldest().map(drop)
    }

    /// Brings the outbox within its bounds, and returns the sizes of the entries that went.
    pub fn trim(&self) -> Result<Vec<u64>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let _lock = self.lock()?;
        self.drop_oldest()
    }

    fn drop_oldest(&self) -> Result<Vec<u64>> {
        let (entries, mut bytes) = (self.list()?, 0);
        let fitting = entries.iter().rev().take(MAX_ENTRIES).take_while(|(_, size)| {
            bytes += size;
            bytes <= self.max_bytes
        });
        let oldest = &entries[..entries.len() - fitting.count()];
        for (number, _) in oldest {
            fs::remove_file(self.entry(*number)).with_context(|| self.failed())?;
        }
        self.recount(oldest.len() as i64)?;
        Ok(oldest.iter().map(|(_, size)| *size).collect())
    }

    /// `None` if the entry is gone, or is damaged and has been set aside.
    pub fn read(&self, number: u64) -> Option<Vec<u8>> {
        let path = self.entry(number);
        let outcome = if_found(fs::read(&path)).transpose()?.map_err(|error| error.to_string());
        match outcome.and_then(|content| unwrap(content).ok_or("it is damaged".into())) {
            Ok(packed) => return Some(packed),
            Err(cause) => self.set_aside(number, &cause),
        }
        None
    }

    pub fn set_aside(&self, number: u64, cause: &str) {
        let (path, aside) = (self.entry(number), self.aside());
        let name = format!("{}-{number}", pinch_sdk::clock::new_jid());
        let moved = self.lock().and_then(|_lock| {
            let moved =
                fs::create_dir_all(&aside).and_then(|()| fs::rename(&path, aside.join(name)));
            moved.with_context(|| self.failed()).and_then(|()| self.recount(1))
        });
        match moved {
            Ok(()) => log::error!("{} was moved to {}: {cause}", path.display(), aside.display()),
            Err(error) => log::error!("{} was passed over: {cause}; {error}", path.display()),
        }
    }

    /// Removes an entry that the master has.
    pub fn remove(&self, number: u64) -> Result<()> {
        let _lock = self.lock()?;
        match if_found(fs::remove_file(self.entry(number))).with_context(|| self.failed())? {
            Some(()) => Ok(()),
            // It was dropped while it was on its way.
            None => self.recount(-1),
        }
    }

    pub fn dropped(&self) -> i64 {
        read_count(&self.path.join(DROPPED))
    }

    pub fn count_dropped(&self, change: i64) -> Result<()> {
        self.lock().and_then(|_lock| self.recount(change))
    }

    fn recount(&self, change: i64) -> Result<()> {
        let path = self.path.join(DROPPED);
        match self.dropped().saturating_add(change) {
            _ if change == 0 => Ok(()),
            ..=0 => if_found(fs::remove_file(&path)).map(drop).with_context(|| self.failed()),
            count => {
                if count == change {
                    log::warn!("The outbox is dropping reports; the master will be told how many");
                }
                replace(&path, format!("{count}\n").as_bytes(), 0o600)
            }
        }
    }
}

fn read_count(path: &Path) -> i64 {
    fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
}

fn unwrap(mut content: Vec<u8>) -> Option<Vec<u8>> {
    let (digest, packed) = content.strip_prefix(HEADER)?.split_at_checked(Sha256::output_size())?;
    let start = (digest == &Sha256::digest(packed)[..]).then_some(content.len() - packed.len())?;
    content.drain(..start);
    Some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(max_bytes: u64) -> (Folder, impl Drop) {
        let root = tempfile::tempdir().unwrap();
        (Folder { path: root.path().join("pinch/outbox"), max_bytes }, root)
    }

    fn contents(folder: &Folder) -> Vec<Vec<u8>> {
        folder.list().unwrap().into_iter().filter_map(|(number, _)| folder.read(number)).collect()
    }

    #[test]
    fn past_the_cap_the_oldest_go_and_are_counted() {
        let (folder, _root) = folder(100);
        folder.add(&[b"a", b"b", b"c"], drop).unwrap();
        folder.add(&[b"d"], |number| assert_eq!(number, 4)).unwrap();
        assert_eq!((contents(&folder), folder.dropped()), (vec![b"c".into(), b"d".into()], 2));
        folder.remove(2).unwrap();
        assert_eq!(folder.dropped(), 1, "one of them had reached the master after all");
    }

    #[test]
    fn a_damaged_entry_is_set_aside() {
        let (folder, _root) = folder(1000);
        folder.add(&[b"one", b"two", b"three"], drop).unwrap();
        fs::write(folder.entry(1), b"").unwrap();
        let mut flipped = fs::read(folder.entry(2)).unwrap();
        *flipped.last_mut().unwrap() ^= 1;
        fs::write(folder.entry(2), flipped).unwrap();
        assert_eq!((contents(&folder), folder.dropped()), (vec![b"three".into()], 2));
        assert_eq!(fs::read_dir(folder.aside()).unwrap().count(), 2);
    }
}
