//! The states of `config.txt`, and the function that shows it.

use pinch_collect::exists;
use pinch_sdk::prelude::*;

use super::section::Section;
use super::statement::{DTOVERLAY, DTPARAM, INCLUDE, Statement, assignment, parameters};
use super::{Config, Subject};
use crate::boot_file::{check_text, on_partition};

/// A board does not boot if one of these names a file that is missing.
const FILE_SETTINGS: &str =
    "kernel initramfs ramfsfile cmdline device_tree armstub start_file fixup_file";

#[derive(ArgumentGroup)]
pub struct Scope {
    /// A filter such as `pi4` or `all`, or a list of filters, whose lines alone count. Without it,
    /// every line that applies to this board counts, and a new one goes under `[all]`.
    #[arg(keyword)]
    section: Option<Section>,
}

/// Returns what `config.txt` and its includes say: `settings`, `dtparam` and `dtoverlay`.
#[function(example = "raspberrypi.config section=pi4")]
pub fn config(#[arg(group)] scope: Scope) -> Result<Map> {
    let config = Config::read(scope.section)?;
    let (mut settings, mut dtparam, mut overlays) = (Map::new(), Map::new(), list![]);
    for Statement { key, value } in config.statements() {
        match key.as_str() {
            DTPARAM => dtparam.extend(parameters(value).into_iter().map(assignment)),
            DTOVERLAY => overlays.extend((!value.is_empty()).then(|| value.into())),
            INCLUDE => {}
            _ => drop(settings.insert(key, value)),
        }
    }
    Ok(map! { "settings" => settings, DTPARAM => dtparam, DTOVERLAY => overlays })
}

/// Gives a setting of `config.txt` a value.
///
/// A setting such as `kernel` is refused while the file that it names is missing.
#[state(example = "gpu_mem: {raspberrypi.config_present: [value: 16]}")]
pub fn config_present(
    _sys: &Inspect,
    /// The setting, or `setting=value`. The name of a `gpio` line includes its pins: `gpio=17`.
    name: String,
    /// True and False are written as 1 and 0.
    value: Option<Value>,
    #[arg(group)] scope: Scope,
) -> Result<Plan> {
    let line = joined(name, value, ["0", "1"])?;
    if !line.contains('=') {
        return Err(Error::invalid(format!("{line} needs a value")));
    }
    let Statement { key, value } = Statement::parse(line.trim_ascii());
    check_setting(&key)?;
    let mut config = Config::read(scope.section)?;
    config.set(Subject::Setting(&key), &value)?;
    if FILE_SETTINGS.split(' ').any(|setting| setting == key) {
        // `initramfs` has an address after its files.
        for file in parameters(value.split(' ').next().unwrap_or("")) {
            let path = config.os_file(file)?;
            if !exists(&path) {
                config.edit.obstacle =
                    Some(format!("{path} is missing, so the board may not boot"));
            }
        }
    }
    config.edit.plan(&key, &format!("set to {value}"))
}

/// Removes a setting from `config.txt`, so that the firmware's default applies.
#[state(example = "hdmi_safe: {raspberrypi.config_absent: []}")]
pub fn config_absent(_sys: &Inspect, name: String, #[arg(group)] scope: Scope) -> Result<Plan> {
    check_setting(&name)?;
    let mut config = Config::read(scope.section)?;
    config.unset(Subject::Setting(&name))?;
    config.edit.plan(&name, "absent")
}

/// Gives a parameter of the base device tree a value.
#[state(example = "i2c_arm_baudrate: {raspberrypi.dtparam_present: [value: 400000]}")]
pub fn dtparam_present(
    _sys: &Inspect,
    /// The parameter, or `parameter=value`.
    name: String,
    /// `on` unless given. True and False are written as `on` and `off`.
    value: Option<Value>,
    #[arg(group)] scope: Scope,
) -> Result<Plan> {
    let parameter = parameter(name, value)?;
    let (name, value) = assignment(&parameter);
    let mut config = Config::read(scope.section)?;
    config.set(Subject::Parameter(name), value)?;
    config.edit.plan(&format!("dtparam {name}"), &format!("set to {value}"))
}

/// Removes a `dtparam` from `config.txt`. Others on its line stay.
#[state(example = "audio: {raspberrypi.dtparam_absent: []}")]
pub fn dtparam_absent(_sys: &Inspect, name: String, #[arg(group)] scope: Scope) -> Result<Plan> {
    check_name(&name)?;
    let mut config = Config::read(scope.section)?;
    config.unset(Subject::Parameter(&name))?;
    config.edit.plan(&format!("dtparam {name}"), "absent")
}

