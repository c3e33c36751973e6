//! `file.retention_schedule`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_timetable::{Local, format_time, parse_time};

use super::pending;
use crate::path::Name;
use crate::times::wall_clock;
use crate::tree;

/// Each rule with what tells its periods apart. For `most_recent`, each file is a period.
const RULES: [(&str, Option<&str>); 6] = [
    ("most_recent", None),
    ("first_of_hour", Some("%Y%m%d%H")),
    ("first_of_day", Some("%Y%m%d")),
    ("first_of_week", Some("%Y%V")),
    ("first_of_month", Some("%Y%m")),
    ("first_of_year", Some("%Y")),
];

struct Backup {
    /// On the wall clock, then in nanoseconds.
    time: (Local, i64),
    name: PathBuf,
    is_retained: bool,
}

/// Thins out a folder of backups, and removes every file or folder in it that no rule retains.
#[state(
    example = "/srv/backups: {file.retention_schedule: [retain: {most_recent: 5, first_of_month: all}]}"
)]
pub fn retention_schedule(
    sys: &Inspect,
    name: Name,
    /// A number or `all` for any of `most_recent`, `first_of_hour`, `first_of_day`,
    /// `first_of_week`, `first_of_month` and `first_of_year`.
    retain: Map,
    /// Takes the times from the names, such as `db-%Y%m%d.tar`, and spares other names.
    strptime_format: Option<String>,
    _timezone: Unsupported,
) -> Result<Plan> {
    name.require_absolute()?;
    if !name.is_dir() {
        bail!("Name provided to file.retention must be a directory");
    } else if retain.is_empty() {
        bail!("retain names no rule, so every backup would be removed");
    }
    let (mut backups, mut ignored) = (Vec::new(), vec![PathBuf::from("."), "..".into()]);
    for entry in tree::walk(sys, &name, Some(1))? {
        let name = PathBuf::from(entry.path.file_name().unwrap_or_default());
        match time_of(&entry.path, strptime_format.as_deref().filter(|text| !text.is_empty()))? {
            Some(time) => backups.push(Backup { time, name, is_retained: false }),
            None => ignored.push(name),
        }
    }
    backups.sort_unstable_by(|one, other| (one.time, &one.name).cmp(&(other.time, &other.name)));
    for (rule, count) in retain {
        apply_rule(&mut backups, &rule.to_string(), count)?;
    }
    let (mut retained, mut deleted) = (Vec::new(), Vec::new());
    for backup in backups {
        if backup.is_retained { &mut retained } else { &mut deleted }.push(backup.name);
    }
    for names in [&mut retained, &mut deleted, &mut ignored] {
        names.sort();
        names.reverse();
    }
    let count = deleted.len();
    let mut forecast = Done::new(format!("{count} backups would have been removed from {name}.\n"));
    let mut done = Done::new(format!("{count} backups were removed from {name}.\n"));
    if count > 0 {
        done.changes =
            map! { "retained" => retained, "deleted" => deleted.clone(), "ignored" => ignored };
        forecast = pending(forecast.comment, done.changes.clone());
    }
    Ok(Plan::with_forecast(forecast, move |sys| {
        deleted.iter().try_for_each(|file| tree::remove(sys, &name.join(file)).map(drop))?;
        Ok(done)
    }))
}

/// `None` for what is no backup.
fn time_of(path: &Path, format: Option<&str>) -> Result<Option<(Local, i64)>> {
    /// The start of the year 1000. Python reads no year of fewer than four digits.
    const EARLIEST: Local = -30_610_224_000;
    let Some(format) = format else {
        let Ok(found) = path.symlink_metadata() else { return Ok(None) };
        return Ok(Some((wall_clock(found.mtime())?, found.mtime_nsec())));
    };
    match parse_time(&path.file_name().unwrap_or_default().to_string_lossy(), format) {
        Ok(time) => Ok((time >= EARLIEST).then_some((time, 0))),
        // A complaint about the name quotes that first. Any other is about the format.
        Err(error) if error.message.starts_with('\'') => Ok(None),
        Err(error) => Err(error),
    }
}

/// Retains the first backup of each of the latest periods. `backups` are in the order of time.
fn apply_rule(backups: &mut [Backup], rule: &str, count: Value) -> Result<()> {
    let Some((_, period)) = RULES.iter().find(|(known, _)| *known == rule) else {
        bail!("retain has the unknown rule '{rule}'")
    };
    let count = match count.as_str() {
        Some("all") => usize::MAX,
        // Salt keeps one week more than it is asked to.
        _ => count.parse::<usize>().context(rule)?.saturating_add((rule == "first_of_week").into()),
    };
    let mut firsts = Map::new();
    for (place, backup) in backups.iter().enumerate() {
        let key = period.map_or(format!("{place:07}"), |period| format_time(backup.time.0, period));
        firsts.get_or_insert(key, place);
    }
    for (_, place) in firsts.sorted().unwrap_or_default().into_iter().rev().take(count) {
        backups[place.clone().parse::<usize>()?].is_retained = true;
    }
    Ok(())
}
