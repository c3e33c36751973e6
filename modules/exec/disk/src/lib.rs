//! Disk usage, block devices and file systems.
#![forbid(unsafe_code)]

mod devices;
mod drives;
mod space;

use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "disk": [
        space::usage, space::inodeusage, space::percent,
        devices::blkid, devices::dump, devices::format, devices::fstype,
        devices::get_fstype_from_path, devices::resize2fs, devices::tune, devices::wipe,
        drives::hdparms, drives::hpa, drives::iostat, drives::smart_attributes,
    ],
    states "disk": [space::status],
}

/// A path or a name that no program can take for an option.
#[derive(Clone)]
struct Device(String);

impl FromValue for Device {
    fn from_value(value: Value) -> Result<Self> {
        match value.parse::<String>()? {
            name if name.is_empty() || name.starts_with('-') => {
                Err(Error::invalid("a device's name cannot be empty or start with '-'"))
            }
            name => Ok(Self(name)),
        }
    }
}
