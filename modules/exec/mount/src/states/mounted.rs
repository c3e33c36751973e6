//! `mount.mounted`.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use super::{fail, pending, save_entry, with_boot_warning};
use crate::actions::{Request, unmount};
use crate::active::Mount;
use crate::fields::{Words, is_same, real_path, unescape, without_last_slash};
use crate::fstab::{Entry, Outcome, Placement};
use crate::options::{Visibility, without_secret};
use crate::{cache, device};

/// Keeps a device mounted, and in the fstab.
///
/// Other options force a remount, and another device an unmount. The fstab is left alone if either
/// fails, or the mount does.
#[state(
    example = "/mnt/data: {mount.mounted: [device: LABEL=data, fstype: ext4, mkmnt: True, opts: nofail]}"
)]
pub fn mounted(
    sys: &Inspect,
    /// The mount point.
    name: String,
    /// A path, a remote source, or `UUID=`, `LABEL=`, `PARTUUID=` or `PARTLABEL=` and a value.
    device: String,
    fstype: String,
    /// Makes the mount point if it is missing.
    #[arg(default = false)]
    mkmnt: bool,
    /// A list, or text with commas.
    #[arg(default = "defaults")]
    opts: Words,
    #[arg(default = 0)] dump: u32,
    #[arg(default = 0)] pass_num: u32,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Keeps it in the fstab.
    #[arg(default = true)]
    persist: bool,
    /// Mounts it now.
    #[arg(default = true)]
    mount: bool,
    /// Who runs `mount`, and owns a new mount point.
    user: Option<String>,
    /// As for `mount.set_fstab`.
    #[arg(default = "auto")]
    match_on: Words,
    /// Patterns for other devices that may stay mounted there.
    device_name_regex: Option<OneOrMany<String>>,
    #[arg(group)] visibility: Visibility,
    /// Adds the options of its source to those of a bind mount that is in place.
    #[arg(default = true)]
    bind_mount_copy_active_opts: bool,
) -> Result<Plan> {
    for (argument, text) in [("name", &name), ("device", &device), ("fstype", &fstype)] {
        if text.is_empty() {
            bail!("Must provide {argument} to mount.mounted");
        }
    }
    if let Some(label) = device.strip_prefix("LABEL=")
        && device::is_missing(sys, &device)?
    {
        bail!("Unable to find device with label {label}.");
    }
    let point = unescape(without_last_slash(&name));
    let mut request = Request { point, device, fstype, opts, mkmnt, user };
    let current = Mount::at(&request.point)?;
    if let Some(current) = current.as_ref().filter(|_| bind_mount_copy_active_opts) {
        copy_source_options(&mut request, current)?;
    }
    let entry = Entry::new(&request, dump, pass_num)?;
    let placement = persist.then_some(Placement { entry, config, match_on, not_change: false });
    let step = match current {
        None if mount => Step::Mount,
        None => Step::Prepare,
        Some(_) if !mount => Step::Leave(String::new()),
        Some(current) => {
            let patterns = device_name_regex.map(|patterns| patterns.0).unwrap_or_default();
            compare(sys, &request, &current, &patterns, &visibility)?
        }
    };
    let forecast = forecast(sys, &step, &request, placement.as_ref(), mount)?;
    Ok(Plan::with_forecast(forecast, move |sys| {
        let mut done = step.apply(sys, &request)?;
        if done.result == Some(false) {
            return Ok(done);
        }
        if let Some(placement) = placement {
            done = with_boot_warning(sys, save_entry(sys, done, &placement), &placement.entry)?;
        }
        let Request { point, device, fstype, opts, .. } = request;
        if mount
            && let Err(error) = cache::write_mount_cache(
                sys,
                real_path(&point),
                device,
                mkmnt,
                fstype,
                (&opts).into(),
            )
        {
            done = done.warn(error.message);
        }
        Ok(done)
    }))
}

