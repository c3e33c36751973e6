//! The kernel's counters.

use pinch_procfs::{mounts, named, network_counters, number_or_text, read, rows};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use rustix::io::Errno;

fn numbers(words: &[&str]) -> Vec<Value> {
    words.iter().copied().map(number_or_text).collect()
}

/// A file whose lines start with a name, as a mapping of what `value` makes of the other words.
fn by_name(path: &str, value: fn(&str, &[&str]) -> Value) -> Result<Map> {
    let mut all = Map::new();
    for row in rows(&read(path)?).iter().filter(|row| row.len() > 1) {
        all.insert(row[0].trim_end_matches(':'), value(row[0], &row[1..]));
    }
    Ok(all)
}

/// Returns the fields of `/proc/cpuinfo`. Of those that each processor has, the last one's count.
#[function(example = "status.cpuinfo")]
pub fn cpuinfo() -> Result<Map> {
    let mut info = Map::new();
    for (name, value) in read("/proc/cpuinfo")?.lines().filter_map(|line| line.split_once(':')) {
        match name.trim() {
            "flags" => info.insert("flags", value.split_ascii_whitespace().collect::<Value>()),
            name => info.insert(name, value.trim()),
        };
    }
    Ok(info)
}

/// Returns the counters of `/proc/stat`.
#[function(example = "status.cpustats")]
pub fn cpustats() -> Result<Map> {
    by_name("/proc/stat", |name, words| {
        let total = number_or_text(words[0]);
        match name {
            "cpu" => named("user nice system idle iowait irq softirq steal", numbers(words)).into(),
            "intr" => named("total irqs", list![total, numbers(&words[1..])]).into(),
            "softirq" => named("total softirqs", list![total, numbers(&words[1..])]).into(),
            _ => total,
        }
    })
}

/// Returns each field of `/proc/meminfo`, with its `value` as text and its `unit`.
#[function(example = "status.meminfo")]
pub fn meminfo() -> Result<Map> {
    by_name("/proc/meminfo", |_, words| {
        named("value unit", words.iter().copied().map(Value::from).collect()).into()
    })
}

/// Returns the counters of virtual memory.
#[function(example = "status.vmstats")]
pub fn vmstats() -> Result<Map> {
    by_name("/proc/vmstat", |_, words| number_or_text(words[0]))
}

/// Returns the counters of each block device.
#[function(example = "status.diskstats")]
pub fn diskstats() -> Result<Map> {
    const COLUMNS: &str = "major minor device reads_issued reads_merged sectors_read \
        ms_spent_reading writes_completed writes_merged sectors_written ms_spent_writing \
        io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
    let mut devices = Map::new();
    for row in rows(&read("/proc/diskstats")?).iter().filter(|row| row.len() > 2) {
        devices.insert(row[2], named(COLUMNS, numbers(row)));
    }
    Ok(devices)
}

/// Returns the `available` and `total` bytes of file systems.
#[function(example = "status.diskusage / 'ext?'")]
pub fn diskusage(
    sys: &Inspect,
    /// Paths, and patterns for types of file system. By default, all that are mounted.
    #[arg(rest)]
    args: Vec<String>,
) -> Result<Map> {
    let mut paths: Vec<_> = args.iter().filter(|arg| arg.starts_with('/')).cloned().collect();
    for mount in mounts()? {
        if args.is_empty() || args.iter().any(|pattern| glob::matches(pattern, &mount.kind)) {
            paths.push(mount.point);
        }
    }
    let mut usage = Map::new();
    for path in paths {
        let bytes = match rustix::fs::statvfs(&path) {
            Ok(it) => list![it.f_bavail * it.f_bsize, it.f_blocks * it.f_bsize],
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => continue,
            Err(error) => {
                sys.warn(format!("cannot measure {path}: {error}"));
                list![(), ()]
            }
        };
        usage.insert(path, named("available total", bytes));
    }
    Ok(usage)
}

/// Returns the counters of each network interface.
#[function(example = "status.netdev")]
pub fn netdev() -> Result<Map> {
    const COLUMNS: &str = "iface rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame \
        rx_compressed rx_multicast tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier \
        tx_compressed";
    let mut interfaces = Map::new();
    for (name, mut counters) in network_counters()? {
        counters.insert(0, Value::from(&name));
        interfaces.insert(name, named(COLUMNS, counters));
    }
    Ok(interfaces)
}

/// Returns the extended counters of each network protocol.
#[function(example = "status.netstats")]
pub fn netstats() -> Result<Map> {
    let mut protocols = Map::new();
    for pair in rows(&read("/proc/net/netstat")?).chunks_exact(2) {
        let counters = named(&pair[0][1..].join(" "), numbers(&pair[1][1..]));
        protocols.insert(pair[0][0].trim_end_matches(':'), counters);
    }
    Ok(protocols)
}

/// Returns the number of processors that the minion may use.
#[function(example = "status.nproc")]
pub fn nproc() -> Result<u32> {
    Ok(rustix::thread::sched_getaffinity(None).context("cannot count processors")?.count())
}

/// Returns the kernel's description of its version.
#[function(example = "status.version")]
pub fn version() -> Result<String> {
    Ok(read("/proc/version")?.trim().to_owned())
}
