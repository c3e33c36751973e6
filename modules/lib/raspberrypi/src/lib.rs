//! Which Raspberry Pi this is, and where its boot files are.
#![forbid(unsafe_code)]

mod revision;

use std::path::Path;

use pinch_collect::{bytes, fields, text};
use pinch_sdk::{Result, bail};
pub use revision::Revision;

/// A text property of the device tree, such as `hat/vendor`.
pub fn tree_text(property: &str) -> Option<String> {
    Some(text(format!("/proc/device-tree/{property}"))?.trim_end_matches('\0').to_owned())
}

/// A 32-bit property of the device tree.
pub fn tree_number(property: &str) -> Option<u32> {
    Some(u32::from_be_bytes(bytes(format!("/proc/device-tree/{property}"))?.try_into().ok()?))
}

fn cpuinfo(wanted: &str) -> Option<String> {
    let all = text("/proc/cpuinfo")?;
    fields(&all, ':').find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
}

/// Only Raspberry Pi's own kernels have it in `cpuinfo`.
pub fn revision_code() -> Option<u32> {
    tree_number("system/linux,revision")
        .or_else(|| u32::from_str_radix(&cpuinfo("Revision")?, 16).ok())
}

pub fn serial() -> Option<String> {
    tree_text("serial-number").or_else(|| cpuinfo("Serial"))
}

/// The row of `/etc/fstab` or `/proc/mounts` for a mount point, as its fields.
pub fn mount_row(table: &str, mount_point: &str) -> Option<Vec<String>> {
    let table = text(table)?;
    let is_wanted =
        |row: &&str| !row.starts_with('#') && row.split_whitespace().nth(1) == Some(mount_point);
    let row = table.lines().map(str::trim).rfind(is_wanted)?;
    Some(row.split_whitespace().map(str::to_owned).collect())
}

/// The folder of the `config.txt` that the firmware reads.
pub fn boot_folder() -> Result<&'static str> {
    if Path::new("/boot/firmware/config.txt").is_file() {
        return Ok("/boot/firmware");
    }
    // Where the partition has moved, `/boot/config.txt` is a note that says so, or is stale.
    let older = text("/boot/config.txt");
    let has_moved = older.as_ref().is_some_and(|note| note.contains("moved to /boot/firmware"))
        || mount_row("/etc/fstab", "/boot/firmware").is_some();
    if has_moved {
        bail!("/boot/firmware has no config.txt: is the boot partition mounted?");
    }
    if older.is_none() {
        bail!("neither /boot/firmware nor /boot has a config.txt: is the boot partition mounted?");
    }
    Ok("/boot")
}
