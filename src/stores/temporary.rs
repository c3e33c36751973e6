//! Temporary files that a crash or a power cut left behind.
//!
//! They are made beside the files that they replace, anywhere on the device. So each folder is put
//! on a list first: `HEADER`, then the paths, each ended by a NUL.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::if_found;

use super::pass::{Pass, TEMPORARY_AGE, is_temporary};
use super::pins::{Pins, split_paths};
use crate::config::Config;
use crate::control;

const HEADER: &[u8] = b"pinch staging 1\n";

fn list_path(config: &Config) -> PathBuf {
    config.get::<PathBuf>("cachedir").join("pinch/staging")
}

fn listed(content: &[u8]) -> impl Iterator<Item = PathBuf> {
    split_paths(content.strip_prefix(HEADER).unwrap_or_default()).filter(|path| path.is_absolute())
}

fn entry(folder: &Path) -> Vec<u8> {
    [folder.as_os_str().as_bytes(), b"\0"].concat()
}

/// Notes that a job is about to make temporary files in `folder`.
pub fn will_stage(config: &Config, pins: &mut Pins, folder: &Path) {
    let Ok(folder) = std::path::absolute(folder) else { return };
    if pins.has(&folder) {
        return;
    }
    // The pin comes first: it keeps the folder on the list.
    pins.add(config, &folder);
    if let Err(error) = add_to_list(&list_path(config), &folder) {
        log::debug!("A crash may leave a temporary file in {}: {error}", folder.display());
    }
}

fn add_to_list(path: &Path, folder: &Path) -> io::Result<()> {
    let home = path.parent().unwrap_or(path);
    fs::create_dir_all(home)?;
    let home = File::open(home)?;
    home.lock()?;
    let mut list = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut content = Vec::new();
    list.read_to_end(&mut content)?;
    if listed(&content).any(|known| known == folder) {
        return Ok(());
    }
    let start: &[u8] = if !content.starts_with(HEADER) {
        list.set_len(0)?;
        HEADER
    } else if content.ends_with(b"\0") {
        b""
    } else {
        b"\0"
    };
    list.write_all(&[start, &entry(folder)].concat())?;
    list.sync_data()
}

pub fn collect(pass: &mut Pass) {
    let (config, cachedir) = (pass.config, pass.cachedir());
    // Where the agent itself replaces files.
    let own = [
        config.dir.clone(),
        config.dir.join("minion.d"),
        config.get("pki_dir"),
        config.get("sock_dir"),
        control::folder(config),
        cachedir.join("pinch"),
        cachedir.join("pinch/outbox"),
        cachedir,
    ];
    let path = list_path(config);
    let _lock = path.parent().map(pinch_sdk::fs::lock);
    let content = fs::read(&path).unwrap_or_default();
    let on_list: BTreeSet<_> = listed(&content).collect();
    let mut unfinished: BTreeSet<_> = on_list.iter().chain(&own).collect();
    unfinished.retain(|folder| pass.in_use.has(folder) || !clear(pass, folder));
    let still: Vec<_> = on_list.iter().filter(|folder| unfinished.contains(folder)).collect();
    if still.is_empty() && path.exists() {
        if let Err(error) = if_found(fs::remove_file(&path)) {
            pass.tally.failed(&path, &error);
        }
    } else if still.len() < on_list.len() {
        let entries = still.into_iter().flat_map(|folder| entry(folder));
        let shorter: Vec<u8> = HEADER.iter().copied().chain(entries).collect();
        if let Err(error) = pinch_sdk::fs::replace(&path, &shorter, 0o600) {
            pass.tally.error.get_or_insert(error.message);
        }
    }
}

/// Returns whether the folder is now free of them.
fn clear(pass: &mut Pass, folder: &Path) -> bool {
    if !folder.is_dir() {
        return true;
    }
    let mut is_clear = true;
    for (path, file) in pass.list(folder).filter(|(path, _)| is_temporary(path)) {
        let is_stale = pass.age(&file) >= TEMPORARY_AGE && !pass.in_use.has_within(&path);
        // Another user may own the folder. `remove_dir_all` alone is safe from links swapped in.
        let remove = if file.is_dir() { fs::remove_dir_all } else { fs::remove_file };
        match is_stale.then(|| remove(path.clone())) {
            Some(Ok(())) => pass.tally.removed(file.len()),
            kept => {
                kept.into_iter()
                    .filter_map(Result::err)
                    .for_each(|error| pass.tally.failed(&path, &error));
                pass.tally.kept_bytes += file.len();
                is_clear = false;
            }
        }
    }
    is_clear
}
