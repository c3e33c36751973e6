//! The time zone, and whether the hardware clock keeps UTC.
#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::path::Path;

use pinch_procfs::systemd_is_running;
use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::prelude::*;
use pinch_textfile::{Edit, LineFile, Workroom, require_plain};

pinch_sdk::module! {
    functions "timezone": [
        get_zone, get_zonecode, get_offset, set_zone, zone_compare, get_hwclock, set_hwclock,
    ],
    states "timezone": [system],
}

const ZONES: &str = "/usr/share/zoneinfo/";
const LOCALTIME: &str = "/etc/localtime";
const TIMEZONE: &str = "/etc/timezone";
const ADJTIME: &str = "/etc/adjtime";

/// Returns the name of the time zone.
#[function(example = "timezone.get_zone")]
fn get_zone(sys: &Inspect) -> Result<String> {
    match linked_zone() {
        Some(zone) => Ok(zone),
        None => Ok(sys.read_text(TIMEZONE)?.trim().into()),
    }
}

/// The zone that `/etc/localtime` names, unless that is a copy.
fn linked_zone() -> Option<String> {
    match fs::read_link(LOCALTIME) {
        Ok(target) => Some(target.to_str()?.split_once(ZONES)?.1.into()),
        Err(_) => (!Path::new(LOCALTIME).exists()).then(|| "UTC".into()),
    }
}

/// Returns the zone's present abbreviation, such as `CEST`.
#[function(example = "timezone.get_zonecode")]
fn get_zonecode(sys: &Inspect) -> Result<String> {
    date(sys, "+%Z")
}

/// Returns the present offset from UTC, such as `+0200`.
#[function(example = "timezone.get_offset")]
fn get_offset(sys: &Inspect) -> Result<String> {
    date(sys, "+%z")
}

// The agent's own C library may still have the zone that it started in.
fn date(sys: &Inspect, format: &str) -> Result<String> {
    Ok(sys.probe(Command::new("date").arg(format))?.checked()?.stdout.text())
}

/// Sets the time zone. Running programs may keep the old one until they restart.
#[function(example = "timezone.set_zone Europe/Oslo")]
fn set_zone(sys: &Modify, timezone: String) -> Result<Value> {
    if let Some(complaint) = unknown_zone(&timezone) {
        return Ok(complaint.into());
    }
    if systemd_is_running() {
        // This tells the programs that listen for it. The files are set whether or not it works.
        let told = sys.run(Command::new("timedatectl").args(["set-timezone", &timezone]));
        if let Err(error) = told.and_then(|output| output.checked()) {
            sys.warn(error.message);
        }
    }
    let _turn = Workroom::wait_for_turn(sys, "settings");
    let staged = format!("/etc/{TEMPORARY_PREFIX}localtime");
    // Only a power cut leaves one.
    let _ = fs::remove_file(&staged);
    std::os::unix::fs::symlink(format!("{ZONES}{timezone}"), &staged)
        .and_then(|()| fs::rename(&staged, LOCALTIME))
        .and_then(|()| File::open("/etc")?.sync_all())
        .context("cannot link /etc/localtime")?;
    pinch_textfile::save(sys, TIMEZONE.as_ref(), (timezone + "\n").as_bytes())?;
    Ok(true.into())
}

fn unknown_zone(zone: &str) -> Option<String> {
    let path = format!("{ZONES}{zone}");
    let is_known = require_plain("zone", zone, "/_+-").is_ok()
        && fs::read(&path).is_ok_and(|rules| rules.starts_with(b"TZif"));
    (!is_known).then(|| format!("Zone does not exist: {path}"))
}

/// Returns whether this is the system's time zone.
#[function(example = "timezone.zone_compare Europe/Oslo")]
fn zone_compare(timezone: String) -> bool {
    match linked_zone() {
        Some(zone) => zone == timezone,
        None => fs::read(format!("{ZONES}{timezone}"))
            .is_ok_and(|rules| fs::read(LOCALTIME).is_ok_and(|own| own == rules)),
    }
}

/// Returns what the hardware clock keeps: `UTC` or `localtime`.
#[function(example = "timezone.get_hwclock")]
fn get_hwclock() -> Result<&'static str> {
    let adjtime = LineFile::read(ADJTIME.as_ref())?;
    let is_local = adjtime.lines().nth(2) == Some("LOCAL");
    Ok(if is_local { "localtime" } else { "UTC" })
}

/// Says what the hardware clock keeps.
#[function(example = "timezone.set_hwclock UTC")]
fn set_hwclock(
    sys: &Modify,
    /// `UTC` or `localtime`.
    clock: String,
) -> Result<bool> {
    let (is_local, mode) = match clock.to_ascii_lowercase().as_str() {
        "utc" => ("false", "UTC"),
        "localtime" => ("true", "LOCAL"),
        _ => return Err(Error::invalid("Only 'UTC' and 'localtime' are allowed")),
    };
    if systemd_is_running() {
        let _ =
            sys.run(Command::new("timedatectl").args(["set-local-rtc", is_local]))?.checked()?;
        return Ok(true);
    }
    // Its lines are the drift, the time of the last calibration, and the mode.
    let mut adjtime = LineFile::lock(sys, ADJTIME.as_ref())?;
    let mut count = 0;
    adjtime.edit(&mut |_| {
        count += 1;
        if count == 3 { Edit::Replace(mode.into()) } else { Edit::Keep }
    });
    for line in ["0.0 0 0.0", "0", mode].iter().skip(count) {
        adjtime.push(line);
    }
    adjtime.save(sys).map(|()| true)
}

/// Keeps the time zone set.
#[state(example = "Europe/Oslo: timezone.system")]
fn system(
    _sys: &Inspect,
    name: String,
    /// Makes the hardware clock keep UTC. `False` leaves it as it is.
    #[arg(default = true)]
    utc: bool,
) -> Result<Plan> {
    let is_local = get_hwclock()? == "localtime";
    let (sets_zone, sets_clock) = (!zone_compare(name.clone()), utc && is_local);
    let explain = move |done: Done| match utc || is_local {
        true => done,
        false => done.warn("The hardware clock stays in UTC: timezone.set_hwclock changes that"),
    };
    if !sets_zone && !sets_clock {
        let clock = if utc { format!(", UTC already set to {name}") } else { String::new() };
        return Ok(explain(Done::new(format!("Timezone {name} already set{clock}"))).into());
    }
    if sets_zone && let Some(complaint) = unknown_zone(&name) {
        return Ok(Plan::fail(complaint));
    }
    let describe = |zone: String, clock: &str| match (sets_zone, sets_clock) {
        (true, true) => format!("{zone}, {clock}"),
        (true, false) => zone,
        (false, _) => clock.into(),
    };
    let forecast =
        describe(format!("Timezone {name} needs to be set"), "UTC needs to be set to True");
    let mut done = explain(Done::new(describe(format!("Set timezone {name}"), "Set UTC to True")));
    Ok(Plan::change(forecast, move |sys| {
        if sets_zone {
            set_zone(sys, name.clone())?;
            done.changes.insert("timezone", name);
        }
        if sets_clock {
            if let Err(error) = set_hwclock(sys, "UTC".into()) {
                let failure = Done::failed(format!("Failed to set UTC to True: {error}"));
                return Ok(failure.with_changes(done.changes));
            }
            done.changes.insert("utc", true);
        }
        Ok(done)
    }))
}
