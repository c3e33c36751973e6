//! The execution functions, and the steps that they share with the states.

pub mod config;
pub mod history;
pub mod network;
pub mod remotes;
pub mod work;
pub mod worktrees;

use pinch_sdk::prelude::*;

/// Adds to the list under `key`.
fn append(lists: &mut Map, key: &str, item: &str) {
    if let Value::List(items) = lists.get_or_insert(key, list![]) {
        items.push(item.into());
    }
}

/// Sets an entry of the map under `key`.
fn set_within(maps: &mut Map, key: &str, inner_key: &str, value: Value) {
    if let Value::Map(inner) = maps.get_or_insert(key, Map::new()) {
        inner.insert(inner_key, value);
    }
}