fn copy_source_options(request: &mut Request, current: &Mount) -> Result<()> {
    if !request.opts.has("bind") || !request.device.starts_with('/') {
        return Ok(());
    }
    let Some(source) = Mount::holding(&request.device)? else { return Ok(()) };
    if current.device.starts_with('/') || is_same(&source.point, &request.device) {
        let copied = source.opts.iter().chain(source.superopts.iter());
        // After `ro`, it would make the mount writable.
        let copied = copied.filter(|option| *option != "rw" || !request.opts.has("ro"));
        let mut all = Words::default();
        request.opts.iter().chain(copied).for_each(|option| all.add_in_order(option));
        request.opts = all;
    }
    Ok(())
}

enum Step {
    Mount,
    /// Makes the mount point, at most.
    Prepare,
    /// Does nothing, and says so.
    Leave(String),
    Remount {
        changed: String,
        are_dropped: bool,
        comment: String,
    },
    /// Unmounts the device that has these names, then mounts.
    Replace(Vec<String>),
}

fn compare(
    sys: &Inspect,
    request: &Request,
    current: &Mount,
    tolerated: &[String],
    visibility: &Visibility,
) -> Result<Step> {
    let mut comment = String::from("Target was already mounted");
    if !device::is_source(sys, &request.device, current)? {
        let names = device::names(sys, current)?;
        let Some(name) = first_match(sys, tolerated, &names)? else {
            return Ok(Step::Replace(names));
        };
        comment = format!(
            "An umount will not be forced because device matched device_name_regex: {name}"
        );
    }
    let lacking = visibility.lacking(&request.opts, &request.fstype, current);
    if !lacking.0.is_empty() {
        return Ok(Step::Remount { changed: lacking.joined(), are_dropped: false, comment });
    }
    let cached = cache::read_mount_cache(sys, real_path(&request.point))?;
    let earlier: Words = cached.get("opts").cloned().unwrap_or_default().parse()?;
    let dropped = earlier.iter().filter(|option| !request.opts.has(option)).map(without_secret);
    let changed = dropped.collect::<Vec<_>>().join(",");
    Ok(match changed.is_empty() {
        true => Step::Leave(comment),
        false => Step::Remount { changed, are_dropped: true, comment },
    })
}

fn first_match<'a>(
    sys: &Inspect,
    patterns: &[String],
    names: &'a [String],
) -> Result<Option<&'a str>> {
    for pattern in patterns.iter().rev() {
        for name in names {
            if sys.support("regex.matches", list![pattern, name])?.is_truthy() {
                return Ok(Some(name));
            }
        }
    }
    Ok(None)
}

fn forecast(
    sys: &Inspect,
    step: &Step,
    request: &Request,
    placement: Option<&Placement>,
    mounts: bool,
) -> Result<Done> {
    let Request { point, device, mkmnt, .. } = request;
    // First, so that an entry which cannot be written stops the state before it mounts.
    let outcome = placement.map(Placement::forecast).transpose()?;
    let exists = || Path::new(point).exists();
    let mut done = match step {
        Step::Mount if exists() => pending(format!("{point} would be mounted")),
        Step::Mount if *mkmnt => pending(format!("{point} would be created and mounted")),
        Step::Mount => pending(format!("{point} does not exist and would not be created")),
        Step::Prepare if exists() => Done::new(format!("{point} would not be mounted")),
        Step::Prepare if *mkmnt => pending(format!("{point} would be created, but not mounted")),
        Step::Prepare => {
            pending(format!("{point} does not exist and would neither be created nor mounted"))
        }
        Step::Leave(comment) => Done::new(comment),
        Step::Remount { changed, are_dropped, .. } => {
            let space = if *are_dropped { "" } else { " " };
            pending(format!("Remount would be forced because options ({changed}){space}changed"))
        }
        Step::Replace(_) => pending(format!(
            "An umount would have been forced because devices do not match.  Watched: {device}"
        )),
    };
    let unwritten = "needs to be written to the fstab in order to be made persistent.";
    let sentence = match (step, outcome) {
        (Step::Mount | Step::Remount { .. }, _) | (_, None | Some(Outcome::Present)) => None,
        (_, Some(Outcome::New)) if mounts => Some(format!("{point} is mounted, but {unwritten}")),
        (_, Some(Outcome::New)) => Some(format!("{point} {unwritten}")),
        _ if mounts => Some(format!("{point} is mounted, but its fstab entry must be updated.")),
        _ => Some(format!("The {point} fstab entry must be updated.")),
    };
    if let Some(sentence) = sentence {
        done = pending(format!("{}. {sentence}", done.comment));
    }
    match placement {
        Some(placement) => with_boot_warning(sys, done, &placement.entry),
        None => Ok(done),
    }
}

