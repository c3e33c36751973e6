//! The kernel's parameters.
#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use pinch_sdk::fs::read_if_exists;
use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "sysctl": [get, show, default_config] }

/// Returns the value of a parameter, or what `sysctl` says against its name.
#[function(example = "sysctl.get net.ipv4.ip_forward")]
fn get(sys: &Inspect, name: String) -> Result<String> {
    // Given `name=value`, `sysctl` would write.
    if name.contains('=') {
        return Err(Error::invalid(format!("'{name}' is not the name of a parameter")));
    }
    let output = sys.probe(Command::new("sysctl").args(["-n", "--", &name]).merge_stderr())?;
    sys.set_retcode(output.retcode);
    Ok(output.stdout.text())
}

/// Returns all parameters.
#[function(example = "sysctl.show config_file=/etc/sysctl.conf")]
fn show(
    sys: &Inspect,
    /// A file whose settings to return in place of the kernel's.
    #[arg(default = false)]
    config_file: Value,
) -> Result<Value> {
    if !config_file.is_truthy() {
        let listing = sys.probe(Command::new("sysctl").arg("-a"))?.stdout.text();
        return Ok(listing
            .lines()
            .filter_map(|line| line.split_once(" = "))
            .collect::<Map>()
            .into());
    }
    let path: PathBuf = config_file.parse().context("config_file")?;
    let Some(text) = read_if_exists(&path)? else { return Ok(list![].into()) };
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let settings = lines.filter_map(|line| line.split_once('='));
    Ok(settings.map(|(name, value)| (name.trim(), value.trim())).collect::<Map>().into())
}

/// Returns the file that lasting settings belong in.
#[function(example = "sysctl.default_config")]
fn default_config() -> &'static str {
    if Path::new("/run/systemd/system").is_dir() {
        "/etc/sysctl.d/99-salt.conf"
    } else {
        "/etc/sysctl.conf"
    }
}
