//! The board, HAT, boot partition and SD card of a Raspberry Pi.
#![forbid(unsafe_code)]

use pinch_collect::{exists, text};
use pinch_raspberrypi::{
    Revision, boot_folder, mount_row, revision_code, serial, tree_number, tree_text,
};
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    needs: [text("/proc/device-tree/model", "Raspberry Pi")],
    grains "raspberrypi": [raspberrypi],
}

/// The board and what is attached to it. What cannot be told is `None`.
#[collector(provides = "raspberrypi")]
fn raspberrypi() -> Map {
    let code = revision_code();
    let revision = code.and_then(Revision::decode);
    let revision = revision.as_ref();
    let fitted = || tree_number("chosen/rpi-sdram-size-gbit")?.checked_mul(128);
    let board = map! {
        "model" => tree_text("model"),
        "revision_code" => code.map(|code| format!("{code:04x}")),
        "type" => revision.and_then(Revision::type_name),
        "revision" => revision.map(|it| format!("{}.{}", it.version.0, it.version.1)),
        "soc" => revision.and_then(|it| it.soc),
        "ram_mb" => revision.and_then(|it| it.megabytes).or_else(fitted),
        "manufacturer" => revision.and_then(|it| it.manufacturer),
        "serial" => serial(),
        "hat" => hat(),
        "boot_partition" => boot_partition(),
        "sd_card" => sd_card(),
    };
    map! { "raspberrypi" => board }
}

fn hat() -> Option<Map> {
    let names = ["vendor", "product", "product_id", "product_ver", "uuid"];
    let properties = names.iter().map(|name| (*name, tree_text(&format!("hat/{name}"))));
    exists("/proc/device-tree/hat").then(|| properties.collect())
}

fn boot_partition() -> Option<Map> {
    let path = boot_folder().ok()?;
    let mount = mount_row("/proc/mounts", path).unwrap_or_default();
    let is_read_only = mount.get(3).map(|options| options.split(',').any(|it| it == "ro"));
    Some(map! { "path" => path, "device" => mount.first(), "read_only" => is_read_only })
}

/// The first card, or a Compute Module's eMMC.
fn sd_card() -> Option<Map> {
    let mut devices = (0..3).map(|number| format!("mmcblk{number}"));
    let device = devices.find(|device| exists(format!("/sys/block/{device}/device/cid")))?;
    let read = |file: &str| text(format!("/sys/block/{device}/{file}"));
    let sectors = read("size").and_then(|size| size.parse::<u64>().ok());
    let mut card = map! {
        "device" => format!("/dev/{device}"),
        "size_mb" => sectors.map(|sectors| sectors / 2048),
    };
    for name in ["type", "name", "manfid", "oemid", "serial", "date", "cid"] {
        card.insert(name, read(&format!("device/{name}")));
    }
    Some(card)
}
