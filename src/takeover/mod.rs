//! Living beside the stock minion, and changing places with it. See `docs/migrating.md`.
//!
//! `handover` decides, without IO. `services` carries that out, with what `stock` can see.

mod claim;
mod handover;
mod review;
mod services;
mod stock;

pub use claim::Claim;
pub use handover::{Agent, Outcome, hand_over};
pub use review::newly_disabled;
pub use services::{Services, WATCHER, is_in_charge, require_both, start_watcher};
