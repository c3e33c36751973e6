//! Mounting and unmounting.

use std::path::Path;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::active::Mount;
use crate::device;
use crate::fields::{Words, unescape};

/// What the program complained of, if it failed.
pub type Complaint = Option<String>;

/// The one `util` that Pinch has.
pub struct MountProgram;

impl FromValue for MountProgram {
    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)?.as_str() {
            "mount" => Ok(Self),
            _ => Err(Error::invalid("Pinch supports only 'mount'")),
        }
    }
}

#[derive(Clone, Default)]
pub struct Request {
    pub point: String,
    /// Empty to take it from the fstab.
    pub device: String,
    pub fstype: String,
    pub opts: Words,
    pub mkmnt: bool,
    pub user: Option<String>,
}

/// Runs a program whose last arguments are `operands`.
pub fn run(
    sys: &Modify,
    command: Command,
    operands: &[&str],
    user: Option<&str>,
) -> Result<Complaint> {
    // `mount` hands them to helper programs without the `--`.
    if let Some(operand) = operands.iter().find(|operand| operand.starts_with('-')) {
        return Err(Error::invalid(format!("'{operand}' would be taken for an option")));
    }
    let command =
        command.args(operands.iter().filter(|text| !text.is_empty()).map(|text| unescape(text)));
    let output = sys.run(match user {
        Some(user) => command.user(user),
        None => command,
    })?;
    sys.set_retcode(output.retcode);
    Ok((!output.success()).then(|| output.stderr.text()))
}

impl Request {
    pub fn make_folder(&self, sys: &Modify) -> Result<()> {
        if self.mkmnt && !Path::new(&self.point).exists() {
            sys.call("file.mkdir", list![&self.point, self.user.clone()])?;
        }
        Ok(())
    }

    pub fn mount(&self, sys: &Modify) -> Result<Complaint> {
        self.make_folder(sys)?;
        let (mut command, opts) = (Command::new("mount"), unescape(&self.opts.joined()));
        // Only root may give options, even these.
        if !matches!(opts.as_str(), "" | "defaults") {
            command = command.args(["-o", &opts]);
        }
        if !self.fstype.is_empty() {
            command = command.args(["-t", &self.fstype]);
        }
        run(sys, command, &[&self.device, &self.point], self.user.as_deref())
    }

    pub fn remount(&self, sys: &Modify) -> Result<Complaint> {
        let mut request = self.clone();
        if Mount::at(&self.point)?.is_some() && !self.opts.has("remount") {
            request.opts.0.push("remount".into());
        }
        request.mount(sys)
    }
}

pub fn unmount(
    sys: &Modify,
    point: &str,
    device: &str,
    user: Option<&str>,
    lazy: bool,
) -> Result<Complaint> {
    let Some(mount) = Mount::at(point)? else {
        return Ok(Some(format!("{point} does not have anything mounted")));
    };
    if !device.is_empty() && !device::is_source(sys, device, &mount)? {
        return Ok(Some(format!("{point} has {} mounted, and not {device}", mount.device)));
    }
    run(sys, Command::new("umount").args(lazy.then_some("-l")), &[point], user)
}

fn report(complaint: Complaint) -> Value {
    complaint.map_or(true.into(), Value::from)
}

/// Mounts a device. Returns `True`, or the text of an error.
#[function(example = "mount.mount /mnt/data /dev/sda1 mkmnt=True")]
pub fn mount(
    sys: &Modify,
    /// The mount point.
    name: String,
    /// Without it, the fstab names the device.
    #[arg(default = false)]
    device: Value,
    /// Makes the mount point if it is missing.
    #[arg(default = false)]
    mkmnt: bool,
    #[arg(default = "")] fstype: String,
    /// A list, or text with commas.
    #[arg(default = "defaults")]
    opts: Words,
    /// Who runs `mount`, and owns a new mount point.
    user: Option<String>,
    /// Only `mount`.
    #[arg(default = "mount")]
    _util: MountProgram,
) -> Result<Value> {
    let device = if device.is_truthy() { device.parse().context("device")? } else { String::new() };
    Request { point: name, device, fstype, opts, mkmnt, user }.mount(sys).map(report)
}

/// Gives a mount new options, or does as `mount.mount` if nothing is mounted there.
#[function(example = "mount.remount /mnt/data /dev/sda1 opts=ro")]
pub fn remount(
    sys: &Modify,
    name: String,
    device: String,
    #[arg(default = false)] mkmnt: bool,
    #[arg(default = "")] fstype: String,
    #[arg(default = "defaults")] opts: Words,
    user: Option<String>,
) -> Result<Value> {
    Request { point: name, device, fstype, opts, mkmnt, user }.remount(sys).map(report)
}

/// Unmounts what is on a mount point. Returns `True`, or the text of an error.
#[function(example = "mount.umount /mnt/data")]
pub fn umount(
    sys: &Modify,
    name: String,
    /// Does so only if this is the device.
    #[arg(default = "")]
    device: String,
    /// Who runs `umount`.
    user: Option<String>,
    /// Only `mount`.
    #[arg(default = "mount")]
    _util: MountProgram,
    /// Detaches it now, and lets go of it once it is no longer in use.
    #[arg(default = false)]
    lazy: bool,
) -> Result<Value> {
    unmount(sys, &name, &device, user.as_deref(), lazy).map(report)
}

/// Returns whether a program is linked with FUSE.
#[function(example = "mount.is_fuse_exec sshfs")]
pub fn is_fuse_exec(sys: &Inspect, cmd: String) -> Result<bool> {
    let Some(program) = which(&cmd) else { return Ok(false) };
    Ok(sys.probe(Command::new("ldd").arg("--").arg(program))?.stdout.text().contains("libfuse"))
}
