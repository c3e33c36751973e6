//! Keeps Pinch and a stock minion from running at once on one configuration, whoever starts them.

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::{Result, bail, map};

use super::stock;
use crate::config::Config;

/// Salt's two marks of a running minion: `pidfile`, and the record beside it that Salt heeds.
pub struct Claim {
    pidfile: PathBuf,
}

impl Claim {
    pub fn make(config: &Config) -> Result<Self> {
        let pidfile: PathBuf = config.get("pidfile");
        if let Some(pid) = stock::running_pid(&pidfile) {
            bail!(
                "salt-minion is running with this configuration, as process {pid}; \
                 stop it, or use `pinch takeover`"
            );
        }
        let write = || {
            fs::create_dir_all(pidfile.parent().unwrap_or(&pidfile))?;
            fs::write(&pidfile, std::process::id().to_string())?;
            own_description().map_or(Ok(()), |text| fs::write(record_beside(&pidfile), text))
        };
        // A full or read-only disk must not mute the agent.
        if let Err(error) = write() {
            log::warn!("Cannot write {}: {error}", pidfile.display());
        }
        Ok(Self { pidfile })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        remove_marks(&self.pidfile);
    }
}

/// Removes the marks, unless they are those of a stock minion that runs.
pub fn withdraw(pidfile: &Path) {
    if stock::running_pid(pidfile).is_none() {
        remove_marks(pidfile);
    }
}

/// One that cannot be removed lapses with its process.
fn remove_marks(pidfile: &Path) {
    let _ = fs::remove_file(record_beside(pidfile));
    let _ = fs::remove_file(pidfile);
}

fn record_beside(pidfile: &Path) -> PathBuf {
    let name = pidfile.file_name().unwrap_or_default().display();
    pidfile.with_file_name(format!("process_responsibility_{name}"))
}

/// This process as Python's psutil sees it. Salt stays away while all three fields fit.
fn own_description() -> Option<String> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let own = fs::read_to_string("/proc/self/stat").ok()?;
    let (name, fields) = own.split_once('(')?.1.rsplit_once(')')?;
    let started: u64 = fields.split_whitespace().nth(19)?.parse().ok()?;
    let system = fs::read_to_string("/proc/stat").ok()?;
    let booted: u64 = system.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
    let start_time = started as f64 / TICKS_PER_SECOND + booted as f64;
    let fields = map! { "pid" => std::process::id(), "name" => name, "start_time" => start_time };
    pinch_json::dump(&fields.into(), pinch_json::DumpOptions::default()).ok()
}
