//! The fstab. One bad line in it stops the boot, so nothing unchecked is written.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_textfile::{Edit, LineFile, require_one_line, require_plain};

use crate::actions::Request;
use crate::device;
use crate::fields::{Words, escape, is_same};

const KEYS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];
/// Types whose device does not tell one mount from another.
const SHARED_DEVICES: &str = "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph";
const VITAL_POINTS: [&str; 4] = ["/", "/usr", "/boot", "/boot/firmware"];

/// The fields of a line, as they are written, in the order of [`KEYS`].
pub struct Entry([String; 6]);

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Present,
    New,
    Change,
}

/// The entry and its trailing comment.
fn split_comment(line: &str) -> (&str, &str) {
    let starts_comment =
        |start: &usize| line[..*start].chars().last().is_none_or(char::is_whitespace);
    let start = line.match_indices('#').map(|(start, _)| start).find(starts_comment);
    line.split_at(start.unwrap_or(line.len()))
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = split_comment(line).0.split_ascii_whitespace().collect();
        let field = |place| String::from(*fields.get(place).unwrap_or(&"0"));
        (4..=6).contains(&fields.len()).then(|| Self(std::array::from_fn(field)))
    }

    pub fn new(request: &Request, dump: u32, pass_num: u32) -> Result<Self> {
        let Request { point, device, fstype, opts, .. } = request;
        let opts = if opts.0.is_empty() { "defaults".into() } else { opts.joined() };
        for (what, text) in [("the device", device), ("the mount point", point), ("opts", &opts)] {
            require_one_line(what, text)?;
            if text.is_empty() || text.starts_with('#') {
                bail!("{what} cannot be empty or start with #");
            }
        }
        require_plain("filesystem type", fstype, "._,-")?;
        if !point.starts_with('/') && fstype != "swap" && point != "none" {
            bail!("The mount point '{point}' is not an absolute path");
        }
        let (dump, pass_num) = (dump.to_string(), pass_num.to_string());
        Ok(Self([escape(device), escape(point), fstype.clone(), escape(&opts), dump, pass_num]))
    }

    pub fn device(&self) -> &str {
        &self.0[0]
    }

    fn point(&self) -> &str {
        &self.0[1]
    }

    pub fn is_swap(&self) -> bool {
        self.0[2] == "swap"
    }

    fn opts(&self) -> Words {
        Words::split(&self.0[3])
    }

    /// Whether the boot stops if it cannot be mounted.
    pub fn holds_up_boot(&self) -> bool {
        let excuses = ["nofail", "noauto", "x-systemd.automount"];
        !self.is_swap() && !self.opts().iter().any(|option| excuses.contains(&option))
    }

    pub fn boot_warning(&self, sys: &Inspect) -> Result<Option<String>> {
        let device = self.device();
        Ok((self.holds_up_boot() && device::is_missing(sys, device)?).then(|| {
            format!(
                "{device} does not exist, and a boot without it will stop: add the option nofail"
            )
        }))
    }

    fn agrees(&self, other: &Self, keys: &[&str]) -> bool {
        (0..KEYS.len()).filter(|place| keys.contains(&KEYS[*place])).all(|place| {
            if KEYS[place] != "opts" {
                return is_same(&self.0[place], &other.0[place]);
            }
            let (ours, theirs) = (self.opts(), other.opts());
            ours.iter().all(|one| theirs.has(one)) && theirs.iter().all(|one| ours.has(one))
        })
    }

    fn line(&self) -> String {
        let [device, point, fstype, opts, dump, pass_num] = &self.0;
        format!("{device}\t\t{point}\t{fstype}\t{opts}\t{dump} {pass_num}")
    }
}

/// An entry, and how to find the one that it replaces.
pub struct Placement {
    pub entry: Entry,
    pub config: PathBuf,
    pub match_on: Words,
    /// Leaves a matching entry as it is.
    pub not_change: bool,
}

impl Placement {
    pub fn forecast(&self) -> Result<Outcome> {
        self.place(&mut LineFile::read(&self.config)?)
    }

    pub fn write(&self, sys: &Modify) -> Result<Outcome> {
        let mut file = LineFile::lock(sys, &self.config)?;
        let outcome = self.place(&mut file)?;
        file.save(sys).map(|()| outcome)
    }

    fn keys(&self, file: &LineFile) -> Result<Vec<&str>> {
        let Self { entry, match_on, .. } = self;
        if match_on.0 != ["auto"] {
            if match_on.0.is_empty() || !match_on.iter().all(|key| KEYS.contains(&key)) {
                bail!("Unrecognized keys in match_on: \"{}\"", match_on.joined());
            }
            return Ok(match_on.iter().collect());
        }
        let is_listed = |keys: &[&str]| entries(file).any(|listed| listed.agrees(entry, keys));
        let (device, fstype) = (entry.device(), &entry.0[2]);
        let is_placeholder = ["none", "tmpfs", fstype].contains(&device);
        Ok(if !entry.point().starts_with('/') {
            vec!["device"]
        } else if is_placeholder || SHARED_DEVICES.split(' ').any(|shared| shared == fstype) {
            vec!["name"]
        } else if is_listed(&["device", "name"]) {
            vec!["device", "name"]
        } else if is_listed(&["name"]) {
            // Of two entries for a mount point, systemd would use the old one.
            vec!["name"]
        } else {
            vec!["device"]
        })
    }

