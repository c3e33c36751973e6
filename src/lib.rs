//! The Pinch agent: a Salt minion in one small process. See `docs/architecture.md`.

mod agent;
mod arguments;
pub mod cli;
mod config;
mod control;
mod facts;
mod job;
mod link;
mod loader;
mod logging;
mod minion;
mod output;
mod process;
mod runtime;
mod sync;
mod systemd;
mod takeover;
mod target;
mod worker;