impl Step {
    fn apply(self, sys: &Modify, request: &Request) -> Result<Done> {
        let point = &request.point;
        let exists = || Path::new(point).exists();
        match self {
            Self::Mount if !request.mkmnt && !exists() => bail!("Mount directory is not present"),
            Self::Mount => mount(sys, request, Done::new("")),
            Self::Prepare if exists() => Ok(Done::new(format!("{point} not mounted"))),
            Self::Prepare if request.mkmnt => {
                request.make_folder(sys)?;
                Ok(Done::new(format!("{point} was created, not mounted")))
            }
            Self::Prepare => Ok(Done::new(format!("{point} not present and not mounted"))),
            Self::Leave(comment) => Ok(Done::new(comment)),
            Self::Remount { changed, comment, .. } => remount(sys, request, &changed, comment),
            Self::Replace(names) => replace(sys, request, &names),
        }
    }
}

fn mount(sys: &Modify, request: &Request, mut done: Done) -> Result<Done> {
    if let Some(complaint) = request.mount(sys)? {
        return Ok(fail(done, complaint));
    }
    // With `nofail`, `mount` is content without the device.
    if Mount::at(&request.point)?.is_none() {
        return Ok(done.warn(format!("{} was not mounted: is it there?", request.device)));
    }
    done.comment = "Target was successfully mounted".into();
    Ok(done.with_changes(map! { "mount" => true }))
}

fn remount(sys: &Modify, request: &Request, changed: &str, comment: String) -> Result<Done> {
    let Request { point, fstype, .. } = request;
    let request = Request { user: None, ..request.clone() };
    let done = |how: &str| {
        let change = format!("Forced {how} options ({changed}) changed");
        Done::new(comment).with_changes(map! { "umount" => change })
    };
    // These take no new options while they are mounted.
    if !matches!(fstype.as_str(), "nfs" | "cvfs") && !fstype.starts_with("fuse") {
        return Ok(match request.remount(sys)? {
            Some(complaint) => Done::failed(format!("Unable to remount {point}: {complaint}")),
            None => done("remount because"),
        });
    }
    let done = if unmount(sys, point, "", None, false)?.is_none() {
        done("unmount and mount because")
    } else if let Some(complaint) = unmount(sys, point, "", None, true)? {
        bail!("Unable to unmount {point}: {complaint}.");
    } else {
        done("a lazy unmount and mount because the previous unmount failed and because the")
    };
    Ok(match request.mount(sys)? {
        Some(complaint) => fail(done, complaint),
        None => done,
    })
}

fn replace(sys: &Modify, request: &Request, names: &[String]) -> Result<Done> {
    let Request { point, device, user, .. } = request;
    if device::is_missing(sys, device)? {
        bail!("{device} does not exist, so {point} stays mounted as it is");
    }
    // Unmounting the root makes it read-only.
    if real_path(point) == "/" {
        bail!("/ is mounted from {}, and cannot be unmounted for {device}", names.join(", "));
    }
    let resolved = device::resolved(device);
    let also = if resolved == *device { String::new() } else { format!(" ({resolved})") };
    let change = format!(
        "Forced unmount because devices don't match. Wanted: {device}{also}, current: {}",
        names.join(", ")
    );
    let done = Done::new("").with_changes(map! { "umount" => change });
    let complaint = unmount(sys, point, "", user.as_deref(), false)?;
    if Mount::at(point)?.is_some() {
        return Ok(complaint.into_iter().fold(fail(done, "Unable to unmount"), Done::warn));
    }
    mount(sys, request, done)
}
