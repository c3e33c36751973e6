//! The beacon `memusage`.
#![forbid(unsafe_code)]

use pinch_beacon::{Beacon, Settings, percentage};
use pinch_sdk::prelude::*;

pinch_beacon::export!("memusage", MemoryUsage);

struct MemoryUsage {
    limit: f64,
}

impl Beacon for MemoryUsage {
    fn new(settings: &mut Settings) -> Result<Self> {
        let limit = percentage(&settings.require("percent")?);
        Ok(Self { limit: limit.ok_or_else(|| settings.fault("needs a number as percent."))? })
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        let text = sys.read_text("/proc/meminfo")?;
        let kib = |name: &str| {
            let figure =
                text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            let number = figure.and_then(|figure| figure.parse::<u64>().ok());
            number.ok_or_else(|| Error::failed(format!("/proc/meminfo lacks {name}")))
        };
        let total = kib("MemTotal:")?;
        let usage = pinch_procfs::percent(total.saturating_sub(kib("MemAvailable:")?), total);
        Ok(Vec::from_iter((usage >= self.limit).then(|| map! { "memusage" => usage })))
    }

    fn condition(&self, _event: &Map) -> Option<Value> {
        Some(Value::Null)
    }
}
