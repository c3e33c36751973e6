//! The `service` states, for whichever module serves `service` on this host.
#![forbid(unsafe_code)]

mod boot;
mod mask;
mod provider;
mod run;
mod watch;

use boot::{disabled, enabled};
use mask::{masked, unmasked};
use run::{dead, running};
use watch::mod_watch;

pinch_sdk::module! {
    states "service": [running, dead, enabled, disabled, masked, unmasked, mod_watch],
}
