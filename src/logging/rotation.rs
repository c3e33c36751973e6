//! Keeps the log file within `log_rotate_max_bytes`, with numbered copies as Salt has them.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{StagedFile, if_found};

use crate::config::Config;

pub struct Rotation {
    pub path: PathBuf,
    max_bytes: u64,
    copies: u32,
}

impl Rotation {
    /// `None` if there is no log file, or no limit.
    pub fn of(config: &Config) -> Option<Self> {
        let (path, max_bytes) =
            (config.get::<String>("log_file"), config.get("log_rotate_max_bytes"));
        let rotates = max_bytes > 0 && !path.is_empty() && !path.contains("://");
        rotates.then(|| Self {
            path: path.into(),
            max_bytes,
            copies: config.get("log_rotate_backup_count"),
        })
    }

    fn copy(&self, number: u32) -> PathBuf {
        if number == 0 {
            self.path.clone()
        } else {
            self.path.with_added_extension(number.to_string())
        }
    }

    /// Of the file and its copies.
    pub fn bytes(&self) -> u64 {
        (0..=self.copies).map(|number| size(&self.copy(number))).sum()
    }

    /// Starts a new file if `coming` more bytes would not fit.
    pub fn make_room(&self, coming: u64) -> io::Result<()> {
        let is_full =
            || (1..).contains(&size(&self.path)) && size(&self.path) + coming > self.max_bytes;
        if !is_full() {
            return Ok(());
        }
        // Another thread or process may be doing the same.
        let full = File::options().write(true).open(&self.path)?;
        if full.try_lock().is_err() || !is_full() {
            return Ok(());
        }
        if self.copies == 0 {
            return full.set_len(0);
        }
        let shift =
            |number| if_found(fs::rename(self.copy(number), self.copy(number + 1))).map(drop);
        (0..self.copies).rev().try_for_each(shift)
    }

    /// Also cuts to its end a copy that was written under a higher limit, or none.
    pub fn enforce(&self) -> io::Result<()> {
        self.make_room(0)?;
        for path in (1..=self.copies).map(|number| self.copy(number)) {
            if let excess @ 1.. = size(&path).saturating_sub(self.max_bytes) {
                let (mut old, staged) = (File::open(&path)?, StagedFile::new(&path)?);
                old.seek(SeekFrom::Start(excess))?;
                io::copy(&mut old, &mut staged.file())?;
                let access = old.metadata()?;
                staged.set_access(Some((access.uid(), access.gid())), access.mode() & 0o777)?;
                staged.commit()?;
            }
        }
        Ok(())
    }
}

/// A link or a device is someone's arrangement, and counts as empty.
fn size(path: &Path) -> u64 {
    path.symlink_metadata().ok().filter(|file| file.is_file()).map_or(0, |file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_shift_and_an_inherited_giant_keeps_its_end() {
        let folder = tempfile::tempdir().unwrap();
        let rotation = Rotation { path: folder.path().join("minion.log"), max_bytes: 4, copies: 2 };
        for content in ["first", "second", "the third"] {
            fs::write(&rotation.path, content).unwrap();
            rotation.enforce().unwrap();
        }
        fs::write(&rotation.path, "fits").unwrap();
        rotation.enforce().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!(
            ["minion.log", "minion.log.1", "minion.log.2"].map(read),
            ["fits", "hird", "cond"]
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
