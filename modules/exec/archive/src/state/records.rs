//! What one run of the state leaves for the next.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::read_if_exists;
use pinch_sdk::prelude::*;
use pinch_tooling::{children, remove};

use crate::source::{Source, fingerprint};
use crate::target::Target;

/// The number is the version of the format.
const CHECKSUMS: &str = "pinch/extracted-1";

pub struct Records {
    target: PathBuf,
    /// Exists while an extraction is under way. It is in the target, so that no power cut can keep
    /// the files and lose the mark.
    mark: PathBuf,
    checksum_file: PathBuf,
}

impl Records {
    pub fn new(sys: &Inspect, target: &str, source: &Source) -> Result<Self> {
        let key = fingerprint(&format!("{target}\0{}", source.path));
        let checksum_file = sys.option::<PathBuf>("cachedir")?.join(CHECKSUMS).join(&key);
        let mark = Path::new(target).join(format!(".pinch-extracting-{key}"));
        Ok(Self { target: target.into(), mark, checksum_file })
    }

    pub fn is_unfinished(&self) -> bool {
        self.mark.symlink_metadata().is_ok()
    }

    pub fn start(&self, _: &Modify) -> Result<()> {
        if self.is_unfinished() {
            return Ok(());
        }
        let marked =
            File::create_new(&self.mark).and_then(|_| File::open(&self.target)?.sync_all());
        marked.with_context(|| format!("cannot write in {}", self.target.display()))
    }

    pub fn finish(&self, _: &Modify) -> Result<()> {
        Target::open(&self.target)?.sync()?;
        remove(&self.mark).map(drop)
    }

    /// Removes the whole target, and the mark last. Returns whether there was one.
    pub fn remove_target(&self, sys: &Modify) -> Result<bool> {
        if self.target.is_dir() && !self.target.components().as_path().is_symlink() {
            self.start(sys)?;
            for child in children(&self.target)?.iter().filter(|child| **child != self.mark) {
                remove(child)?;
            }
        }
        remove(&self.target)
    }

    /// That of the archive which the target was last found to hold.
    pub fn last_checksum(&self) -> Result<Option<String>> {
        read_if_exists(&self.checksum_file)
    }

    pub fn note_checksum(&self, sys: &Modify, checksum: &str) -> Result<()> {
        if self.last_checksum()?.as_deref() == Some(checksum) {
            return Ok(());
        }
        let folder = self.checksum_file.parent().unwrap_or(&self.checksum_file);
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        sys.replace_file(&self.checksum_file, checksum)
    }
}