    fn place(&self, file: &mut LineFile) -> Result<Outcome> {
        let (entry, config) = (&self.entry, self.config.display());
        if !file.exists() {
            bail!("Bad config file \"{config}\"");
        }
        let keys = self.keys(file)?;
        let matched = |line: &str| Entry::parse(line).filter(|listed| listed.agrees(entry, &keys));
        let mut outcome = Outcome::New;
        for (index, line) in file.lines().enumerate() {
            let Some(listed) = matched(line) else { continue };
            if self.not_change || listed.agrees(entry, &KEYS) {
                outcome = if outcome == Outcome::New { Outcome::Present } else { outcome };
                continue;
            }
            let point = listed.point();
            if VITAL_POINTS.contains(&point) && !is_same(point, entry.point()) {
                bail!(
                    "{config}, line {}: the entry for {point} would be lost. To add one beside it, set match_on to name",
                    index + 1
                );
            }
            outcome = Outcome::Change;
        }
        let mut unwritten = Some(entry.line());
        match outcome {
            Outcome::Present => {}
            Outcome::New => file.push(&entry.line()),
            Outcome::Change => file.edit(&mut |line| {
                if matched(line).is_none() {
                    return Edit::Keep;
                }
                let with_comment =
                    |new| format!("{new} {}", split_comment(line).1).trim_end().into();
                unwritten.take().map(with_comment).map_or(Edit::Remove, Edit::Replace)
            }),
        }
        Ok(outcome)
    }
}

pub fn entries(file: &LineFile) -> impl Iterator<Item = Entry> {
    file.lines().filter_map(Entry::parse)
}

/// The devices that are listed for a mount point.
pub fn devices_for(config: &Path, point: &str) -> Result<Vec<String>> {
    let file = LineFile::read(config)?;
    let listed = entries(&file).filter(|entry| is_same(entry.point(), point));
    Ok(listed.map(|entry| entry.device().into()).collect())
}

/// Returns the entries of the fstab by mount point. One that is taken gets `_` added.
#[function(example = "mount.fstab")]
pub fn fstab(#[arg(default = "/etc/fstab")] config: PathBuf) -> Result<Map> {
    let mut all = Map::new();
    for entry in entries(&LineFile::read(&config)?) {
        let opts = entry.opts();
        let [device, mut point, fstype, _, dump, pass] = entry.0;
        while all.contains_key(&point) {
            point.push('_');
        }
        let fields = map! {
            "device" => device, "fstype" => fstype, "opts" => &opts, "dump" => dump, "pass" => pass,
        };
        all.insert(point, fields);
    }
    Ok(all)
}

/// Adds or updates an entry of the fstab. Returns `new`, `change` or `present`.
///
/// It refuses to give the line of `/`, `/usr`, `/boot` or `/boot/firmware` to another mount point.
#[function(example = "mount.set_fstab /mnt/data LABEL=data ext4 noatime,nofail")]
pub fn set_fstab(
    sys: &Modify,
    /// The mount point.
    name: String,
    device: String,
    fstype: String,
    /// A list, or text with commas.
    #[arg(default = "defaults")]
    opts: Words,
    #[arg(default = 0)] dump: u32,
    #[arg(default = 0)] pass_num: u32,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Writes nothing.
    #[arg(default = false)]
    test: bool,
    /// The fields that pick the entry to update, of `device`, `name`, `fstype`, `opts`, `dump` and
    /// `pass_num`. `auto` takes the mount point's entry, or else the device's, unless the type is
    /// one such as `tmpfs` or `nfs`.
    #[arg(default = "auto")]
    match_on: Words,
    /// Leaves a matching entry as it is.
    #[arg(default = false)]
    not_change: bool,
) -> Result<&'static str> {
    let request = Request { point: name, device, fstype, opts, ..Request::default() };
    let entry = Entry::new(&request, dump, pass_num)?;
    let placement = Placement { entry, config, match_on, not_change };
    let mut outcome = placement.forecast()?;
    if outcome != Outcome::Present && !test {
        if let Some(warning) = placement.entry.boot_warning(sys)? {
            sys.warn(warning);
        }
        outcome = placement.write(sys)?;
    }
    Ok(match outcome {
        Outcome::Present => "present",
        Outcome::New => "new",
        Outcome::Change => "change",
    })
}

/// Removes a mount point from the fstab.
#[function(example = "mount.rm_fstab /mnt/data LABEL=data")]
pub fn rm_fstab(
    sys: &Modify,
    name: String,
    /// Its device, or `None` for any.
    device: Value,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<bool> {
    if !config.exists() {
        bail!("Couldn't read from {}: there is no such file", config.display());
    }
    let device: Option<String> = device.parse().context("device")?;
    let is_unwanted = |entry: Entry| {
        is_same(entry.point(), &name)
            && device.as_ref().is_none_or(|device| is_same(entry.device(), device))
    };
    let mut file = LineFile::lock(sys, &config)?;
    file.edit(&mut |line| match Entry::parse(line).is_some_and(is_unwanted) {
        true => Edit::Remove,
        false => Edit::Keep,
    });
    file.save(sys).map(|()| true)
}
