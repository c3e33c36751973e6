//! A private folder in the cache, which one job has at a time.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use pinch_sdk::prelude::*;

/// Serves as a lock that no other user can hold, and as a place for copies that a program works
/// on. It is emptied when it is dropped.
pub struct Workroom {
    folder: PathBuf,
    _lock: File,
}

impl Workroom {
    /// Waits until no other job, or `pinch call`, is in the room of this name.
    pub fn enter(sys: &Inspect, name: &str) -> Result<Self> {
        let rooms = sys.option::<PathBuf>("cachedir")?.join("pinch/editing");
        let folder = rooms.join(name);
        fs::create_dir_all(rooms)
            .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&folder))
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { _lock: pinch_sdk::fs::lock(&folder)?, folder })
    }

    /// For the lock alone. A full cache disk is no reason to refuse a write elsewhere.
    pub fn wait_for_turn(sys: &Inspect, name: &str) -> Option<Self> {
        Self::enter(sys, name).ok()
    }

    /// Writes a file here, and returns its path.
    pub fn put(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let path = self.folder.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Workroom {
    fn drop(&mut self) {
        // What cannot be removed now is tried again by the next visitor.
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let _ = fs::remove_file(entry.path());
        }
    }
}
