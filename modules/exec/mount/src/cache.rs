//! The options that each mount was last given, so that dropping one is noticed.

use std::path::PathBuf;

use pinch_sdk::fs::{read_if_exists, replace};
use pinch_sdk::prelude::*;
use pinch_textfile::Workroom;

/// Salt's own file, in its format.
fn path(sys: &Inspect) -> Result<PathBuf> {
    Ok(sys.option::<PathBuf>("cachedir")?.join("mounts"))
}

/// A damaged file counts as empty, and the next write mends it.
fn read(sys: &Inspect) -> Result<Map> {
    let Ok(Some(text)) = read_if_exists(&path(sys)?) else { return Ok(Map::new()) };
    let cache = sys.query("slsutil.deserialize", list!["yaml", text]).unwrap_or_default();
    Ok(cache.get("mounts").and_then(Value::as_map).cloned().unwrap_or_default())
}

pub fn update(sys: &Modify, name: &str, entry: Option<Map>) -> Result<bool> {
    let _turn = Workroom::wait_for_turn(sys, "mounts");
    let (mut mounts, entry) = (read(sys)?, entry.map(Value::from));
    if mounts.get(name) != entry.as_ref() {
        match entry {
            Some(entry) => mounts.insert(name, entry),
            None => mounts.remove(name),
        };
        let text = sys.query("slsutil.serialize", list!["yaml", map! { "mounts" => mounts }])?;
        let path = path(sys)?;
        sys.will_stage(&path);
        // Options may hold a password.
        replace(&path, format!("{text}\n").as_bytes(), 0o600)?;
    }
    Ok(true)
}

/// Returns what `mount.mounted` last asked of a mount point.
#[function(example = "mount.read_mount_cache /mnt/data")]
pub fn read_mount_cache(sys: &Inspect, name: String) -> Result<Value> {
    Ok(read(sys)?.remove(&name).unwrap_or_else(|| Map::new().into()))
}

/// Records what was asked of a mount point.
#[function(example = "mount.write_mount_cache /mnt/data /dev/sda1 False ext4 '[noatime]'")]
pub fn write_mount_cache(
    sys: &Modify,
    real_name: String,
    device: String,
    mkmnt: bool,
    fstype: String,
    mount_opts: Value,
) -> Result<bool> {
    let entry =
        map! { "device" => device, "fstype" => fstype, "mkmnt" => mkmnt, "opts" => mount_opts };
    update(sys, &real_name, Some(entry))
}

/// Forgets what was asked of a mount point.
#[function(example = "mount.delete_mount_cache /mnt/data")]
pub fn delete_mount_cache(sys: &Modify, real_name: String) -> Result<bool> {
    update(sys, &real_name, None)
}
