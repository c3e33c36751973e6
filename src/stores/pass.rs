//! One pass of the collector over one store: what it may remove, and the tally of what it did.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pinch_sdk::fs::{TEMPORARY_PREFIX, if_found};
use pinch_sdk::{Map, map};

use super::age::Now;
use super::pins::InUse;
use crate::config::Config;

/// A temporary file may be a download to resume, or a script that runs in the background.
pub const TEMPORARY_AGE: Duration = Duration::from_secs(86_400);

pub struct Pass<'a> {
    pub config: &'a Config,
    pub in_use: &'a InUse,
    pub now: Now,
    /// From `saltutil.clear_cache` and its kin, in place of the store's own.
    pub max_age: Option<Duration>,
    /// The least that a file counts as against a limit.
    pub least_size: u64,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub removed_files: u64,
    pub removed_bytes: u64,
    pub kept_bytes: u64,
    /// The first, since the rest will have the same cause.
    pub error: Option<String>,
}

impl Tally {
    pub fn removed(&mut self, bytes: u64) {
        self.removed_files += 1;
        self.removed_bytes += bytes;
    }

    pub fn failed(&mut self, path: &Path, error: &std::io::Error) {
        self.error.get_or_insert_with(|| format!("{}: {error}", path.display()));
    }

    pub fn report(&self) -> Map {
        let mut report = map! {
            "removed_files" => self.removed_files,
            "removed_bytes" => self.removed_bytes,
            "kept_bytes" => self.kept_bytes,
        };
        report.extend(self.error.as_ref().map(|error| ("error", error)));
        report
    }
}

pub fn is_temporary(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()))
}

/// Reading counts as use, where the file system notes it.
fn last_use(file: &Metadata) -> (i64, i64) {
    (file.atime(), file.atime_nsec()).max((file.mtime(), file.mtime_nsec()))
}

impl Pass<'_> {
    pub fn cachedir(&self) -> PathBuf {
        self.config.get("cachedir")
    }

    pub fn age(&self, file: &Metadata) -> Duration {
        self.now.age_of(file.modified().unwrap_or_else(|_| SystemTime::now()))
    }

    fn size(&self, file: &Metadata) -> u64 {
        file.len().max(self.least_size)
    }

    /// Removes the files below `folders` that are too old, then the least recently used until the
    /// rest fit in `max_bytes`.
    pub fn bound(&mut self, folders: &[PathBuf], max_age: Duration, max_bytes: u64) {
        let max_age = self.max_age.unwrap_or(max_age);
        // No paths, since a cache may hold a great many files.
        let (mut spare, mut bytes) = (Vec::new(), 0);
        self.sift(folders, &mut |pass, path, file| {
            let is_free = !pass.in_use.has(path);
            let limit = if is_temporary(path) { max_age.min(TEMPORARY_AGE) } else { max_age };
            let goes = is_free && pass.age(file) >= limit;
            if !goes {
                bytes += pass.size(file);
                spare.extend(is_free.then(|| (last_use(file), pass.size(file))));
            }
            goes
        });
        spare.sort_unstable();
        let mut excess = bytes.saturating_sub(max_bytes);
        let doomed = spare.into_iter().take_while(|(_, size)| {
            let needed = excess > 0;
            excess = excess.saturating_sub(*size);
            needed
        });
        let doomed: Vec<_> = doomed.collect();
        if !doomed.is_empty() {
            let mut gone = vec![false; doomed.len()];
            self.sift(folders, &mut |pass, path, file| {
                // Files may be alike in both, and only so many of them must go.
                let key = (last_use(file), pass.size(file));
                let alike = doomed.partition_point(|other| *other < key)
                    ..doomed.partition_point(|other| *other <= key);
                let place = alike.into_iter().find(|place| !gone[*place] && !pass.in_use.has(path));
                place.inspect(|place| (gone[*place], bytes) = (true, bytes - key.1)).is_some()
            });
        }
        self.tally.kept_bytes += bytes;
    }

    /// Removes each file below `folders` that `goes`, and the folders that this empties.
    pub fn sift(
        &mut self,
        folders: &[PathBuf],
        goes: &mut dyn FnMut(&Self, &Path, &Metadata) -> bool,
    ) {
        for folder in folders {
            self.sift_folder(folder, goes);
        }
    }

    /// Returns whether anything went. Links are files, and are never followed.
    fn sift_folder(
        &mut self,
        folder: &Path,
        goes: &mut dyn FnMut(&Self, &Path, &Metadata) -> bool,
    ) -> bool {
        let mut changed = false;
        for (path, file) in self.list(folder) {
            if file.is_dir() {
                changed |= self.sift_folder(&path, goes)
                    && !self.in_use.has_within(&path)
                    && fs::remove_dir(&path).is_ok();
            } else if goes(self, &path, &file) {
                changed |= self.remove(&path, &file);
            }
        }
        changed
    }

    /// What is in a folder, if there is one.
    pub fn list(&mut self, folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
        let listing =
            if_found(fs::read_dir(folder)).inspect_err(|error| self.tally.failed(folder, error));
        let entries = listing.into_iter().flatten().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
    }

    /// Removes a file, or a folder with all that it holds. Returns whether that worked.
    pub fn remove(&mut self, path: &Path, file: &Metadata) -> bool {
        let removed = if file.is_dir() {
            self.sift_folder(path, &mut |_, _, _| true);
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path).inspect(|()| self.tally.removed(file.len()))
        };
        if_found(removed).inspect_err(|error| self.tally.failed(path, error)).is_ok()
    }
}
