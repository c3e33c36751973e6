//! The Pinch agent: a Salt minion in one small process. See `docs/architecture.md`.

pub mod arguments;
pub mod config;

pub mod link;
pub mod logging;
pub mod output;
pub mod runtime;
pub mod target;
