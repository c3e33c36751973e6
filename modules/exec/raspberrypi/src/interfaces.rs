//! The buses and the serial port on the GPIO header.

use pinch_collect::{children, exists, text};
use pinch_sdk::prelude::*;

use crate::boot_file::BootFile;
use crate::cmdline::{Cmdline, split};
use crate::config::{Config, Subject, is_same_value};

const ONE_WIRE_OVERLAYS: [&str; 4] =
    ["w1-gpio", "w1-gpio-pullup", "w1-gpio-pi5", "w1-gpio-pullup-pi5"];
const MODULE_LISTS: &str = "/etc/modules-load.d";

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    I2c,
    Spi,
    Uart,
    SerialConsole,
    OneWire,
}

const NAMES: [(&str, Interface); 5] = [
    ("i2c", Interface::I2c),
    ("spi", Interface::Spi),
    ("uart", Interface::Uart),
    ("serial_console", Interface::SerialConsole),
    ("onewire", Interface::OneWire),
];

impl Interface {
    fn named(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase().replace("1-wire", "onewire");
        let known = NAMES.iter().find(|(known, _)| *known == name).map(|(_, it)| *it);
        known.ok_or_else(|| {
            Error::invalid(format!("'{name}' is not i2c, spi, uart, serial_console or onewire"))
        })
    }

    /// The parameter that switches it on, for one that is off without it.
    fn dtparam(self, config: &Config) -> Option<&'static str> {
        match self {
            Self::I2c => Some("i2c_arm"),
            Self::Spi => Some("spi"),
            Self::Uart if config.is_on("pi5") => Some("uart0"),
            _ => None,
        }
    }

    fn is_enabled(self, config: &Config) -> Result<bool> {
        Ok(match (self, self.dtparam(config)) {
            (_, Some(name)) => config.dtparam(name).is_some_and(|value| is_same_value(value, "on")),
            // Its default depends on the board.
            (Self::Uart, _) => {
                config.setting("enable_uart").map_or_else(|| exists("/dev/serial0"), |it| it != "0")
            }
            (Self::OneWire, _) => ONE_WIRE_OVERLAYS.iter().any(|name| config.has_overlay(name)),
            _ => Cmdline::read(config, None)?.parameters.iter().any(|it| is_serial_console(it)),
        })
    }
}

fn is_serial_console(word: &str) -> bool {
    let (name, value) = split(word);
    let device = value.as_deref().and_then(|value| value.split(',').next());
    name == "console" && matches!(device, Some("serial0" | "ttyAMA0" | "ttyS0"))
}

/// The device tree brings the bus's driver, but not the module that makes `/dev/i2c-1`.
fn i2c_module_list() -> Result<Option<BootFile>> {
    let mut lists = children(MODULE_LISTS);
    lists.retain(|list| list.extension().is_some_and(|ending| ending == "conf"));
    lists.push("/etc/modules".into());
    let has_it = |list: String| list.lines().any(|it| matches!(it.trim(), "i2c-dev" | "i2c_dev"));
    if lists.iter().filter_map(text).any(has_it) {
        return Ok(None);
    }
    let mut list = BootFile::read(format!("{MODULE_LISTS}/pinch-i2c.conf"))?;
    list.lines.insert(0, "i2c-dev\n".into());
    Ok(Some(list))
}

fn switch(name: &str, is_wanted: bool) -> Result<Plan> {
    let interface = Interface::named(name)?;
    let mut config = Config::for_this_board()?;
    let differs = interface.is_enabled(&config)? != is_wanted;
    match (interface, interface.dtparam(&config)) {
        (Interface::Uart, None) => {
            config.set(Subject::Setting("enable_uart"), if is_wanted { "1" } else { "0" })?;
        }
        _ if !differs => {}
        (_, Some(name)) => {
            config.set(Subject::Parameter(name), if is_wanted { "on" } else { "off" })?
        }
        (Interface::OneWire, _) if is_wanted => config.add_overlay("w1-gpio", None, false)?,
        (Interface::OneWire, _) => {
            ONE_WIRE_OVERLAYS.iter().try_for_each(|name| config.remove_overlay(name, None))?;
        }
        _ => {
            let mut cmdline = Cmdline::read(&config, None)?;
            cmdline.parameters.retain(|word| !is_serial_console(word));
            if is_wanted {
                // First, since the last console is the one that gets `/dev/console`.
                cmdline.parameters.insert(0, "console=serial0,115200".into());
            }
            config.edit = cmdline.into_edit(false)?;
        }
    }
    if is_wanted && interface == Interface::I2c {
        config.edit.files.extend(i2c_module_list()?);
    }
    config.edit.plan(name, if is_wanted { "enabled" } else { "disabled" })
}

/// Returns which interfaces the boot files enable.
#[function(example = "raspberrypi.interfaces")]
pub fn interfaces() -> Result<Map> {
    let (config, mut all) = (Config::for_this_board()?, Map::new());
    for (name, interface) in NAMES {
        all.insert(name, interface.is_enabled(&config)?);
    }
    Ok(all)
}

/// Enables an interface from the next boot on.
#[state(example = "i2c: {raspberrypi.interface_enabled: []}")]
pub fn interface_enabled(
    _sys: &Inspect,
    /// `i2c`, `spi`, `uart`, `serial_console` or `onewire`.
    name: String,
) -> Result<Plan> {
    switch(&name, true)
}

/// Disables an interface from the next boot on.
#[state(example = "serial_console: {raspberrypi.interface_disabled: []}")]
pub fn interface_disabled(
    _sys: &Inspect,
    /// `i2c`, `spi`, `uart`, `serial_console` or `onewire`.
    name: String,
) -> Result<Plan> {
    switch(&name, false)
}
