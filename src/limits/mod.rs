//! How many jobs may run, and in how much memory. See `docs/limits.md`.

mod cgroup;

use std::path::Path;
use std::time::{Duration, Instant};

use cgroup::{Cgroups, field, text};
use pinch_sdk::process::OUTPUT_LIMIT;
use pinch_sdk::{Map, map};

use crate::config::Config;
use crate::sync::Lock;

const JOBS_PER_CPU: f64 = 4.0;
/// What the budget must allow for each job, and once more for the agent.
const JOB_MEMORY: u64 = 8 << 20;
/// The kernel does not announce a new limit, so a reading is used for this long.
const FRESH: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Limits {
    pub jobs: usize,
    jobs_from: &'static str,
    pub memory_bytes: u64,
    memory_from: &'static str,
    /// The budget has no room for another job.
    pub under_pressure: bool,
}

impl Limits {
    pub fn read(config: &Config) -> Self {
        let groups = Cgroups::of_this_process();
        let (memory_bytes, memory_from, under_pressure) = budget(config, &groups);
        let (jobs, jobs_from) = match usize::try_from(config.get::<i64>("process_count_max")) {
            Ok(jobs @ 1..) => (jobs, "config"),
            _ => default_jobs(host_cpus(), groups.cpus(), memory_bytes),
        };
        Self { jobs, jobs_from, memory_bytes, memory_from, under_pressure }
    }

    /// What is kept of each output of a command. It is copied several times on its way out.
    pub fn output_bytes(&self) -> usize {
        (self.memory_bytes / 32).clamp(1 << 20, OUTPUT_LIMIT as u64) as usize
    }

    /// Under the default `outbox_max_bytes`, so that any return can wait for the master.
    pub fn return_bytes(&self) -> usize {
        (self.memory_bytes / 8).clamp(3 << 20, 15 << 20) as usize
    }

    pub fn report(&self) -> Map {
        map! {
            "jobs" => self.jobs,
            "jobs_from" => self.jobs_from,
            "memory_bytes" => self.memory_bytes,
            "memory_from" => self.memory_from,
        }
    }
}

/// The last reading.
#[derive(Default)]
pub struct RecentLimits(Lock<Option<(Instant, Limits)>>);

impl RecentLimits {
    pub fn get(&self, config: &Config) -> Limits {
        let mut last = self.0.lock();
        match *last {
            Some((at, limits)) if at.elapsed() < FRESH => limits,
            _ => last.insert((Instant::now(), Limits::read(config))).1,
        }
    }
}

/// The bytes, where they come from, and whether they are used up.
fn budget(config: &Config, groups: &Cgroups) -> (u64, &'static str, bool) {
    if let Some(bytes @ 1..) = config.get::<Option<u64>>("memory_budget") {
        let resident = field(&text(Path::new("/proc/self/status")), "VmRSS:").unwrap_or(0);
        return (bytes, "config", resident << 10 > bytes);
    }
    let system = rustix::system::sysinfo();
    let total = u64::from(system.mem_unit).saturating_mul(system.totalram as _);
    let available = field(&text(Path::new("/proc/meminfo")), "MemAvailable:");
    let host_is_full = available.is_some_and(|kib| kib << 10 < JOB_MEMORY);
    match groups.memory().filter(|limit| limit.bytes < total) {
        Some(limit) => {
            let is_full = cgroup::memory_in_use(&limit.group) + JOB_MEMORY > limit.bytes;
            (limit.bytes, "cgroup", is_full || host_is_full)
        }
        None => (total, "host", host_is_full),
    }
}

/// How many CPUs are online, and on how many of them this process may run.
fn host_cpus() -> (f64, f64) {
    let allowed = rustix::thread::sched_getaffinity(None).map_or(1, |set| set.count()).into();
    let online = cgroup::count_cpus(&text(Path::new("/sys/devices/system/cpu/online")));
    (online.unwrap_or(allowed), allowed)
}

fn default_jobs(
    (online, allowed): (f64, f64),
    of_cgroup: Option<f64>,
    memory: u64,
) -> (usize, &'static str) {
    let (cpus, source) = match of_cgroup {
        Some(cpus) if cpus < online && cpus <= allowed => (cpus, "cgroup"),
        _ => (allowed, "host"),
    };
    let by_cpus = ((cpus * JOBS_PER_CPU) as usize).max(1);
    let by_memory = usize::try_from(memory / JOB_MEMORY).unwrap_or(usize::MAX).max(2) - 1;
    if by_memory < by_cpus { (by_memory, "memory_budget") } else { (by_cpus, source) }
}

/// What this process has in memory.
pub fn memory_report() -> Map {
    let rollup = text(Path::new("/proc/self/smaps_rollup"));
    let bytes = |label| field(&rollup, label).map(|kib| kib << 10);
    map! { "rss_bytes" => bytes("Rss:"), "pss_bytes" => bytes("Pss:"), "anonymous_bytes" => bytes("Anonymous:") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_jobs_for_each_cpu_unless_memory_is_short() {
        const MIB: u64 = 1 << 20;
        for (cpus, of_cgroup, memory, expected) in [
            ((4.0, 4.0), None, 512 * MIB, (16, "host")),
            ((4.0, 4.0), Some(4.0), 512 * MIB, (16, "host")),
            ((4.0, 1.0), Some(2.0), 512 * MIB, (4, "host")),
            ((4.0, 1.0), Some(1.0), 512 * MIB, (4, "cgroup")),
            ((4.0, 4.0), Some(0.5), 32 * MIB, (2, "cgroup")),
            ((4.0, 4.0), Some(1.6), 512 * MIB, (6, "cgroup")),
            ((4.0, 4.0), Some(0.01), 512 * MIB, (1, "cgroup")),
            ((4.0, 4.0), None, 32 * MIB, (3, "memory_budget")),
            ((4.0, 4.0), None, 1, (1, "memory_budget")),
        ] {
            assert_eq!(default_jobs(cpus, of_cgroup, memory), expected);
        }
    }
}
