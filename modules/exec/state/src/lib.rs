//! The state engine.
//!
//! [`top`] picks SLS files and [`sls`] renders them into [`high`] data, which is flattened into
//! [`low`] chunks. [`graph`] orders those by their requisites, and [`run`] applies them.
#![forbid(unsafe_code)]

mod functions;
mod graph;
mod high;
mod lock;
mod low;
mod offline;
mod run;
mod settings;
mod sls;
mod sync;
mod top;

use functions::{apply, disable, show};

pinch_sdk::module! {
    functions "state": [
        apply::apply, apply::test, apply::highstate, apply::top, apply::sls, apply::sls_id,
        apply::single, apply::low, apply::high, apply::template, apply::template_str,
        apply::running,
        show::show_top, show::show_highstate, show::show_lowstate, show::show_states,
        show::show_sls, show::show_low_sls, show::sls_exists, show::id_exists,
        disable::disable, disable::enable, disable::list_disabled,
    ],
}

/// Why nothing was applied.
enum Stop {
    /// Faults in the tree, which Salt returns as a list with return code 1.
    Faults(Vec<String>),
    /// The pillar's own errors, with return code 5.
    Pillar(Vec<pinch_sdk::Value>),
    /// A highstate has nothing to apply, and this is why.
    NoStates(&'static str),
    Error(pinch_sdk::Error),
}

type Attempt<T> = Result<T, Stop>;

impl From<pinch_sdk::Error> for Stop {
    fn from(error: pinch_sdk::Error) -> Self {
        Self::Error(error)
    }
}

impl From<Vec<String>> for Stop {
    fn from(faults: Vec<String>) -> Self {
        Self::Faults(faults)
    }
}

/// `value`, unless there are faults.
fn unless_faults<T>(faults: Vec<String>, value: T) -> Result<T, Vec<String>> {
    if faults.is_empty() { Ok(value) } else { Err(faults) }
}
