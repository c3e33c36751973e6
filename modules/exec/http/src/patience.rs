//! Trying again until a time is up.

use std::time::{Duration, Instant};

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

#[derive(ArgumentGroup)]
pub struct Patience {
    /// Seconds after which no further request is begun.
    #[arg(default = 300)]
    pub wait_for: Duration,
    /// Seconds between requests.
    #[arg(keyword, default = 1)]
    pub request_interval: Duration,
}

impl Patience {
    /// Ends when `attempt` gives `true`, or with its last outcome.
    pub fn repeat(&self, sys: &Inspect, attempt: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        loop {
            let outcome = attempt();
            // An answer that cannot be decoded may mend, but a wrong argument will not.
            let may_mend = match &outcome {
                Ok(succeeded) => !succeeded,
                Err(error) => error.kind == ErrorKind::Failed,
            };
            match self.wait_for.checked_sub(start.elapsed()) {
                Some(left) if may_mend => sys.sleep(self.request_interval.min(left))?,
                _ => return outcome.map(drop),
            }
        }
    }
}
