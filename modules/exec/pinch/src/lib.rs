//! The agent's own state, for the master.
#![forbid(unsafe_code)]

use pinch_sdk::message::Sweep;
use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "pinch": [status, gc] }

/// Reports the agent's version, memory, limits, link to the master, jobs, outbox and loaded modules.
#[function(example = "pinch.status")]
fn status(sys: &Inspect) -> Result<Map> {
    sys.agent_status()
}

/// Removes stored files that are past their bounds, as the agent does every `gc_interval`, and
/// reports for each store what went and what stayed.
#[function(example = "pinch.gc")]
fn gc(sys: &Modify) -> Result<Map> {
    let report = sys.collect(Sweep::Garbage)?;
    sys.set_retcode(report.values().any(|store| store.get("error").is_some()).into());
    Ok(report)
}
