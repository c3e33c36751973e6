//! The figures of the whole system.

use std::mem::offset_of;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use pinch_procfs::{
    column, format_time, labelled, mounts, named, network_counters, percent, read, rows,
};
use pinch_sdk::fs::if_found;
use pinch_sdk::prelude::*;

use crate::kernel::{page_bytes, processors, seconds};

const SECTOR_BYTES: u64 = 512;

/// The ticks of each processor, or one row for all of them.
fn cpu_ticks(per_cpu: bool) -> Result<Vec<[u64; 10]>> {
    let is_wanted = |row: &&Vec<&str>| row[0].starts_with("cpu") && (row[0] != "cpu") == per_cpu;
    let ticks = |row: &Vec<&str>| std::array::from_fn(|at| column(row, at + 1));
    Ok(rows(&read("/proc/stat")?).iter().filter(is_wanted).map(ticks).collect())
}

fn all_or_only(mut values: Vec<Value>, per_cpu: bool) -> Value {
    if per_cpu { values.into() } else { values.pop().into() }
}

/// Returns the seconds that the processors have spent in each mode.
#[function(example = "ps.cpu_times per_cpu=True")]
pub fn cpu_times(#[arg(default = false)] per_cpu: bool) -> Result<Value> {
    const MODES: &str = "user nice system idle iowait irq softirq steal guest guest_nice";
    let times =
        |row: &[u64; 10]| named(MODES, row.iter().map(|it| seconds(*it).into()).collect()).into();
    Ok(all_or_only(cpu_ticks(per_cpu)?.iter().map(times).collect(), per_cpu))
}

/// Returns how busy the processors are, in percent.
#[function(example = "ps.cpu_percent interval=1")]
pub fn cpu_percent(
    sys: &Inspect,
    /// The seconds to watch for.
    #[arg(default = 0.1)]
    interval: Duration,
    #[arg(default = false)] per_cpu: bool,
) -> Result<Value> {
    let before = cpu_ticks(per_cpu)?;
    sys.sleep(interval)?;
    let busy = |(then, now): (&[u64; 10], [u64; 10])| {
        let spent = |at: usize| now[at].saturating_sub(then[at]);
        // The last two modes, those of guests, are counted in the first two as well.
        let (total, idle): (u64, _) = ((0..8).map(spent).sum(), spent(3) + spent(4));
        percent(total - idle, total).into()
    };
    Ok(all_or_only(before.iter().zip(cpu_ticks(per_cpu)?).map(busy).collect(), per_cpu))
}

/// Returns the number of processors that are online.
#[function(example = "ps.num_cpus")]
pub fn num_cpus() -> u64 {
    processors()
}

pub fn boot_seconds() -> Result<u64> {
    Ok(labelled(&read("/proc/stat")?, "btime"))
}

/// Returns when the system started, in seconds since 1970.
#[function(example = "ps.boot_time '%Y-%m-%d'")]
pub fn boot_time(
    /// Returns it as a local time in this format of `strftime`.
    time_format: Option<String>,
) -> Result<Value> {
    let (boot, format) = (boot_seconds()?, time_format.filter(|format| !format.is_empty()));
    Ok(format.map_or(boot.into(), |format| format_time(&format, boot, 0).into()))
}

/// Returns the bytes of memory.
#[function(example = "ps.total_physical_memory")]
pub fn total_physical_memory() -> Result<u64> {
    Ok(labelled(&read("/proc/meminfo")?, "MemTotal:") * 1024)
}

/// Returns how memory is used, in bytes.
#[function(example = "ps.virtual_memory")]
pub fn virtual_memory() -> Result<Map> {
    let meminfo = read("/proc/meminfo")?;
    let bytes = |label| labelled(&meminfo, label) * 1024;
    let (total, free, available) = (bytes("MemTotal:"), bytes("MemFree:"), bytes("MemAvailable:"));
    // A container may be told the host's figure.
    let available = if available > total { free } else { available };
    let used = total.saturating_sub(available);
    let mut values = list![total, available, percent(used, total), used, free];
    values.push((bytes("Cached:") + bytes("SReclaimable:")).into());
    values
        .extend(["Active:", "Inactive:", "Buffers:", "Shmem:", "Slab:"].map(|it| bytes(it).into()));
    Ok(named(
        "total available percent used free cached active inactive buffers shared slab",
        values,
    ))
}

/// Returns how swap space is used, and the bytes swapped in and out since boot.
#[function(example = "ps.swap_memory")]
pub fn swap_memory() -> Result<Map> {
    let (meminfo, vmstat) = (read("/proc/meminfo")?, read("/proc/vmstat")?);
    let [total, free] = ["SwapTotal:", "SwapFree:"].map(|label| labelled(&meminfo, label) * 1024);
    let [inward, outward] = ["pswpin", "pswpout"].map(|it| labelled(&vmstat, it) * page_bytes());
    let used = total.saturating_sub(free);
    let values = list![total, used, free, percent(used, total), inward, outward];
    Ok(named("total used free percent sin sout", values))
}

/// The kernel calls the device that it mounted itself `/dev/root`.
fn root_device() -> Option<String> {
    let number = std::fs::metadata("/").ok()?.dev();
    let wanted = [rustix::fs::major(number), rustix::fs::minor(number)].map(u64::from);
    let table = read("/proc/partitions").ok()?;
    let row = rows(&table).into_iter().find(|row| [column(row, 0), column(row, 1)] == wanted)?;
    Some(format!("/dev/{}", row.get(3)?))
}

