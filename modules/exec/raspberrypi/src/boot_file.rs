//! Reads and replaces the files that a boot depends on.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pinch_raspberrypi::boot_folder;
use pinch_sdk::fs::{if_found, lock, read_if_exists};
use pinch_sdk::prelude::*;

/// The files changed since boot, one on each line. A reboot empties `/run`.
const CHANGED_FILES: &str = "/run/pinch-boot-changes";
/// Ends the name of a file's copy from before its first change since boot.
const OLD: &str = ".pinch-old";
const MAX_BYTES: u64 = 256 << 10;

pub struct BootFile {
    pub path: String,
    old: Vec<u8>,
    /// Each with its line end. A character stands for one byte, so that any encoding survives.
    pub lines: Vec<String>,
}

impl BootFile {
    /// A file that is missing is empty.
    pub fn read(path: String) -> Result<Self> {
        let old = content(&path)?;
        let text: String = old.iter().copied().map(char::from).collect();
        let lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        if let Some(index) = lines.iter().position(|line| line.contains('\0')) {
            bail!("{path}:{}: a NUL byte: the file is damaged, or is not plain text", index + 1);
        }
        Ok(Self { path, old, lines })
    }

    fn new_content(&self) -> Vec<u8> {
        self.lines.iter().flat_map(|line| line.chars()).map(|byte| byte as u8).collect()
    }

    fn save(&self, sys: &Modify) -> Result<()> {
        let path = &self.path;
        if content(path)? != self.old {
            bail!("{path} was changed by something else meanwhile, and is left as it is");
        }
        if !path.starts_with("/boot/") {
            return sys.replace_file(path, self.new_content());
        }
        let changed = changed_files()?;
        if !changed.lines().any(|known| known == path) {
            replace_on_fat(sys, &format!("{path}{OLD}"), &self.old)?;
            sys.replace_file(CHANGED_FILES, format!("{changed}{path}\n"))?;
        }
        replace_on_fat(sys, path, &self.new_content())
    }
}

fn content(path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if_found(read).with_context(|| format!("cannot read {path}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        bail!("{path} has more than {MAX_BYTES} bytes");
    }
    Ok(bytes)
}

fn changed_files() -> Result<String> {
    Ok(read_if_exists(Path::new(CHANGED_FILES))?.unwrap_or_default())
}

/// FAT has no journal. After a rename, the name on disk leads to the old clusters until the file
/// itself is synced, so the old file is held open to keep them from being freed before that.
fn replace_on_fat(sys: &Modify, path: &str, content: &[u8]) -> Result<()> {
    let _old_clusters = File::open(path);
    sys.replace_file(path, content)?;
    File::open(path).and_then(|new| new.sync_all()).with_context(|| format!("cannot sync {path}"))
}

/// The path of a file that is named from the top of the boot partition.
pub fn on_partition(folder: &str, name: &str) -> Result<String> {
    if name.split('/').any(|part| part == "..") {
        bail!("'{name}' is not on the boot partition");
    }
    Ok(format!("{folder}/{}", name.trim_start_matches('/')))
}

/// Fails unless `text` is printable ASCII with none of the characters in `forbidden`.
pub fn check_text(what: &str, text: &str, forbidden: &str) -> Result<()> {
    match text.chars().find(|it| !matches!(it, ' '..='~') || forbidden.contains(*it)) {
        Some(bad) => Err(Error::invalid(format!("{what} cannot contain {bad:?}"))),
        None => Ok(()),
    }
}

/// What a state has made of the files, in memory.
#[derive(Default)]
pub struct Edit {
    pub files: Vec<BootFile>,
    pub warnings: Vec<String>,
    /// Why the edit must not be saved. An earlier state may yet remove the cause, so a dry run
    /// only warns of it.
    pub obstacle: Option<String>,
}

impl Edit {
    /// `outcome` is what `subject` is afterwards, such as "set".
    pub fn plan(mut self, subject: &str, outcome: &str) -> Result<Plan> {
        let mut diffs = Map::new();
        self.files.retain(|file| {
            let diff = pinch_diff::unified(&file.old, &file.new_content());
            let is_changed = !diff.is_empty();
            diffs.extend(is_changed.then_some((&file.path, diff)));
            is_changed
        });
        let report = |comment| self.warnings.iter().fold(Done::new(comment), Done::warn);
        if diffs.is_empty() {
            let kept = report(format!("{subject} is already {outcome}"));
            return Ok(self.obstacle.into_iter().fold(kept, Done::warn).into());
        }
        let changes = map! { "diff" => diffs, "reboot_required" => true };
        let forecast = report(format!("{subject} would be {outcome}, which needs a reboot"));
        let forecast =
            self.obstacle.iter().fold(forecast, Done::warn).with_changes(changes.clone());
        let done = report(format!("{subject} is now {outcome}, which needs a reboot"));
        Ok(Plan::with_forecast(Done { result: None, ..forecast }, move |sys| {
            if let Some(obstacle) = self.obstacle {
                bail!("{obstacle}");
            }
            let _lock = lock(Path::new(boot_folder()?))?;
            self.files.iter().try_for_each(|file| file.save(sys))?;
            Ok(done.with_changes(changes))
        }))
    }
}

/// Returns whether this module's states have left a boot file other than it was at boot.
#[function(example = "raspberrypi.reboot_required")]
pub fn reboot_required() -> Result<bool> {
    for path in changed_files()?.lines() {
        if content(path)? != content(&format!("{path}{OLD}"))? {
            return Ok(true);
        }
    }
    Ok(false)
}
