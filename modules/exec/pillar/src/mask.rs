//! Keeps secrets off the operator's screen and out of the master's job cache.

use pinch_sdk::prelude::*;

/// Masks for the operator, unless `unmask` decides.
pub fn shown(sys: &Inspect, value: Value, unmask: Option<bool>) -> Value {
    if unmask.unwrap_or(sys.caller() != Caller::Operator) { value } else { value.masked() }
}

pub fn obfuscated(value: Value) -> Value {
    value.map_leaves(&|leaf| format!("<{}>", leaf.type_name()).into())
}