/// Has `config.txt` load an overlay.
#[state(example = "i2c-rtc: {raspberrypi.dtoverlay_present: [params: [ds3231]]}")]
pub fn dtoverlay_present(
    _sys: &Inspect,
    /// The overlay, or `overlay,parameters`.
    name: String,
    /// All its parameters, as a mapping, a list or text. Without it, those that it has stay.
    params: Option<Value>,
    /// Adds a line beside those that load this overlay with other parameters, in place of
    /// changing the one that is there.
    #[arg(default = false)]
    repeat: bool,
    #[arg(group)] scope: Scope,
) -> Result<Plan> {
    let (name, params) = overlay(&name, params)?;
    let mut config = Config::read(scope.section)?;
    config.add_overlay(name, params.as_deref(), repeat)?;
    let folder = config.setting("overlay_prefix").unwrap_or("overlays/");
    let file = config.os_file(&format!("{folder}{name}.dtbo"))?;
    if !exists(&file) {
        // No failure, since the firmware's overlay map knows some by other names.
        config.edit.warnings.push(format!("{file} is missing, so the firmware may skip it"));
    }
    config.edit.plan(&format!("dtoverlay {name}"), "present")
}

/// Removes an overlay from `config.txt`.
#[state(example = "vc4-kms-v3d: {raspberrypi.dtoverlay_absent: []}")]
pub fn dtoverlay_absent(
    _sys: &Inspect,
    /// The overlay, or `overlay,parameters`.
    name: String,
    /// Removes only the line that has exactly these parameters.
    params: Option<Value>,
    #[arg(group)] scope: Scope,
) -> Result<Plan> {
    let (name, params) = overlay(&name, params)?;
    let mut config = Config::read(scope.section)?;
    config.remove_overlay(name, params.as_deref())?;
    config.edit.plan(&format!("dtoverlay {name}"), "absent")
}

/// Has `config.txt` include a file of the boot partition, which must exist.
#[state(example = "fleet.txt: {raspberrypi.include_present: []}")]
pub fn include_present(_sys: &Inspect, name: String, #[arg(group)] scope: Scope) -> Result<Plan> {
    let mut config = Config::read(scope.section)?;
    let path = on_partition(config.folder, &name)?;
    if name.is_empty() || path.eq_ignore_ascii_case(&config.edit.files[0].path) {
        return Err(Error::invalid("name a file other than config.txt"));
    }
    config.set_included(&name, true)?;
    config.edit.obstacle = (!exists(&path)).then(|| format!("{path} is missing"));
    config.edit.plan(&format!("include {name}"), "present")
}

/// Removes an `include` line from `config.txt`. The file that it names stays.
#[state(example = "fleet.txt: {raspberrypi.include_absent: []}")]
pub fn include_absent(_sys: &Inspect, name: String, #[arg(group)] scope: Scope) -> Result<Plan> {
    let mut config = Config::read(scope.section)?;
    config.set_included(&name, false)?;
    config.edit.plan(&format!("include {name}"), "absent")
}

/// `name=value`, or the name alone. `words` are those for False and True.
fn joined(name: String, value: Option<Value>, words: [&str; 2]) -> Result<String> {
    let Some(value) = value else { return Ok(name) };
    check_name(name.strip_prefix("gpio=").map_or(&name, |_| "gpio"))?;
    let value = match value {
        Value::Bool(flag) => words[usize::from(flag)].to_owned(),
        other => other.parse().context(&name)?,
    };
    Ok(format!("{name}={value}"))
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() {
        return Err(Error::invalid("a name is empty"));
    }
    check_text("a name", name, " =,#[]/")
}

fn check_setting(key: &str) -> Result<()> {
    if let Some(pins) = key.strip_prefix("gpio=") {
        return check_text("a list of pins", pins, " =#");
    }
    check_name(key)?;
    match Statement::parse(key).key.as_str() {
        key @ (DTPARAM | DTOVERLAY | INCLUDE) => {
            Err(Error::invalid(format!("use raspberrypi.{key}_present or {key}_absent for {key}")))
        }
        "gpio" => Err(Error::invalid("name the pins too, as in gpio=17")),
        _ => Ok(()),
    }
}

/// One item of a list of parameters.
fn parameter(name: String, value: Option<Value>) -> Result<String> {
    let parameter = joined(name, value, ["off", "on"])?;
    check_name(assignment(&parameter).0)?;
    check_text("a parameter", &parameter, ", ").map(|()| parameter)
}

/// An overlay's name, and its parameters as they are written after it.
fn overlay(name: &str, params: Option<Value>) -> Result<(&str, Option<String>)> {
    let (name, params) = match (name.split_once([',', ':']), params) {
        (Some(_), Some(_)) => return Err(Error::invalid("both name and params have parameters")),
        (Some((name, params)), None) => (name, Some(params.into())),
        (None, params) => (name, params),
    };
    check_name(name)?;
    let Some(params) = params else { return Ok((name, None)) };
    let mut items = Vec::new();
    for item in params.parse::<OneOrMany<Value>>()?.0 {
        let pairs: Map = match item {
            Value::Map(pairs) => pairs,
            text => parameters(&text.parse::<String>()?).into_iter().map(|it| (it, ())).collect(),
        };
        for (name, value) in pairs {
            items.push(parameter(name.parse()?, value.parse()?)?);
        }
    }
    Ok((name, Some(items.join(","))))
}
