//! The Pinch agent: a Salt minion in one small process. See `docs/architecture.md`.

mod agent;
mod arguments;
mod beacons;
pub mod cli;
mod config;
mod control;
mod facts;
mod job;
mod limits;
mod link;
mod loader;
mod logging;
mod masters;
mod minion;
mod outbox;
mod output;
mod process;
#[doc(hidden)]
pub mod readers;
mod runtime;
mod schedule;
mod stores;
mod sync;
mod systemd;
mod takeover;
mod target;
mod worker;
