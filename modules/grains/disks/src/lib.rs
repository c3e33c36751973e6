//! Block devices.
#![forbid(unsafe_code)]

use pinch_collect::{children, text};
use pinch_sdk::prelude::*;

pinch_sdk::module! { grains "disks": [disks] }

/// The disks that spin and those that do not, such as SD cards. Loop and RAM devices are neither.
#[collector(provides = "disks ssds")]
fn disks() -> Map {
    let (mut spinning, mut solid) = (Vec::new(), Vec::new());
    for device in children("/sys/block") {
        if device.read_link().is_ok_and(|target| target.starts_with("../devices/virtual")) {
            continue;
        }
        let name = device.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match text(device.join("queue/rotational")).as_deref() {
            Some("1") => spinning.push(name),
            Some("0") => solid.push(name),
            _ => {}
        }
    }
    map! { "disks" => spinning, "ssds" => solid }
}
