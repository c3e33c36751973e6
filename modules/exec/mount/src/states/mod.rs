//! `mount.unmounted`, `mount.swap`, and what the states share.

pub mod entries;
pub mod mounted;

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_textfile::LineFile;

use crate::actions::{Request, unmount};
use crate::active::Mount;
use crate::fields::{Words, is_same, real_path};
use crate::fstab::{self, Entry, Outcome, Placement};
use crate::{cache, swap as swaps};

fn pending(comment: impl Into<String>) -> Done {
    Done { result: None, ..Done::new(comment) }
}

/// Fails a state that may have changed something already.
fn fail(done: Done, comment: impl Into<String>) -> Done {
    Done { result: Some(false), comment: comment.into(), ..done }
}

fn with_boot_warning(sys: &Inspect, done: Done, entry: &Entry) -> Result<Done> {
    Ok(entry.boot_warning(sys)?.into_iter().fold(done, Done::warn))
}

/// Writes an entry, and adds that to the result.
fn save_entry(sys: &Modify, mut done: Done, placement: &Placement) -> Done {
    let (sentence, change) = match placement.write(sys) {
        Ok(Outcome::Present) => (". Entry already exists in the fstab.".into(), None),
        Ok(Outcome::New) => (". Added new entry to the fstab.".into(), Some("new")),
        Ok(Outcome::Change) => (". Updated the entry in the fstab.".into(), Some("update")),
        Err(error) => {
            done.result = Some(false);
            (format!(". However, {error}"), None)
        }
    };
    done.comment += &sentence;
    done.changes.extend(change.map(|change| ("persist", change)));
    done
}

/// Keeps a mount point unmounted.
#[state(example = "/mnt/data: {mount.unmounted: [persist: True]}")]
pub fn unmounted(
    _sys: &Inspect,
    name: String,
    /// Acts only on this device.
    device: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Removes it from the fstab too.
    #[arg(default = false)]
    persist: bool,
    /// Who runs `umount`.
    user: Option<String>,
) -> Result<Plan> {
    if name.is_empty() {
        return Ok(Plan::fail("Must provide name to mount.unmounted"));
    }
    let device = device.filter(|device| !device.is_empty());
    let listed = if persist { fstab::devices_for(&config, &name)? } else { Vec::new() };
    let (purges, note) = match &device {
        _ if !persist => (false, String::new()),
        _ if listed.is_empty() => (false, ". fstab entry not found".into()),
        Some(device) if !listed.iter().any(|other| is_same(other, device)) => {
            (false, format!(". fstab entry for device {device} not found"))
        }
        _ => (true, ". Removed target from fstab".into()),
    };
    let mut done = Done::new("Target was already unmounted");
    let is_mounted = Mount::at(&name)?.is_some();
    let forecast = match (is_mounted, purges) {
        (true, _) => format!("Mount point {name} is mounted but should not be"),
        (false, true) => format!(
            "Mount point {name} is unmounted but needs to be purged from {} to be made persistent",
            config.display()
        ),
        (false, false) => return Ok(Plan::keep(done.comment + &note)),
    };
    Ok(Plan::change(forecast, move |sys| {
        if is_mounted {
            let only = device.as_deref().unwrap_or_default();
            done = match unmount(sys, &name, only, user.as_deref(), false)? {
                Some(complaint) => Done::failed(complaint),
                None => {
                    let done = Done::new("Target was successfully unmounted");
                    let forgotten = cache::update(sys, &real_path(&name), None);
                    let warnings = forgotten.err().into_iter().map(|error| error.message);
                    warnings.fold(done, Done::warn).with_changes(map! { "umount" => true })
                }
            };
        }
        if purges {
            if let Err(error) = fstab::rm_fstab(sys, name, device.into(), config) {
                let comment = format!("{}. Failed to persist purge: {error}", done.comment);
                return Ok(fail(done, comment));
            }
            done.changes.insert("persist", "purged");
        }
        done.comment += &note;
        Ok(done)
    }))
}

/// Keeps a swap device or file in use. It must have been prepared with `mkswap`.
#[state(example = "/var/swap: mount.swap")]
pub fn swap(
    sys: &Inspect,
    name: String,
    /// Adds it to the fstab once it is in use. An entry that it has keeps its options.
    #[arg(default = true)]
    persist: bool,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<Plan> {
    let is_its_own = |entry: Entry| entry.is_swap() && is_same(entry.device(), &name);
    let mut placement = None;
    if persist && !fstab::entries(&LineFile::read(&config)?).any(is_its_own) {
        let (point, device, fstype) = ("none".into(), name.clone(), "swap".into());
        let entry = Entry::new(&Request { point, device, fstype, ..Request::default() }, 0, 0)?;
        let wanted = Placement { entry, config, match_on: Words::split("auto"), not_change: false };
        wanted.forecast()?;
        placement = Some(wanted);
    }
    let mut done = Done::new(format!("Swap {name} already active"));
    let is_active = swaps::find(sys, &name)?.is_some();
    let forecast = match (is_active, &placement) {
        (true, None) => return Ok(done.into()),
        (true, Some(_)) => {
            format!("Swap {name} is set to be added to the fstab and to be activated")
        }
        (false, _) => format!("Swap {name} is set to be activated"),
    };
    Ok(Plan::change(forecast, move |sys| {
        if !is_active {
            let complaint = swaps::activate(sys, &name, None)?;
            let Some(stats) = swaps::find(sys, &name)? else {
                let failure = Done::failed(format!("Swap {name} failed to activate"));
                return Ok(complaint.into_iter().fold(failure, Done::warn));
            };
            done = Done::new(format!("Swap {name} activated")).with_changes(stats);
        }
        Ok(placement.iter().fold(done, |done, placement| save_entry(sys, done, placement)))
    }))
}

/// Remounts a `mount.mounted` state that watches a change.
#[state]
pub fn mod_watch(
    name: String,
    user: Option<String>,
    #[arg(keyword)] sfun: String,
    #[arg(keyword, default = "")] device: String,
    #[arg(keyword, default = "")] fstype: String,
    #[arg(keyword, default = "defaults")] opts: Words,
    #[arg(keyword, default = true)] mount: bool,
    #[arg(keywords)] _kwargs: Map,
) -> Result<Plan> {
    if sfun != "mounted" {
        return Ok(Plan::keep(format!("Watch not supported in {sfun} at this time")));
    }
    if !mount && Mount::at(&name)?.is_none() {
        return Ok(Plan::keep(format!("{name} not mounted")));
    }
    let request = Request { point: name.clone(), device, fstype, opts, mkmnt: false, user };
    Ok(Plan::change(format!("{name} would be remounted"), move |sys| {
        Ok(match request.remount(sys)? {
            None => Done::new(format!("{name} remounted")),
            Some(complaint) => Done::failed(format!("{name} failed to remount: {complaint}")),
        })
    }))
}
