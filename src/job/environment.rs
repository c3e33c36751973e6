//! The variables that are laid over the agent's environment for the programs of every job.

use pinch_sdk::{Map, Result, bail, msgpack};

use crate::sync::Lock;

/// They stay in memory, and past the kernel's limit no program would start.
const MAX_BYTES: usize = 64 << 10;

/// A variable without a value is unset.
#[derive(Default)]
pub struct Environment(Lock<Map>);

impl Environment {
    pub fn overlay(&self) -> Map {
        self.0.lock().clone()
    }

    /// Jobs that have started keep what they had.
    pub fn change(&self, changes: Map) -> Result<()> {
        let mut overlay = self.0.lock();
        let mut changed = overlay.clone();
        changed.extend(changes);
        // Only what the agent was started with needs hiding.
        changed
            .retain(|name, value| !value.is_null() || std::env::var_os(name.to_string()).is_some());
        if msgpack::encode(&changed).len() > MAX_BYTES {
            bail!("the variables set with update_minion would pass {MAX_BYTES} bytes");
        }
        *overlay = changed;
        Ok(())
    }
}
