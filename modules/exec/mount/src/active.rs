//! What is mounted now.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_textfile::LineFile;

use crate::device;
use crate::fields::{Words, is_same, real_path, unescape};
use crate::options::with_numeric_id;

/// A line of `mountinfo`. The paths are still escaped.
pub struct Mount {
    id: String,
    parent: String,
    /// The device's, as `major:minor`.
    pub number: String,
    root: String,
    pub point: String,
    pub opts: Words,
    pub fstype: String,
    pub device: String,
    pub superopts: Words,
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let mut fields = own.split(' ').take(6).chain(shared.split(' '));
        let mut next = || fields.next().map(String::from);
        Some(Self {
            id: next()?,
            parent: next()?,
            number: next()?,
            root: next()?,
            point: next()?,
            opts: Words::split(&next()?),
            fstype: next()?,
            device: next()?,
            superopts: Words::split(&next()?),
        })
    }

    fn all() -> Result<Vec<Self>> {
        let table = LineFile::read("/proc/self/mountinfo".as_ref())?;
        if !table.exists() {
            bail!("File not readable /proc/self/mountinfo");
        }
        Ok(table.lines().filter_map(Self::parse).collect())
    }

    /// The topmost mount on a path. Links are resolved last, since a dead server would stall that.
    pub fn at(path: &str) -> Result<Option<Self>> {
        let mut mounts = Self::all()?;
        let find = |path: &str| mounts.iter().rposition(|mount| is_same(&mount.point, path));
        let place = find(path).or_else(|| find(&real_path(path)));
        Ok(place.map(|place| mounts.swap_remove(place)))
    }

    /// The mount that a path is in.
    pub fn holding(path: &str) -> Result<Option<Self>> {
        let mut ancestors = Path::new(path).ancestors();
        let real = ancestors.find_map(|path| path.canonicalize().ok()).unwrap_or("/".into());
        let mut mounts = Self::all()?;
        let place = real.ancestors().find_map(|folder| {
            mounts.iter().rposition(|mount| folder == Path::new(&unescape(&mount.point)))
        });
        Ok(place.map(|place| mounts.swap_remove(place)))
    }

    pub fn shows(&self, option: &str) -> bool {
        self.opts.iter().chain(self.superopts.iter()).any(|shown| is_same(shown, option))
    }
}

/// For each mount point, the source that `mount` prints: for a loop device, its file.
pub fn printed_sources(sys: &Inspect) -> Result<Map> {
    let listing = sys.probe(Command::new("mount").arg("-l"))?.stdout.text();
    let mut sources = Map::new();
    for line in listing.lines() {
        if let Some((source, rest)) = line.split_once(" on ")
            && let Some((point, _)) = rest.rsplit_once(" type ")
        {
            sources.insert(point, source);
        }
    }
    Ok(sources)
}

fn shown(options: &Words) -> Value {
    options.iter().map(|option| with_numeric_id(option).replace("\\040", "\\ ")).collect()
}

/// Describes what is mounted, by mount point. A space in one is written `\040`.
#[function(example = "mount.active")]
pub fn active(
    sys: &Inspect,
    /// Adds ids, the UUID and the label, and lists the filesystem's own options as `superopts`.
    #[arg(default = false)]
    extended: bool,
) -> Result<Map> {
    let (sources, mut mounts) = (printed_sources(sys)?, Map::new());
    if !extended {
        for line in LineFile::read("/proc/self/mounts".as_ref())?.lines() {
            if let [device, point, fstype, opts, ..] = line.split(' ').collect::<Vec<_>>()[..] {
                let description = map! {
                    "device" => device,
                    "alt_device" => sources.get(point),
                    "fstype" => fstype,
                    "opts" => shown(&Words::split(opts)),
                };
                mounts.insert(point, description);
            }
        }
        return Ok(mounts);
    }
    let tags = device::tags(sys)?;
    for mount in Mount::all()? {
        let (major, minor) = mount.number.split_once(':').unzip();
        let tag = |name| tags.get(&mount.device)?.get(name)?.as_str();
        let description = map! {
            "mountid" => &mount.id,
            "parentid" => &mount.parent,
            "major" => major,
            "minor" => minor,
            "root" => &mount.root,
            "opts" => shown(&mount.opts),
            "fstype" => &mount.fstype,
            "device" => mount.device.replace("\\040", "\\ "),
            "alt_device" => sources.get(&mount.point),
            "superopts" => shown(&mount.superopts),
            "device_uuid" => tag("UUID").map(str::to_ascii_lowercase),
            "device_label" => tag("LABEL"),
        };
        mounts.insert(mount.point, description);
    }
    Ok(mounts)
}

/// Returns whether something is mounted on a path.
#[function(example = "mount.is_mounted /boot/firmware")]
pub fn is_mounted(name: String) -> Result<bool> {
    Ok(Mount::at(&name)?.is_some())
}

/// Returns the mount point that a path is under.
#[function(example = "mount.get_mount_from_path /var/log")]
pub fn get_mount_from_path(path: String) -> Result<String> {
    Ok(Mount::holding(&path)?.map_or_else(|| "/".into(), |mount| unescape(&mount.point)))
}

/// Returns the device that a path is on.
#[function(example = "mount.get_device_from_path /var/log")]
pub fn get_device_from_path(path: String) -> Result<Option<String>> {
    Ok(Mount::holding(&path)?.map(|mount| mount.device))
}
