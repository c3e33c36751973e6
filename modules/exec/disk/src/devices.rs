//! Block devices, and the file systems on them.

use std::path::Path;

use pinch_procfs::{mounts, named, rows};
use pinch_sdk::fs::which;
use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;

use crate::Device;

const PROPERTIES: &str = "getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect \
    getsize getsize64 getra getfra";

/// Salt reports only whether these programs succeed, so the cause goes to the log.
fn succeeds(sys: &Modify, command: Command) -> Result<bool> {
    let output = sys.run(command)?;
    sys.set_retcode(output.retcode);
    Ok(output.checked().inspect_err(|error| sys.log(Level::Error, error.to_string())).is_ok())
}

/// Returns the UUID, label, type and other tags of block devices.
#[function(example = "disk.blkid token=TYPE=vfat")]
pub fn blkid(
    sys: &Inspect,
    /// The only device to report.
    device: Option<Device>,
    /// Reports only devices with this tag, such as `LABEL=bootfs`.
    token: Option<String>,
) -> Result<Map> {
    let command = Command::new("blkid").args(token.iter().flat_map(|token| ["-t", token]));
    let output = sys.probe(command.args(device.map(|device| device.0)))?;
    sys.set_retcode(output.retcode);
    let text = output.stdout.text();
    let lines = text.lines().filter_map(|line| line.split_once(": "));
    Ok(lines.map(|(device, tags)| (device, parse_tags(tags))).collect())
}

