//! Keeps secrets off the operator's screen and out of the master's job cache.

use pinch_sdk::prelude::*;

const MASK: &str = "**********";

/// Masks for the operator, unless `unmask` decides. As in Salt, empty values, zero and `False`
/// stay visible.
pub fn shown(sys: &Inspect, mut value: Value, unmask: Option<bool>) -> Value {
    if !unmask.unwrap_or(sys.caller() != Caller::Operator) {
        each_leaf(&mut value, &|leaf| match leaf {
            _ if !leaf.is_truthy() => {}
            Value::Bytes(bytes) => *bytes = MASK.into(),
            _ => *leaf = MASK.into(),
        });
    }
    value
}

pub fn obfuscated(mut value: Value) -> Value {
    each_leaf(&mut value, &|leaf| *leaf = format!("<{}>", leaf.type_name()).into());
    value
}

fn each_leaf(value: &mut Value, change: &dyn Fn(&mut Value)) {
    match value {
        Value::List(items) => items.iter_mut().for_each(|item| each_leaf(item, change)),
        Value::Map(map) => map.iter_mut().for_each(|(_, item)| each_leaf(item, change)),
        leaf => change(leaf),
    }
}
