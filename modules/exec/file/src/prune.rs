//! Removes empty folders.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::clock;
use pinch_sdk::prelude::*;

use crate::times::DAY;
use crate::tree;

#[derive(Default)]
pub struct Pruned {
    pub deleted: Vec<PathBuf>,
    /// Each a path and its cause.
    pub errors: Vec<Value>,
}

impl Pruned {
    pub fn run(sys: &Modify, root: &Path, recurse: bool, older_than: Option<u32>) -> Result<Self> {
        let deadline = older_than.filter(|days| *days > 0);
        let deadline = deadline.map(|days| clock::now().as_secs() as i64 - i64::from(days) * DAY);
        let below = if recurse { tree::walk(sys, root, None)? } else { Vec::new() };
        let below = below.into_iter().rev().filter(|entry| entry.is_dir);
        let mut pruned = Self::default();
        for folder in below.map(|entry| entry.path).chain([root.to_owned()]) {
            let modified = folder.metadata().map_or(0, |found| found.mtime());
            if deadline.is_some_and(|deadline| modified >= deadline) {
                continue;
            }
            match fs::remove_dir(&folder) {
                Ok(()) => pruned.deleted.push(folder),
                Err(error) => {
                    let (number, text) = (error.raw_os_error().unwrap_or(0), error.to_string());
                    let words = text.split(" (").next().unwrap_or_default();
                    let cause = format!("[Errno {number}] {words}: '{}'", folder.display());
                    pruned.errors.push(list![folder, cause].into());
                }
            }
        }
        Ok(pruned)
    }

    /// A folder that is too young is a failure only where it alone was meant.
    pub fn succeeded(&self, recurse: bool) -> bool {
        self.errors.is_empty() && (recurse || !self.deleted.is_empty())
    }

    pub fn into_map(self) -> Map {
        map! { "deleted" => self.deleted, "errors" => self.errors }
    }
}
