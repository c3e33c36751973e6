//! `mount.fstab_present` and `mount.fstab_absent`.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::{pending, with_boot_warning};
use crate::actions::{Complaint, Request};
use crate::active::Mount;
use crate::device;
use crate::fields::{Words, is_same, without_last_slash};
use crate::fstab::{self, Entry, Outcome, Placement};

/// Keeps an entry in the fstab.
///
/// A new entry that does not mount is left out, unless it has `nofail` or `noauto`.
#[state(example = "LABEL=data: {mount.fstab_present: [fs_file: /mnt/data, fs_vfstype: ext4]}")]
pub fn fstab_present(
    sys: &Inspect,
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    fs_vfstype: String,
    /// The options: a list, or text with commas.
    #[arg(default = "defaults")]
    fs_mntops: Words,
    #[arg(default = 0)] fs_freq: u32,
    #[arg(default = 0)] fs_passno: u32,
    /// Writes the device as its `device`, `label`, `uuid`, `partlabel` or `partuuid`.
    mount_by: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Mounts a new entry, unless it is swap.
    #[arg(default = true)]
    mount: bool,
    /// As for `mount.set_fstab`.
    #[arg(default = "auto")]
    match_on: Words,
    /// Leaves a matching entry as it is.
    #[arg(default = false)]
    not_change: bool,
    /// Has a meaning on AIX alone.
    #[arg(default = true)]
    _fs_mount: bool,
) -> Result<Plan> {
    let Some(device) = device::convert(sys, &name, mount_by.as_deref())? else {
        bail!("Device {name} cannot be converted to {}", mount_by.unwrap_or_default());
    };
    let (point, file) = (without_last_slash(&fs_file).to_owned(), config.display().to_string());
    let (fstype, opts) = (fs_vfstype, fs_mntops);
    let request = Request { point: point.clone(), device, fstype, opts, ..Request::default() };
    let entry = Entry::new(&request, fs_freq, fs_passno)?;
    let placement = Placement { entry, config, match_on, not_change };
    let outcome = placement.forecast()?;
    let mounts = mount && outcome == Outcome::New && !placement.entry.is_swap();
    let (future, past, change) = match outcome {
        Outcome::Present => {
            let done = Done::new(format!("{point} entry was already in {file}."));
            let forecast = Done::new(format!("{point} entry is already in {file}."));
            return Ok(Plan::with_forecast(forecast, |_| Ok(done)));
        }
        Outcome::New => ("written", "added", "new"),
        Outcome::Change => ("updated", "updated", "change"),
    };
    let mut forecast = pending(format!("{point} entry will be {future} in {file}."));
    if mounts {
        forecast.comment += &format!("\nWill mount {name} on {point}");
    }
    let forecast = with_boot_warning(sys, forecast, &placement.entry)?;
    Ok(Plan::with_forecast(forecast, move |sys| {
        let mut done = Done::new(format!("{point} entry {past} in {file}."));
        match mounts.then(|| mount_once(sys, &request)).transpose()? {
            None => {}
            Some(None) => done.comment += &format!("\nMounted {name} on {point}"),
            Some(Some(complaint)) => {
                let cause = complaint.split_once(':').map_or(&*complaint, |(_, cause)| cause);
                let failure = format!("Error while mounting {cause}");
                if placement.entry.holds_up_boot() {
                    bail!(
                        "{point} entry not added in {file}, as it would stop the boot.\n{failure}"
                    );
                }
                done = Done::failed(format!("{}\n{failure}", done.comment));
            }
        }
        placement.write(sys)?;
        with_boot_warning(sys, done.with_changes(map! { "persist" => change }), &placement.entry)
    }))
}

fn mount_once(sys: &Modify, request: &Request) -> Result<Complaint> {
    match Mount::at(&request.point)? {
        Some(mount) if device::is_source(sys, &request.device, &mount)? => Ok(None),
        _ => request.mount(sys),
    }
}

/// Keeps an entry out of the fstab. It unmounts nothing.
#[state(example = "LABEL=data: {mount.fstab_absent: [fs_file: /mnt/data]}")]
pub fn fstab_absent(
    sys: &Inspect,
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// As for `mount.fstab_present`. If the device is gone, any entry for the mount point goes.
    mount_by: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<Plan> {
    let device = device::convert(sys, &name, mount_by.as_deref())?;
    let (point, file) = (without_last_slash(&fs_file).to_owned(), config.display().to_string());
    let listed = fstab::devices_for(&config, &point)?;
    if !listed.iter().any(|other| device.as_ref().is_none_or(|device| is_same(other, device))) {
        let mut done = Done::new(format!("{point} entry is already missing in {file}."));
        for other in listed {
            done = done.warn(format!("The entry that mounts {other} on {point} stays"));
        }
        // Salt's dry run has no result here.
        return Ok(Plan::with_forecast(Done { result: None, ..done.clone() }, |_| Ok(done)));
    }
    Ok(Plan::change(format!("{point} entry will be removed from {file}."), move |sys| {
        let done = Done::new(format!("{point} entry removed from {file}."));
        fstab::rm_fstab(sys, point, device.into(), config)?;
        Ok(done.with_changes(map! { "persist" => "removed" }))
    }))
}
