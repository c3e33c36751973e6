//! The agent's own state, for the master.
#![forbid(unsafe_code)]

use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "pinch": [status] }

/// Reports the agent's version, memory, link to the master, jobs and loaded modules.
#[function(example = "pinch.status")]
fn status(sys: &Inspect) -> Result<Map> {
    sys.agent_status()
}
