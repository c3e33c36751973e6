//! Devices on the PCI bus. sysfs has their numbers; only `lspci` has their names.

use pinch_collect::{children, fields, output, text};
use pinch_sdk::prelude::*;

const GPU_CLASSES: [&str; 4] =
    ["3d controller", "display controller", "processing accelerators", "vga compatible controller"];
const GPU_VENDORS: [&str; 8] =
    ["nvidia", "amd", "ati", "intel", "cirrus logic", "vmware", "matrox", "aspeed"];

/// An attribute of every device, such as `vendor`, in hexadecimal.
pub fn attributes(name: &str) -> Vec<String> {
    children("/sys/bus/pci/devices").iter().filter_map(|device| text(device.join(name))).collect()
}

pub fn lspci_allowed(sys: &Inspect) -> Result<bool> {
    Ok(sys.option::<Option<bool>>("enable_lspci")?.unwrap_or(true))
}

/// Graphics cards and accelerators.
#[collector(provides = "gpus num_gpus")]
pub fn gpus(sys: &Inspect) -> Result<Map> {
    let is_gpu = |class: &String| class.starts_with("0x03") || class.starts_with("0x12");
    let wanted = sys.option("enable_gpu_grains")? && lspci_allowed(sys)?;
    let present = wanted && attributes("class").iter().any(is_gpu);
    let listing = present.then(|| output(sys, "lspci", &["-vmm"])).flatten().unwrap_or_default();
    let gpus: Vec<Map> = listing.split("\n\n").filter_map(gpu).collect();
    Ok(map! { "num_gpus" => gpus.len(), "gpus" => gpus })
}

fn gpu(record: &str) -> Option<Map> {
    let field = |wanted| Some(fields(record, ':').find(|(name, _)| *name == wanted)?.1);
    if !GPU_CLASSES.contains(&field("Class")?.to_ascii_lowercase().as_str()) {
        return None;
    }
    let maker = field("Vendor")?.to_ascii_lowercase();
    let words: Vec<_> = maker.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let vendor = GPU_VENDORS.into_iter().find(|vendor| words.contains(vendor));
    Some(map! { "vendor" => vendor.unwrap_or("unknown"), "model" => field("Device")? })
}
