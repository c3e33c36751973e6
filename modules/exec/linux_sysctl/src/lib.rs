//! The kernel's parameters.
#![forbid(unsafe_code)]

mod parameter;

use std::path::PathBuf;

use parameter::{Parameter, setting};
use pinch_procfs::systemd_is_running;
use pinch_sdk::prelude::*;
use pinch_textfile::LineFile;

pinch_sdk::module! {
    functions "sysctl": [get, show, default_config, assign, persist],
    states "sysctl": [present],
}

/// Returns the value of a parameter, or what `sysctl` says against its name.
#[function(example = "sysctl.get net.ipv4.ip_forward")]
fn get(sys: &Inspect, name: String) -> Result<String> {
    let output = parameter::read(sys, &name)?;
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
    let file = LineFile::read(&path)?;
    if !file.exists() {
        return Ok(list![].into());
    }
    Ok(file.lines().filter_map(setting).collect::<Map>().into())
}

/// Returns the file that lasting settings belong in.
#[function(example = "sysctl.default_config")]
fn default_config() -> &'static str {
    if systemd_is_running() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }
}

/// Sets a parameter until the next boot.
#[function(example = "sysctl.assign net.ipv4.ip_forward 1")]
fn assign(sys: &Modify, name: String, value: String) -> Result<Map> {
    Parameter::new(name.clone(), value.clone())?.assign(sys)?;
    Ok(map! { name => value })
}

/// Sets a parameter now and for later boots. Returns `Updated` or `Already set`.
///
/// A value that the kernel calls invalid is not saved. A parameter that it lacks is saved, since
/// its module may be loaded by the next boot, and the call fails.
#[function(example = "sysctl.persist net.ipv4.ip_forward 1")]
fn persist(
    sys: &Modify,
    name: String,
    value: String,
    /// The file to keep it in, in place of `sysctl.default_config`.
    config: Option<PathBuf>,
) -> Result<&'static str> {
    let config = config.unwrap_or_else(|| default_config().into());
    let is_updated = Parameter::new(name, value)?.persist(sys, &config)?;
    Ok(if is_updated { "Updated" } else { "Already set" })
}

/// Keeps a parameter set, now and for later boots.
#[state(example = "vm.swappiness: {sysctl.present: [value: 10]}")]
fn present(
    sys: &Inspect,
    name: String,
    /// The amount of white space between its fields does not matter.
    value: Value,
    /// The file to keep it in, in place of `sysctl.default_config`.
    config: Option<PathBuf>,
) -> Result<Plan> {
    let config = config.unwrap_or_else(|| default_config().into());
    let parameter = Parameter::new(name.clone(), value.clone().parse().context("value")?)?;
    let mut file = LineFile::read(&config)?;
    let is_listed = parameter.write_into(&mut file);
    let current = parameter::read(sys, &name)?.stdout.text();
    let forecast = match (is_listed, parameter.has_value(&current)) {
        (true, true) if !file.is_changed() => {
            return Ok(Plan::keep(format!("Sysctl value {name} = {value} is already set")));
        }
        (true, _) if current.is_empty() => format!(
            "Sysctl value {name} is present in configuration file but is not present in the \
             running config. The value {name} is set to be changed to {value}"
        ),
        (false, true) if !current.is_empty() => format!(
            "Sysctl value is currently set on the running system but not in a config file. \
             Sysctl option {name} set to be changed to {value} in config file."
        ),
        (false, false) if !current.is_empty() => {
            format!("Sysctl option {name} set to be changed to {value}")
        }
        _ => format!("Sysctl option {name} would be changed to {value}"),
    };
    Ok(Plan::change(forecast, move |sys| {
        let attempt = || format!("Failed to set {name} to {value}");
        parameter.persist(sys, &config).with_context(attempt)?;
        let done = Done::new(format!("Updated sysctl value {name} = {value}"));
        Ok(done.with_changes(map! { name => value }))
    }))
}
