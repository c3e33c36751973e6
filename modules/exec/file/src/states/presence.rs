//! States that only care whether a path is there.

use pinch_sdk::prelude::*;

use super::pending;
use crate::path::{self, Name};
use crate::tree;

/// Removes a file, a link or a whole folder.
#[state(example = "/etc/motd: file.absent")]
pub fn absent(_sys: &Inspect, name: Name) -> Result<Plan> {
    name.require_absolute()?;
    let Ok(found) = name.trimmed().symlink_metadata() else {
        return Ok(Plan::keep(format!("File {name} is not present")));
    };
    if found.is_dir() && path::resolve(&name).parent().is_none() {
        bail!("Refusing to make \"/\" absent");
    }
    let (subject, kind) =
        if found.is_dir() { ("Directory", "directory") } else { ("File", "file") };
    let changes = map! { "removed" => &name };
    Ok(Plan::with_forecast(
        pending(format!("{subject} {name} is set for removal"), changes.clone()),
        move |sys| {
            tree::remove(sys, &name)?;
            Ok(Done::new(format!("Removed {kind} {name}")).with_changes(changes))
        },
    ))
}

/// Fails unless a path exists.
#[state(example = "/dev/i2c-1: file.exists")]
pub fn exists(_sys: &Inspect, name: Name) -> Result<Plan> {
    if !name.exists() {
        bail!("Specified path {name} does not exist");
    }
    Ok(Plan::keep(format!("Path {name} exists")))
}

/// Fails if a path exists.
#[state(example = "/run/reboot-required: file.missing")]
pub fn missing(_sys: &Inspect, name: Name) -> Result<Plan> {
    if name.exists() {
        bail!("Specified path {name} exists");
    }
    Ok(Plan::keep(format!("Path {name} is missing")))
}
