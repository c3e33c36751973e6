//! Salt's ways of merging mappings (`dictupdate`) and of choosing among them (`filter_by`).
#![forbid(unsafe_code)]

mod filter;
mod path;

pub use filter::FilterBy;
pub use path::{MAX_PATH_STEPS, entry_at_path, key_steps, set_at_path, split_path};
use pinch_sdk::{Error, FromValue, Map, Result, Value};

/// Lays `overlay` over `base`. Mappings on both sides are merged in turn, and with `merge_lists`
/// so are lists. Anything else is replaced.
pub fn update(base: &mut Map, overlay: Map, merge_lists: bool) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Map(ours)), Value::Map(theirs)) => update(ours, theirs, merge_lists),
            (Some(Value::List(ours)), Value::List(theirs)) if merge_lists => {
                extend_with_new(ours, theirs);
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Appends the items that `base` did not hold. Repeats within `extra` stay, as in Salt.
pub fn extend_with_new(base: &mut Vec<Value>, mut extra: Vec<Value>) {
    extra.retain(|item| !base.iter().any(|held| held.python_eq(item)));
    base.append(&mut extra);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// [`update`]. Salt's `smart` is this for every renderer that Pinch has.
    Recurse,
    /// Top-level entries are replaced whole.
    Overwrite,
    /// A key on both sides gets a list of both values, and keys of the overlay alone are dropped.
    List,
    /// As `Recurse`, but never merges lists.
    None,
}

impl Strategy {
    /// Salt warns of a name that it does not know and uses `recurse`; that is left to the caller.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "smart" | "recurse" => Some(Self::Recurse),
            "overwrite" => Some(Self::Overwrite),
            "list" => Some(Self::List),
            "none" => Some(Self::None),
            _ => None,
        }
    }
}

impl FromValue for Strategy {
    fn from_value(value: Value) -> Result<Self> {
        let unknown = || Error::invalid("expected smart, recurse, overwrite, list or none");
        value.as_str().and_then(Self::from_name).ok_or_else(unknown)
    }
}

pub fn merge(mut base: Map, mut overlay: Map, strategy: Strategy, merge_lists: bool) -> Map {
    match strategy {
        Strategy::Recurse => update(&mut base, overlay, merge_lists),
        Strategy::None => update(&mut base, overlay, false),
        Strategy::Overwrite => base.extend(overlay),
        Strategy::List => {
            for (key, ours) in base.iter_mut() {
                if let Some(theirs) = overlay.get_mut(key) {
                    *ours = vec![std::mem::take(ours), std::mem::take(theirs)].into();
                }
            }
        }
    }
    base
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{list, map};

    use super::*;

    #[test]
    fn each_strategy_gives_salts_result() {
        let base = map! { "a" => map! { "x" => list![1, 2], "y" => 1 }, "b" => 1 };
        let overlay = map! { "c" => 1, "a" => map! { "x" => list![2.0, 3, 3] } };
        for (name, merge_lists, expected) in [
            ("smart", false, "{'a': {'x': [2.0, 3, 3], 'y': 1}, 'b': 1, 'c': 1}"),
            ("recurse", true, "{'a': {'x': [1, 2, 3, 3], 'y': 1}, 'b': 1, 'c': 1}"),
            ("none", true, "{'a': {'x': [2.0, 3, 3], 'y': 1}, 'b': 1, 'c': 1}"),
            ("overwrite", true, "{'a': {'x': [2.0, 3, 3]}, 'b': 1, 'c': 1}"),
            ("list", false, "{'a': [{'x': [1, 2], 'y': 1}, {'x': [2.0, 3, 3]}], 'b': 1}"),
        ] {
            let strategy = Strategy::from_name(name).unwrap();
            let merged = merge(base.clone(), overlay.clone(), strategy, merge_lists);
            assert_eq!(Value::from(merged).to_string(), expected, "{name}");
        }
        assert!(Value::from("aggregate").parse::<Strategy>().is_err());
    }
}
