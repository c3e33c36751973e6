//! The make and model of the device, from its firmware.

use pinch_collect::{exists, fields, installed, output, text};
use pinch_sdk::prelude::*;

pub const DMI: &str = "/sys/class/dmi/id";

/// A field of the DMI table, which PCs and ARM servers have.
pub fn dmi(field: &str) -> Option<String> {
    text(format!("{DMI}/{field}"))
}

/// The device tree's account of the board, overridden by DMI or else by U-Boot's variables.
#[collector(provides = "manufacturer productname serialnumber boardname uuid biosvendor \
                        biosversion biosreleasedate")]
pub fn board(sys: &Inspect) -> Map {
    let mut grains = from_device_tree();
    if exists(DMI) {
        grains.extend(from_dmi());
    } else if !installed("dmidecode") {
        grains.extend(from_u_boot(sys));
    }
    grains
}

fn from_device_tree() -> Map {
    let property = |name| {
        let value = text(format!("/proc/device-tree/{name}"))?;
        Some(value.trim_end_matches('\0').to_owned()).filter(|value| !value.is_empty())
    };
    let mut grains = match property("model") {
        None => Map::new(),
        Some(model) => match model.split_once(',') {
            Some((maker, product)) => map! { "manufacturer" => maker, "productname" => product },
            None => map! { "productname" => model },
        },
    };
    let serial = property("serial-number").or_else(|| property("system-id"));
    grains.extend(serial.map(|serial| ("serialnumber", serial)));
    grains
}

fn from_dmi() -> Map {
    let values = [
        ("manufacturer", dmi("sys_vendor")),
        ("productname", dmi("product_name")),
        ("serialnumber", dmi("product_serial")),
        ("boardname", dmi("board_name")),
        ("uuid", dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase())),
        ("biosvendor", dmi("bios_vendor")),
        ("biosversion", dmi("bios_version")),
        ("biosreleasedate", dmi("bios_date")),
    ];
    values.into_iter().filter_map(|(grain, value)| Some((grain, value?))).collect()
}

fn from_u_boot(sys: &Inspect) -> Map {
    let variables = output(sys, "fw_printenv", &[]).unwrap_or_default();
    let grain = |(name, value)| match name {
        "manufacturer" => Some(("manufacturer", value)),
        "DeviceDesc" => Some(("productname", value)),
        "serial#" => Some(("serialnumber", value)),
        _ => None,
    };
    fields(&variables, '=').filter(|(_, value)| !value.is_empty()).filter_map(grain).collect()
}
