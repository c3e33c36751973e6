//! The many names of one device: a path, a link, a tag such as `UUID=`, or a remote source.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use pinch_sdk::prelude::*;

use crate::active::{Mount, printed_sources};
use crate::fields::{is_same, real_path, unescape};

/// For each block device, its UUID and its other tags.
pub fn tags(sys: &Inspect) -> Result<Map> {
    sys.query("disk.blkid", list![])?.parse()
}

fn tag_of(device: &str) -> Option<(String, &str)> {
    let (name, value) = device.split_once('=')?;
    let name = name.to_ascii_uppercase();
    let is_tag = matches!(name.as_str(), "UUID" | "LABEL" | "PARTUUID" | "PARTLABEL");
    is_tag.then_some((name, value.trim_matches('"')))
}

/// The paths that a tag or a path stands for. Any other source has none.
pub fn paths(sys: &Inspect, device: &str) -> Result<Vec<String>> {
    let device = unescape(device);
    let Some((name, wanted)) = tag_of(&device) else {
        let exists = device.starts_with('/') && Path::new(&device).exists();
        return Ok(exists.then(|| real_path(&device)).into_iter().collect());
    };
    let is_wanted = |value: &str| {
        value == wanted || name.ends_with("UUID") && value.eq_ignore_ascii_case(wanted)
    };
    let mut found = tags(sys)?;
    found.retain(|_, tags| tags.get(&name).and_then(Value::as_str).is_some_and(is_wanted));
    Ok(found.keys().map(|path| real_path(&path.to_string())).collect())
}

/// Whether it names something on this machine that is not there. `//host/share` does not.
pub fn is_missing(sys: &Inspect, device: &str) -> Result<bool> {
    let is_local = tag_of(device).is_some() || device.starts_with('/') && !device.starts_with("//");
    Ok(is_local && paths(sys, device)?.is_empty())
}

/// How Salt's messages spell a device once it is resolved.
pub fn resolved(device: &str) -> String {
    match (tag_of(device), device.split_once('#')) {
        (Some((name, value)), _) if name == "UUID" => value.to_ascii_lowercase(),
        _ if device.starts_with('/') => real_path(device),
        // The old form of a FUSE source, such as `sshfs#host:`.
        (None, Some((_, source))) => source.into(),
        _ => device.into(),
    }
}

/// The names that a mount's device goes by.
pub fn names(sys: &Inspect, mount: &Mount) -> Result<Vec<String>> {
    let device = unescape(&mount.device);
    let real = real_path(&Path::new("/").join(&device).to_string_lossy());
    let (sources, tags) = (printed_sources(sys)?, tags(sys)?);
    let tag = |name| tags.get(&device)?.get(name)?.as_str();
    let uuid = tag("UUID").map(str::to_ascii_lowercase);
    let mut names = vec![device.clone(), real];
    for name in [sources.get_str(&unescape(&mount.point)), uuid.as_deref(), tag("LABEL")] {
        names.extend(name.map(String::from).filter(|name| !names.contains(name)));
    }
    Ok(names)
}

/// Whether `device` is what is mounted there.
pub fn is_source(sys: &Inspect, device: &str, mount: &Mount) -> Result<bool> {
    if is_same(device, &mount.device) {
        return Ok(true);
    }
    let mut spellings = paths(sys, device)?;
    if spellings.iter().any(|path| is_node_of(path, mount) || is_bound(path, mount)) {
        return Ok(true);
    }
    spellings.push(resolved(device));
    let names = names(sys, mount)?;
    Ok(names.iter().any(|name| spellings.iter().any(|spelling| is_same(name, spelling))))
}

/// By number, since the kernel may call the root's device `/dev/root`, which does not exist.
fn is_node_of(path: &str, mount: &Mount) -> bool {
    fs::metadata(path).is_ok_and(|node| {
        let (major, minor) = (rustix::fs::major(node.rdev()), rustix::fs::minor(node.rdev()));
        node.file_type().is_block_device() && mount.number == format!("{major}:{minor}")
    })
}

fn is_bound(path: &str, mount: &Mount) -> bool {
    let identity = |path: &str| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    identity(path).is_some_and(|source| identity(&unescape(&mount.point)) == Some(source))
}

/// Spells a device as `mount_by` asks, if exactly one device fits.
pub fn convert(sys: &Inspect, device: &str, mount_by: Option<&str>) -> Result<Option<String>> {
    let form = mount_by.unwrap_or_default().to_ascii_uppercase();
    let is_path = form == "DEVICE";
    if form.is_empty() || device.starts_with(&if is_path { "/".into() } else { format!("{form}=") })
    {
        return Ok(Some(device.into()));
    }
    let found = paths(sys, device)?;
    let [path] = found.as_slice() else { return Ok(None) };
    let tags = tags(sys)?;
    let listed = tags.iter().find(|(other, _)| real_path(&other.to_string()) == *path);
    Ok(listed.and_then(|(path, tags)| match is_path {
        true => Some(path.to_string()),
        false => Some(format!("{form}={}", tags.get(&form)?)),
    }))
}
