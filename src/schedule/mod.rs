//! The scheduler.

use pinch_sdk::{Map, Result, Value, bail};

use crate::agent::Dispatcher;
use crate::minion::Minion;

#[derive(Default)]
pub struct Scheduler {}

pub async fn run(minion: &'static Minion, dispatcher: &'static Dispatcher) {
    let _ = (&minion.scheduler, dispatcher, Dispatcher::run_own);
}

pub fn obey(_: &'static Minion, action: &str, _: Map) -> Result<Value> {
    bail!("the scheduler has no action '{action}'")
}