/// Returns the mounted file systems.
#[function(example = "ps.disk_partitions")]
pub fn disk_partitions(
    /// Includes those that are not on a device.
    #[arg(default = false)]
    all: bool,
) -> Result<Vec<Map>> {
    let kinds = read("/proc/filesystems")?;
    let needs_device = |kind: &str| kind == "zfs" || kinds.lines().any(|line| line.trim() == kind);
    let mut partitions = Vec::new();
    for mount in mounts()? {
        let device = match mount.device.as_str() {
            "none" => String::new(),
            "/dev/root" | "rootfs" => root_device().unwrap_or(mount.device),
            _ => mount.device,
        };
        if all || !device.is_empty() && needs_device(&mount.kind) {
            let values = list![device, mount.point, mount.kind, mount.options];
            partitions.push(named("device mountpoint fstype opts", values));
        }
    }
    Ok(partitions)
}

/// Returns the size and use, in bytes, of the file system that holds a path.
#[function(example = "ps.disk_usage /")]
pub fn disk_usage(path: String) -> Result<Map> {
    let it = rustix::fs::statvfs(&path).with_context(|| format!("cannot measure {path}"))?;
    let blocks = [it.f_blocks, it.f_blocks.saturating_sub(it.f_bfree), it.f_bavail];
    let [total, used, free] = blocks.map(|count| count * it.f_frsize);
    Ok(named("total used free percent", list![total, used, free, percent(used, used + free)]))
}

/// Returns the mounted file systems, each with its size and use.
#[function(example = "ps.disk_partition_usage")]
pub fn disk_partition_usage(
    /// Includes those that are not on a device.
    #[arg(default = false)]
    all: bool,
) -> Result<Vec<Map>> {
    let mut partitions = disk_partitions(all)?;
    for partition in &mut partitions {
        let usage = disk_usage(partition.get_str("mountpoint").unwrap_or("").to_owned())?;
        partition.extend(usage);
    }
    Ok(partitions)
}

/// Adds up rows of counters, or gives False if there is no row.
fn sum(names: &str, rows: Vec<Vec<Value>>) -> Value {
    let total = |at: usize| rows.iter().filter_map(|row| row.get(at)?.as_int()).sum::<i64>().into();
    rows.first()
        .map_or(false.into(), |row| named(names, (0..row.len()).map(total).collect()).into())
}

/// Returns the traffic of all network interfaces together.
#[function(example = "ps.network_io_counters wlan0")]
pub fn network_io_counters(
    /// The only one to count. If there is none of that name, the result is False.
    interface: Option<String>,
) -> Result<Value> {
    const COLUMNS: &str =
        "bytes_recv packets_recv errin dropin _ _ _ _ bytes_sent packets_sent errout dropout";
    let only = interface.filter(|name| !name.is_empty());
    let mut all = network_counters()?;
    all.retain(|(name, _)| only.as_ref().is_none_or(|only| only == name));
    Ok(sum(COLUMNS, all.into_iter().map(|(_, counters)| counters).collect()))
}

/// Returns the reads and writes of all disks together.
#[function(example = "ps.disk_io_counters mmcblk0")]
pub fn disk_io_counters(
    /// The only disk or partition to count. If there is none of that name, the result is False.
    device: Option<String>,
) -> Result<Value> {
    const COLUMNS: &str = "read_count read_merged_count read_bytes read_time write_count \
        write_merged_count write_bytes write_time _ busy_time";
    let is_counted = |name: &&str| match device.as_deref().filter(|name| !name.is_empty()) {
        Some(only) => only == *name,
        None => Path::new("/sys/block").join(name.replace('/', "!")).exists(),
    };
    let counters = |row: &Vec<&str>| {
        let scale = |at| if matches!(at, 5 | 9) { SECTOR_BYTES } else { 1 };
        (3..13).map(|at| (column(row, at) * scale(at)).into()).collect()
    };
    let table = read("/proc/diskstats")?;
    let disks = rows(&table);
    Ok(sum(
        COLUMNS,
        disks.iter().filter(|row| row.get(2).is_some_and(is_counted)).map(counters).collect(),
    ))
}

/// Returns who is logged in, by `/run/utmp`.
#[function(example = "ps.get_users")]
pub fn get_users() -> Result<Vec<Map>> {
    use libc::utmpx;
    let records = if_found(std::fs::read("/run/utmp")).context("cannot read /run/utmp")?;
    let login = |record: &[u8]| {
        let number = |at: usize| record[at..].first_chunk().map_or(0, |it| u32::from_ne_bytes(*it));
        let text = |at: usize, length: usize| {
            let bytes = record[at..at + length].split(|byte| *byte == 0).next().unwrap_or(&[]);
            String::from_utf8_lossy(bytes).into_owned()
        };
        let host = text(offset_of!(utmpx, ut_host), libc::__UT_HOSTSIZE);
        let values = list![
            text(offset_of!(utmpx, ut_user), libc::__UT_NAMESIZE),
            Some(text(offset_of!(utmpx, ut_line), libc::__UT_LINESIZE)).filter(|it| !it.is_empty()),
            if matches!(host.as_str(), ":0" | ":0.0") { "localhost" } else { &host },
            f64::from(number(offset_of!(utmpx, ut_tv))),
            number(offset_of!(utmpx, ut_pid)),
        ];
        let is_login = record.starts_with(&libc::USER_PROCESS.to_ne_bytes());
        is_login.then(|| named("name terminal host started pid", values))
    };
    Ok(records.unwrap_or_default().chunks_exact(size_of::<utmpx>()).filter_map(login).collect())
}
