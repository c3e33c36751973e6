//! Processors, memory and storage adapters.

use pinch_collect::{exists, fields, text};
use pinch_sdk::prelude::*;

/// The processors. A 64-bit ARM kernel names no model.
#[collector(provides = "num_cpus cpu_model cpu_flags")]
pub fn processors() -> Map {
    let info = text("/proc/cpuinfo").unwrap_or_default();
    let (mut count, mut model, mut flags) = (0_u32, "Unknown", "");
    for (name, value) in fields(&info, ':') {
        match name {
            "processor" => count += 1,
            "vendor_id" | "model name" | "cpu" => model = value,
            "flags" | "Features" => flags = value,
            // ARM kernels before 3.8.
            "Processor" => (count, model) = (1, value.split('-').next().unwrap_or(value)),
            _ => {}
        }
    }
    let flags: Value = flags.split_whitespace().collect();
    map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags }
}

/// Memory and swap, in MiB.
#[collector(provides = "mem_total swap_total")]
pub fn memory() -> Map {
    let info = text("/proc/meminfo").unwrap_or_default();
    let mebibytes = |wanted| {
        let (_, amount) = fields(&info, ':').find(|(name, _)| *name == wanted)?;
        Some(amount.split_whitespace().next()?.parse::<i64>().ok()? / 1024)
    };
    map! {
        "mem_total" => mebibytes("MemTotal").unwrap_or(0),
        "swap_total" => mebibytes("SwapTotal").unwrap_or(0),
    }
}

/// Whether there is a Fibre Channel adapter.
#[collector(provides = "fibre_channel_host")]
pub fn fibre_channel() -> Map {
    map! { "fibre_channel_host" => exists("/sys/class/fc_host") }
}
