//! The `service` module of a host that has booted with systemd.
#![forbid(unsafe_code)]

mod boot;
mod control;
mod listing;
mod systemctl;
mod unit;

use boot::{disable, disabled, enable, enabled, mask, masked, unmask};
use control::{force_reload, reload, restart, start, stop};
use listing::{execs, get_all, get_disabled, get_enabled, get_running, get_static, show};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use unit::Unit;

pinch_sdk::module! {
    needs: [program("systemctl"), path("/run/systemd/system")],
    functions "service": [
        start, stop, restart, reload, force_reload, status, available, missing, enable, disable,
        enabled, disabled, mask, unmask, masked, get_all, get_enabled, get_disabled, get_static,
        get_running, show, execs, systemctl_reload, offline, firstboot,
    ],
}

/// Whether a unit is active. A glob gives the answer for each unit that matches.
#[function(example = "service.status ssh")]
fn status(
    sys: &Inspect,
    name: String,
    /// Ignored, with a warning: systemd knows its units' processes.
    sig: Option<String>,
) -> Result<Value> {
    if sig.is_some_and(|sig| !sig.is_empty()) {
        sys.warn(format!("'sig' is ignored for {name}: systemd knows whether it runs"));
    }
    let is_active = |name: &str| Ok(Unit::new(name).refresh(sys)?.active);
    if !glob::is_pattern(&name) {
        return is_active(&name).map(Value::from);
    }
    let matching = get_all(None)?.into_iter().filter(|unit| glob::matches(&name, unit));
    matching
        .map(|unit| Ok((unit.clone(), is_active(&unit)?)))
        .collect::<Result<Map>>()
        .map(Value::from)
}

/// Whether systemd knows a unit.
#[function(example = "service.available ssh")]
fn available(sys: &Inspect, name: String) -> Result<bool> {
    if offline() {
        bail!("Cannot run in offline mode. Failed to get information on unit '{name}'");
    }
    Ok(Unit::new(&name).refresh(sys)?.known)
}

/// The opposite of `service.available`.
#[function(example = "service.missing ssh")]
fn missing(sys: &Inspect, name: String) -> Result<bool> {
    Ok(!available(sys, name)?)
}

/// Makes systemd read its unit files again.
#[function(example = "service.systemctl_reload")]
fn systemctl_reload(sys: &Modify) -> Result<bool> {
    systemctl::daemon_reload(sys).map(|()| true)
}

/// Whether systemd is installed but not running, as in a chroot.
#[function(example = "service.offline")]
fn offline() -> bool {
    !systemctl::booted()
}

#[derive(ArgumentGroup)]
struct FirstBoot {
    locale: Option<String>,
    /// The locale of messages.
    locale_message: Option<String>,
    keymap: Option<String>,
    timezone: Option<String>,
    hostname: Option<String>,
    machine_id: Option<String>,
    /// Another root, such as an image that is being prepared.
    root: Option<String>,
}

/// Has `systemd-firstboot` make those of these settings that the system does not have yet.
#[function(example = "service.firstboot hostname=pump-7 root=/mnt/image")]
fn firstboot(sys: &Modify, #[arg(group)] given: FirstBoot) -> Result<bool> {
    let settings = [
        ("locale", given.locale),
        ("locale-messages", given.locale_message),
        ("keymap", given.keymap),
        ("timezone", given.timezone),
        ("hostname", given.hostname),
        ("machine-id", given.machine_id),
        ("root", given.root),
    ];
    let options = settings.into_iter().filter_map(|(name, value)| {
        value.filter(|value| !value.is_empty()).map(|value| format!("--{name}={value}"))
    });
    sys.run(Command::new("systemd-firstboot").args(options))?.checked().map(|_| true)
}
