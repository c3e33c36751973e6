//! The `logrotate` module and its state.
#![forbid(unsafe_code)]

mod change;
mod config;
mod syntax;

use std::path::PathBuf;

use change::Change;
use config::Config;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "logrotate": [show_conf, get, set],
    states "logrotate": [set_state],
}

/// Returns the global directives and each log's block, from the main file and all that it includes.
#[function(example = "logrotate.show_conf")]
fn show_conf(#[arg(default = "/etc/logrotate.conf")] conf_file: PathBuf) -> Result<Map> {
    Ok(Config::load(&conf_file)?.settings)
}

/// Returns a global directive, a log's block or a directive in it. What is not set is `False`.
#[function(example = "logrotate.get /var/log/wtmp rotate")]
fn get(
    /// A global directive, or the path of a log.
    key: String,
    /// A directive in that log's block.
    value: Option<String>,
    #[arg(default = "/etc/logrotate.conf")] conf_file: PathBuf,
) -> Result<Value> {
    let config = Config::load(&conf_file)?;
    let found = match value.filter(|name| !name.is_empty()) {
        Some(name) => config.get(&key).and_then(|block| block.get(&name)),
        None => config.get(&key),
    };
    Ok(found.cloned().unwrap_or(false.into()))
}

#[derive(ArgumentGroup)]
struct Setting {
    /// A global directive or, with `setting`, the path of a log.
    key: String,
    /// The value of the global directive or, with `setting`, a directive in the log's block.
    value: Value,
    /// The value of that directive. As any value, it may be `True` for a bare word, `False` to
    /// remove the directive, or the lines of a script.
    setting: Option<Value>,
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: PathBuf,
}

impl Setting {
    fn change(self) -> Result<Change> {
        Change::new(&self.key, self.value, self.setting, &self.conf_file)
    }
}

/// Sets a directive, in whichever file has it. A block that several logs share changes for all.
#[function(example = "logrotate.set /var/log/wtmp rotate 2")]
fn set(sys: &Modify, #[arg(group)] setting: Setting) -> Result<bool> {
    let change = setting.change()?;
    if change.is_needed() {
        change.apply(sys)?;
    }
    Ok(true)
}

/// Keeps a directive at a value. A block that several logs share changes for all.
#[state(name = "set", example = "keep-two: {logrotate.set: [key: rotate, value: 2]}")]
fn set_state(_sys: &Inspect, _name: Value, #[arg(group)] setting: Setting) -> Result<Plan> {
    let Setting { key, value, .. } = &setting;
    let object = match setting.setting {
        Some(_) => format!("block '{key}' command '{value}'"),
        None => format!("command '{key}'"),
    };
    let subject = object[..1].to_ascii_uppercase() + &object[1..];
    let change = setting.change()?;
    let new = &change.wanted.value;
    if !change.is_needed() {
        return Ok(Plan::keep(format!("{subject} already has value: {new}")));
    }
    let changes = map! { "old" => &change.current, "new" => new };
    let done = Done::new(format!("Set {object} value: {new}")).with_changes(changes.clone());
    let forecast = format!("{subject} will be set to value: {new}");
    Ok(Plan::change(forecast, move |sys| change.apply(sys).map(|()| done)).predicting(changes))
}
