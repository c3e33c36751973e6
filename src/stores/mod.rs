//! Everything that Pinch stores, and the collector that keeps each store within its bound.

mod age;
mod job_records;
mod pass;
mod pins;
mod temporary;

use std::fs::File;
use std::time::Duration;

use age::Now;
pub use job_records::record_job;
use pass::{Pass, Tally};
use pinch_sdk::message::Sweep;
use pinch_sdk::{Context, Map, Result};
use pins::InUse;
pub use pins::Pins;
use smol::Timer;
pub use temporary::will_stage;

use crate::config::Config;
use crate::facts::pillar_cache;
use crate::logging::Rotation;
use crate::{loader, outbox, worker};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    JobRecords,
    /// `saltutil.clear_cache` empties it.
    Cache,
    Other,
}

type Store = (&'static str, Class, fn(&mut Pass));

/// The registry. Whatever Pinch writes that can grow has a row here, and one in `docs/limits.md`.
const STORES: [Store; 8] = [
    ("job_records", Class::JobRecords, job_records::collect),
    ("file_cache", Class::Cache, file_cache),
    ("backups", Class::Cache, backups),
    ("outbox", Class::Other, outbox),
    ("offline_copies", Class::Other, offline_copies),
    ("old_modules", Class::Other, old_modules),
    ("temporary_files", Class::Other, temporary::collect),
    ("log", Class::Other, log_file),
];

const ASIDE_AGE: Duration = Duration::from_secs(30 * 86_400);

fn file_cache(pass: &mut Pass) {
    let folders = ["files", "extrn_files", "localfiles"].map(|name| pass.cachedir().join(name));
    pass.bound(&folders, Duration::MAX, pass.config.get("file_cache_max_bytes"));
}

fn backups(pass: &mut Pass) {
    let folder = pass.cachedir().join("file_backup");
    pass.bound(&[folder], Duration::MAX, pass.config.get("file_backup_max_bytes"));
}

fn outbox(pass: &mut Pass) {
    for (_, folder) in outbox::Folder::all(pass.config) {
        match folder.trim().and_then(|gone| Ok((gone, folder.list()?))) {
            Ok((gone, kept)) => {
                gone.into_iter().for_each(|size| pass.tally.removed(size));
                pass.tally.kept_bytes += kept.iter().map(|(_, size)| size).sum::<u64>();
            }
            Err(error) => pass.tally.error = Some(error.message),
        }
        pass.bound(&[folder.aside()], ASIDE_AGE, pass.config.get("outbox_max_bytes"));
    }
}

/// They are bounded as they are written, and hold secrets that must go with their option.
fn offline_copies(pass: &mut Pass) {
    let stores = [
        (pass.cachedir().join("pinch/offline"), pass.config.get("offline_states")),
        (pillar_cache::folder(pass.config), !pillar_cache::is_abandoned(pass.config)),
    ];
    for (folder, is_wanted) in stores {
        pass.bound(&[folder], if is_wanted { Duration::MAX } else { Duration::ZERO }, u64::MAX);
    }
}

fn old_modules(pass: &mut Pass) {
    let own = loader::unpacked_folder(&pass.cachedir().join("pinch"));
    for (build, found) in pass.list(own.parent().unwrap_or(&own)) {
        // A running Pinch shares the lock of its folder.
        match File::open(&build).ok().filter(|folder| build != own && folder.try_lock().is_ok()) {
            Some(_lock) => drop(pass.remove(&build, &found)),
            None => pass.bound(&[build], Duration::MAX, u64::MAX),
        }
    }
}

fn log_file(pass: &mut Pass) {
    let Some(rotation) = Rotation::of(pass.config) else { return };
    let before = rotation.bytes();
    if let Err(error) = rotation.enforce() {
        pass.tally.failed(&rotation.path, &error);
    }
    pass.tally.kept_bytes = rotation.bytes();
    if pass.tally.kept_bytes < before {
        pass.tally.removed(before - pass.tally.kept_bytes);
    }
}

/// Makes one pass, and reports on each store that it covered. Blocks.
pub fn collect(config: &Config, sweep: Sweep) -> Result<Map> {
    let in_use = InUse::freeze(config).context("cannot learn which files are in use")?;
    let (classes, max_age): (&[Class], _) = match sweep {
        Sweep::Garbage => (&[Class::JobRecords, Class::Cache, Class::Other], None),
        Sweep::Caches => (&[Class::JobRecords, Class::Cache], Some(0)),
        Sweep::JobRecords { older_than_seconds } => {
            (&[Class::JobRecords], Some(older_than_seconds))
        }
    };
    let (max_age, now, mut report) = (max_age.map(Duration::from_secs), Now::read(), Map::new());
    for (name, _, collect) in STORES.iter().filter(|(_, class, _)| classes.contains(class)) {
        let mut pass =
            Pass { config, in_use: &in_use, now, max_age, least_size: 0, tally: Tally::default() };
        collect(&mut pass);
        let Tally { removed_files, removed_bytes, .. } = pass.tally;
        if removed_files > 0 {
            log::info!("Collected from {name}: {removed_files} files, {removed_bytes} bytes");
        }
        report.insert(*name, pass.tally.report());
    }
    Ok(report)
}

/// Makes a pass now, and one every `gc_interval`.
pub async fn collect_periodically(config: &'static Config) {
    let mut known_faults = Vec::new();
    loop {
        let faults = match worker::run("gc", || collect(config, Sweep::Garbage)).await.flatten() {
            Ok(report) => {
                report.values().filter_map(|store| Some(store.get("error")?.to_string())).collect()
            }
            Err(error) => vec![error.message],
        };
        for fault in faults.iter().filter(|fault| !known_faults.contains(*fault)) {
            log::warn!("Garbage was not collected: {fault}");
        }
        known_faults = faults;
        match config.get::<Duration>("gc_interval") {
            Duration::ZERO => return,
            interval => Timer::after(interval.max(Duration::from_millis(100))).await,
        };
    }
}
