//! The beacon `diskusage`.
#![forbid(unsafe_code)]

use pinch_beacon::{Beacon, Settings, percentage};
use pinch_procfs::Mount;
use pinch_sdk::prelude::*;

pinch_beacon::export!("diskusage", DiskUsage);

struct DiskUsage {
    /// Each a regular expression for mount points, with a percentage.
    limits: Vec<(String, f64)>,
}

impl Beacon for DiskUsage {
    fn new(settings: &mut Settings) -> Result<Self> {
        let mounts = settings.take_rest();
        let read = |(mount, limit): (&Value, &Value)| match percentage(limit) {
            Some(limit) => Ok((mount.to_string(), limit)),
            None => Err(settings.fault(&format!("needs a percentage for {mount}."))),
        };
        Ok(Self { limits: mounts.iter().map(read).collect::<Result<_>>()? })
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        let mounts = pinch_procfs::mounts()?;
        let mut events = Vec::new();
        for (pattern, limit) in &self.limits {
            for Mount { point: mount, .. } in &mounts {
                let usage = if matches(sys, pattern, mount)? { usage(mount) } else { None };
                let event = |usage| map! { "diskusage" => usage, "mount" => mount };
                events.extend(usage.filter(|usage| usage >= limit).map(event));
            }
        }
        Ok(events)
    }

    fn condition(&self, event: &Map) -> Option<Value> {
        event.get("mount").cloned()
    }
}

/// A plain path is compared as it is, which keeps the regex engine out of memory.
fn matches(sys: &Inspect, pattern: &str, mount: &str) -> Result<bool> {
    let pattern = pattern.strip_suffix('$').unwrap_or(pattern);
    if !pattern.contains(|c| r"\.^$*+?{}[]|()".contains(c)) {
        return Ok(pattern == mount);
    }
    sys.support("regex.matches", list![format!("{pattern}$"), mount])?.parse()
}

/// As `df` counts it: the blocks that are kept for root are left out.
fn usage(mount: &str) -> Option<f64> {
    let found = rustix::fs::statvfs(mount).ok()?;
    let used = found.f_blocks.saturating_sub(found.f_bfree);
    Some(pinch_procfs::percent(used, used + found.f_bavail))
}