/// `NAME="value"`, repeated. A backslash protects the character after it.
fn parse_tags(mut text: &str) -> Map {
    let mut tags = Map::new();
    while let Some((name, rest)) = text.split_once("=\"") {
        let (mut value, mut characters) = (String::new(), rest.chars());
        while let Some(character) = characters.next().filter(|it| *it != '"') {
            value.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        tags.insert(name.trim(), value);
        text = characters.as_str();
    }
    tags
}

/// Returns what `blockdev` knows of a device, or False if it is none.
#[function(example = "disk.dump /dev/mmcblk0")]
pub fn dump(
    sys: &Inspect,
    device: Device,
    /// The only entries to return, such as `[getro, getsize64]`.
    #[arg(default = ())]
    args: OneOrMany<String>,
) -> Result<Value> {
    if let Some(unknown) = args.iter().find(|arg| !PROPERTIES.split(' ').any(|it| it == *arg)) {
        return Err(Error::invalid(format!("'{unknown}' is not one of {PROPERTIES}")));
    }
    let options = PROPERTIES.split(' ').map(|name| format!("--{name}"));
    let output = sys.probe(Command::new("blockdev").args(options).arg(device.0))?;
    if !output.success() {
        sys.set_retcode(output.retcode);
        return Ok(false.into());
    }
    let mut all = named(PROPERTIES, output.stdout.text().lines().map(Value::from).collect());
    all.retain(|name, _| args.is_empty() || args.contains(&name.to_string()));
    Ok(all.into())
}

/// Changes settings of a block device, and returns their new values.
#[function(example = "disk.tune /dev/sda read-ahead=1024")]
pub fn tune(
    sys: &Modify,
    device: Device,
    /// `read-ahead` and `filesystem-read-ahead` in sectors; `read-only=True` or `read-write=True`.
    #[arg(keywords)]
    kwargs: Map,
) -> Result<Value> {
    let (mut words, mut asked, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for (name, value) in kwargs {
        let (name, value) = (name.to_string(), value.to_string());
        let (option, property) = match (name.as_str(), value.parse::<u32>().is_ok()) {
            ("read-ahead", true) => ("--setra", "getra"),
            ("filesystem-read-ahead", true) => ("--setfra", "getfra"),
            ("read-only", _) if value == "True" => ("--setro", "getro"),
            ("read-write", _) if value == "True" => ("--setrw", "getro"),
            _ => {
                invalid.push(format!("{name}={value}"));
                continue;
            }
        };
        words.push(option.to_owned());
        words.extend((property != "getro").then_some(value));
        asked.push(property.to_owned());
    }
    if !invalid.is_empty() {
        return Err(Error::invalid(format!("Invalid keyword arguments: {}", invalid.join(", "))));
    }
    let _ = sys.run(Command::new("blockdev").args(words).arg(&device.0))?.checked()?;
    dump(sys, device, OneOrMany(asked))
}

/// Erases the signatures of file systems and partition tables from a device.
#[function(example = "disk.wipe /dev/sda1")]
pub fn wipe(sys: &Modify, device: Device) -> Result<bool> {
    succeeds(sys, Command::new("wipefs").arg("-a").arg(device.0))
}

/// Grows an ext file system to fill its device. Returns True, or None if that fails.
#[function(example = "disk.resize2fs /dev/mmcblk0p2")]
pub fn resize2fs(sys: &Modify, device: Device) -> Result<Option<bool>> {
    Ok(succeeds(sys, Command::new("resize2fs").arg(device.0))?.then_some(true))
}

/// Makes a file system, and returns whether that succeeded.
#[function(example = "disk.format /dev/sda1 fs_type=vfat fat=32")]
pub fn format(
    sys: &Modify,
    device: Device,
    #[arg(default = "ext4")] fs_type: String,
    /// For ext, the bytes of space for each inode. For xfs, the size of one.
    inode_size: Option<u32>,
    /// For ext: 1 leaves the inode tables for the kernel to fill.
    lazy_itable_init: Option<bool>,
    /// For FAT: 12, 16 or 32.
    fat: Option<u32>,
    /// For ext and xfs: goes ahead even if the device seems to be in use.
    #[arg(default = false)]
    force: bool,
) -> Result<bool> {
    if fat.is_some_and(|bits| !matches!(bits, 12 | 16 | 32)) {
        return Err(Error::invalid("fat must be 12, 16 or 32"));
    }
    let (is_ext, is_xfs) = (fs_type.starts_with("ext"), fs_type == "xfs");
    let inode_prefix = if is_xfs { "size=" } else { "" };
    let lazy = lazy_itable_init.map(|lazy| format!("-E lazy_itable_init={}", u8::from(lazy)));
    let mut command = Command::new("mkfs").args(["-t", &fs_type]);
    for (name, applies, words) in [
        ("inode_size", is_ext || is_xfs, inode_size.map(|size| format!("-i {inode_prefix}{size}"))),
        ("lazy_itable_init", is_ext, lazy),
        ("fat", fs_type.ends_with("fat"), fat.map(|bits| format!("-F {bits}"))),
        ("force", is_ext || is_xfs, force.then(|| if is_xfs { "-f" } else { "-F" }.to_owned())),
    ] {
        match words {
            Some(words) if applies => command = command.args(words.split(' ')),
            Some(_) => sys.warn(format!("disk.format ignores {name} for {fs_type}")),
            None => {}
        }
    }
    Ok(succeeds(sys, command.arg(device.0))? && succeeds(sys, Command::new("sync"))?)
}

/// Returns the type of the file system on a device, or of the one that holds a path.
#[function(example = "disk.fstype /dev/mmcblk0p1")]
pub fn fstype(sys: &Inspect, device: Device) -> Result<String> {
    for (program, option) in [("lsblk", "-ofstype"), ("df", "--output=fstype")] {
        let Some(program) = which(program) else { continue };
        let text = sys.probe(Command::new(program).args([option, &device.0]))?.stdout.text();
        if let Some(row) = rows(text.lines().nth(1).unwrap_or("")).first() {
            return Ok(row[0].to_owned());
        }
        // A device without a file system is not one of the type of `/dev`.
        if device.0.starts_with("/dev/") && !mounts()?.iter().any(|it| it.device == device.0) {
            break;
        }
    }
    Ok(String::new())
}

/// Returns the type of the file system that holds a path.
#[function(example = "disk.get_fstype_from_path /var/log")]
pub fn get_fstype_from_path(path: String) -> Result<Option<String>> {
    let real = Path::new(&path).ancestors().find_map(|path| path.canonicalize().ok());
    let real = real.unwrap_or_default();
    let holders = mounts()?.into_iter().filter(|mount| real.starts_with(&mount.point));
    Ok(holders.max_by_key(|mount| mount.point.len()).map(|mount| mount.kind))
}
