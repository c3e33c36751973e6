//! Functions on the copies that `backup: minion` keeps.

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_timetable::{format_time, parse_time};

use crate::access::{self, Access};
use crate::content::Content;
use crate::path::{self as paths, Name};
use crate::{backup, tree, write};

/// The copies of each file in a folder, newest first, as `file.list_backups` describes them.
fn copies_in(sys: &Inspect, folder: &Path, limit: Option<usize>) -> Result<Map> {
    const SAMPLE: &str = "_Mon_Jan_01_00:00:00_000000_2024";
    let mut dated = Map::new();
    for entry in tree::walk(sys, &backup::place_in_cache(sys, folder)?, Some(1))? {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let split = name.split_at_checked(name.len().saturating_sub(SAMPLE.len()));
        let (Some((original, stamp)), Ok(found)) = (split, entry.path.metadata()) else { continue };
        let Ok(time) = parse_time(stamp, &backup::stamp("%f")) else { continue };
        let microseconds = stamp.rsplit('_').nth(1).unwrap_or_default();
        let copy = map! {
            "Backup Time" => format_time(time, "%a %b %d %Y %H:%M:%S.") + microseconds,
            "Size" => found.len(),
            "Location" => entry.path,
        };
        let age = format_time(time, "%Y%m%d%H%M%S") + microseconds + original;
        dated.insert(age, map! { original => copy });
    }
    let mut files = Map::new();
    let newest_first = dated.sorted().unwrap_or_default().into_iter().rev();
    for (original, copy) in newest_first.filter_map(|(_, pair)| pair.as_map()).flatten() {
        if let Value::Map(copies) = files.get_or_insert(original, Map::new())
            && limit.is_none_or(|limit| copies.len() < limit)
        {
            copies.insert(copies.len(), copy);
        }
    }
    Ok(files)
}

/// Returns the time, size and place of each backup of a file, by number. The newest is 0.
#[function(example = "file.list_backups /etc/hosts")]
pub fn list_backups(sys: &Inspect, path: Name, limit: Option<usize>) -> Result<Value> {
    let mut files = copies_in(sys, &path.folder(), limit)?;
    Ok(files.remove(paths::basename(path.as_str())).unwrap_or_else(|| Map::new().into()))
}

/// Another name for `file.list_backups`.
#[function(example = "file.list_backup /etc/hosts")]
pub fn list_backup(sys: &Inspect, path: Name, limit: Option<usize>) -> Result<Value> {
    list_backups(sys, path, limit)
}

/// As `file.list_backups`, for each file of a folder. End the path with `/`.
#[function(example = "file.list_backups_dir /etc/")]
pub fn list_backups_dir(sys: &Inspect, path: Name, limit: Option<usize>) -> Result<Map> {
    copies_in(sys, &path.folder(), limit)
}

#[derive(ArgumentGroup)]
pub struct Backup {
    path: Name,
    /// Its number in `file.list_backups`.
    backup_id: String,
}

impl Backup {
    /// Salt returns its complaints here, rather than fail.
    fn act(&self, sys: &Inspect, action: &dyn Fn(&Path) -> Result<String>) -> Result<Map> {
        let outcome = self.locate(sys).and_then(|copy| action(&copy));
        sys.check_cancelled()?;
        let result = outcome.is_ok();
        Ok(map! { "result" => result, "comment" => outcome.unwrap_or_else(|error| error.message) })
    }

    fn locate(&self, sys: &Inspect) -> Result<PathBuf> {
        let Self { path, backup_id } = self;
        let Ok(number) = backup_id.parse::<i64>() else { bail!("Invalid backup_id '{backup_id}'") };
        let copies: Map = list_backups(sys, path.clone(), None)?.parse()?;
        match copies.get(&Value::Int(number)).and_then(|copy| copy.get("Location")) {
            Some(place) => place.clone().parse(),
            None => bail!("backup_id '{backup_id}' does not exist for {path}"),
        }
    }
}

/// Puts a backup's content back, after making a backup of the file as it is.
#[function(example = "file.restore_backup /etc/hosts 0")]
pub fn restore_backup(sys: &Modify, #[arg(group)] chosen: Backup) -> Result<Map> {
    let path = &chosen.path;
    chosen.act(sys, &|copy| {
        sys.keep(copy)?;
        let access = if path.exists() {
            backup::to_cache(sys, path, &"minion".into())?;
            Access::default()
        } else {
            Access::like(&access::metadata(copy, true)?)
        };
        write::put(sys, &paths::resolve(path), &Content::File(copy.into()), &access)?;
        Ok(format!("Successfully restored {} to {path}", copy.display()))
    })
}

/// Deletes a backup.
#[function(example = "file.delete_backup /etc/hosts 0")]
pub fn delete_backup(sys: &Modify, #[arg(group)] chosen: Backup) -> Result<Map> {
    chosen.act(sys, &|copy| {
        fs::remove_file(copy).with_context(|| format!("Unable to remove {}", copy.display()))?;
        Ok(format!("Successfully removed {}", copy.display()))
    })
}

/// Another name for `file.delete_backup`.
#[function(example = "file.remove_backup /etc/hosts 0")]
pub fn remove_backup(sys: &Modify, #[arg(group)] chosen: Backup) -> Result<Map> {
    delete_backup(sys, chosen)
}
