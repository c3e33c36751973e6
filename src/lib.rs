//! The Pinch agent: a Salt minion in one small process. See `docs/architecture.md`.

pub mod config;

pub mod link;
pub mod runtime;
pub mod target;
