//! Swap devices and files.

use pinch_sdk::prelude::*;

use crate::actions::{Complaint, run};
use crate::device;
use crate::fields::is_same;

/// Describes the swap that is in use: `type`, `size` and `used` in KiB, and `priority`.
#[function(example = "mount.swaps")]
pub fn swaps(sys: &Inspect) -> Result<Map> {
    let mut swaps = Map::new();
    for line in sys.read_text("/proc/swaps")?.lines().skip(1) {
        let mut fields = line.split_whitespace();
        let name = fields.next();
        swaps.insert(
            name,
            ["type", "size", "used", "priority"].into_iter().zip(fields).collect::<Map>(),
        );
    }
    Ok(swaps)
}

/// The description of a swap that is in use, by any of its names.
pub fn find(sys: &Inspect, name: &str) -> Result<Option<Map>> {
    let mut names = device::paths(sys, name)?;
    names.push(name.into());
    let is_named = |listed: &Value| names.iter().any(|name| is_same(name, &listed.to_string()));
    Ok(swaps(sys)?
        .iter()
        .find(|(listed, _)| is_named(listed))
        .and_then(|(_, swap)| swap.as_map().cloned()))
}

pub fn activate(sys: &Modify, name: &str, priority: Option<i32>) -> Result<Complaint> {
    let mut command = Command::new("swapon");
    if let Some(priority) = priority {
        command = command.args(["-p", &priority.to_string()]);
    }
    run(sys, command, &[name], None)
}

/// Starts to use a swap. Returns its `stats` and whether it is `new`, or nothing if that fails.
#[function(example = "mount.swapon /var/swap")]
pub fn swapon(
    sys: &Modify,
    name: String,
    /// Swap with a higher one is used first.
    priority: Option<i32>,
) -> Result<Map> {
    let is_new = find(sys, &name)?.is_none();
    if is_new && let Some(complaint) = activate(sys, &name, priority)? {
        sys.warn(complaint);
    }
    Ok(find(sys, &name)?
        .map(|stats| map! { "stats" => stats, "new" => is_new })
        .unwrap_or_default())
}

/// Stops using a swap. Returns whether that worked, or `None` if it was not in use.
#[function(example = "mount.swapoff /var/swap")]
pub fn swapoff(sys: &Modify, name: String) -> Result<Option<bool>> {
    if find(sys, &name)?.is_none() {
        return Ok(None);
    }
    if let Some(complaint) = run(sys, Command::new("swapoff"), &[&name], None)? {
        sys.warn(complaint);
    }
    Ok(Some(find(sys, &name)?.is_none()))
}
