//! Finds a service by its command line.

use std::fs;

use pinch_sdk::prelude::*;

/// Whether a process other than the agent has the regular expression in its command line.
pub fn any_matches(sys: &Inspect, pattern: &str) -> Result<bool> {
    let is_plain = !pattern.contains(|character| r"\.^$*+?()[]{}|".contains(character));
    let anywhere = format!("(?s:.*?)(?:{pattern})");
    for process in fs::read_dir("/proc").context("cannot list /proc")?.flatten() {
        let pid = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        if pid.is_none_or(|pid| pid == std::process::id()) {
            continue;
        }
        // It may have ended since.
        let Ok(words) = fs::read(process.path().join("cmdline")) else { continue };
        let line = String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ");
        let found = match is_plain {
            true => line.contains(pattern),
            false => sys.support("regex.matches", list![&anywhere, line])?.is_truthy(),
        };
        if found {
            return Ok(true);
        }
    }
    Ok(false)
}
