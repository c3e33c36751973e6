//! What starts at boot, and what may not start at all.

use std::fs;
use std::path::Path;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::listing::{file_names, script_is_enabled, scripts};
use crate::systemctl::{self, Systemctl, below};
use crate::unit::Unit;

#[derive(ArgumentGroup)]
pub struct Unmasking {
    /// First removes a lasting mask.
    #[arg(default = false)]
    unmask: bool,
    /// First removes a runtime mask.
    #[arg(default = false)]
    unmask_runtime: bool,
}

impl Unmasking {
    pub fn apply(&self, sys: &Modify, unit: &Unit, root: Option<&str>) -> Result<()> {
        for (wanted, runtime) in [(self.unmask, false), (self.unmask_runtime, true)] {
            if wanted {
                remove_mask(sys, unit, runtime, root)?;
            }
        }
        Ok(())
    }
}

/// Makes a unit start at boot.
#[function(example = "service.enable ssh")]
pub fn enable(
    sys: &Modify,
    name: String,
    #[arg(default = false)] no_block: bool,
    #[arg(group)] unmasking: Unmasking,
    /// The folder of another system to act on.
    root: Option<String>,
) -> Result<bool> {
    let (unit, root) = (Unit::new(&name), root.as_deref());
    unit.refresh(sys)?;
    unmasking.apply(sys, &unit, root)?;
    match update_rc(sys, &name, root)? {
        Some(command) => systemctl::attempt(sys, command.arg("defaults")),
        None => {
            Systemctl::new("enable").option_if(no_block, "--no-block").root(root).change(sys, &unit)
        }
    }
}

/// Keeps a unit from starting at boot.
#[function(example = "service.disable bluetooth")]
pub fn disable(
    sys: &Modify,
    name: String,
    #[arg(default = false)] no_block: bool,
    root: Option<String>,
) -> Result<bool> {
    let (unit, root) = (Unit::new(&name), root.as_deref());
    unit.refresh(sys)?;
    let disabled = match update_rc(sys, &name, root)? {
        Some(command) => systemctl::attempt(sys, command.arg("remove")),
        None => Systemctl::new("disable")
            .option_if(no_block, "--no-block")
            .root(root)
            .attempt(sys, &unit),
    };
    // In Salt, this failure does not fail the job.
    sys.set_retcode(0);
    disabled
}

/// The start of the command that links an init script of this system, if `name` is one.
fn update_rc(sys: &Inspect, name: &str, root: Option<&str>) -> Result<Option<Command>> {
    let applies = root.is_none() && !name.starts_with('-') && which("update-rc.d").is_some();
    if !applies || !scripts(None)?.contains(name) {
        return Ok(None);
    }
    Ok(Some(systemctl::scoped(sys, "update-rc.d")?.args(["-f", name])))
}

/// Whether a unit starts at boot. One that cannot be disabled counts as enabled.
#[function(example = "service.enabled ssh")]
pub fn enabled(sys: &Inspect, name: String, root: Option<String>) -> Result<bool> {
    let (unit, root) = (Unit::new(&name), root.as_deref());
    let ask = |unit| Systemctl::new("is-enabled").root(root).ask(sys, unit);
    let answer = ask(&unit)?;
    if answer.stdout.text() == "alias" {
        let id = Systemctl::new("show").option("--property=Id").option("--value").root(root);
        return Ok(ask(&Unit::new(&id.ask(sys, &unit)?.stdout.text()))?.success());
    }
    if answer.success() {
        Ok(true)
    } else if name.contains('@') {
        is_wanted(&name, root)
    } else {
        Ok(scripts(root)?.contains(&name) && script_is_enabled(sys, root)?(&name))
    }
}

/// Whether an instance of a template is linked into some unit's `.wants` or the like.
fn is_wanted(instance: &str, root: Option<&str>) -> Result<bool> {
    let local = below(root, "/etc/systemd/system");
    Ok(file_names(&local)?.iter().any(|folder| local.join(folder).join(instance).is_symlink()))
}

/// The opposite of `service.enabled`.
#[function(example = "service.disabled ssh")]
pub fn disabled(sys: &Inspect, name: String, root: Option<String>) -> Result<bool> {
    Ok(!enabled(sys, name, root)?)
}

/// Keeps a unit from being started at all. With `runtime`, that lasts until the next boot.
#[function(example = "service.mask bluetooth")]
pub fn mask(
    sys: &Modify,
    name: String,
    #[arg(default = false)] runtime: bool,
    root: Option<String>,
) -> Result<bool> {
    let unit = Unit::new(&name);
    unit.refresh(sys)?;
    let mask = Systemctl::new("mask").option_if(runtime, "--runtime").root(root.as_deref());
    mask.change(sys, &unit).map_err(|cause| explain("mask", &name, cause))
}

/// Removes a unit's lasting mask, or its `runtime` one.
#[function(example = "service.unmask hostapd")]
pub fn unmask(
    sys: &Modify,
    name: String,
    #[arg(default = false)] runtime: bool,
    root: Option<String>,
) -> Result<bool> {
    let unit = Unit::new(&name);
    unit.refresh(sys)?;
    remove_mask(sys, &unit, runtime, root.as_deref())
        .map_err(|cause| explain("unmask", &name, cause))
}

/// Whether a unit has a lasting mask, or a `runtime` one.
#[function(example = "service.masked hostapd")]
pub fn masked(
    sys: &Inspect,
    name: String,
    #[arg(default = false)] runtime: bool,
    root: Option<String>,
) -> Result<bool> {
    let unit = Unit::new(&name);
    unit.refresh(sys)?;
    Ok(has_mask(&unit, runtime, root.as_deref()))
}

fn has_mask(unit: &Unit, runtime: bool, root: Option<&str>) -> bool {
    fs::read_link(unit.local_file(runtime, root))
        .is_ok_and(|target| target == Path::new("/dev/null"))
}

fn remove_mask(sys: &Modify, unit: &Unit, runtime: bool, root: Option<&str>) -> Result<bool> {
    if !has_mask(unit, runtime, root) {
        return Ok(true);
    }
    Systemctl::new("unmask").option_if(runtime, "--runtime").root(root).change(sys, unit)
}

fn explain(verb: &str, name: &str, cause: Error) -> Error {
    let message = format!("Failed to {verb} service '{name}'. Additional info follows:\n\n{cause}");
    Error::new(cause.kind, message)
}
