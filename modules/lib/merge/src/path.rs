//! Reaching into a mapping by an `a:b:c` path.

use pinch_sdk::{Error, Map, Result, Value};

/// Each step can add a level of nesting, and values are walked recursively.
pub const MAX_PATH_STEPS: usize = 64;

/// The steps of a path: at least one, and at most [`MAX_PATH_STEPS`].
pub fn split_path<'a>(path: &'a str, delimiter: &str) -> Result<Vec<&'a str>> {
    if delimiter.is_empty() {
        return Err(Error::invalid("the delimiter is empty"));
    }
    let steps: Vec<_> = path.split(delimiter).take(MAX_PATH_STEPS + 1).collect();
    if steps.len() > MAX_PATH_STEPS {
        return Err(Error::invalid(format!("the key has more than {MAX_PATH_STEPS} parts")));
    }
    Ok(steps)
}

/// The steps of a key that is to be looked up: a path, a single number, or a list of steps.
pub fn key_steps(key: &Value, delimiter: &str) -> Result<Vec<String>> {
    match key {
        Value::Str(path) => Ok(split_path(path, delimiter)?.into_iter().map(Into::into).collect()),
        Value::Int(_) | Value::Bool(_) => Ok(vec![key.to_string()]),
        Value::List(steps) if !steps.is_empty() => Ok(steps.iter().map(Value::to_string).collect()),
        other => Err(other.mismatch("a key")),
    }
}

/// The entry at a path, which is added as `None` if absent. Whatever is on the way and is not a
/// mapping becomes an empty one.
pub fn entry_at_path<'a>(root: &'a mut Map, path: &str, delimiter: &str) -> Result<&'a mut Value> {
    let steps = split_path(path, delimiter)?;
    let first = root.get_or_insert(steps[0], ());
    Ok(steps[1..].iter().fold(first, |value, step| child(value, step)))
}

fn child<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    match value {
        Value::Map(map) => map.get_or_insert(key, ()),
        other => {
            *other = Map::new().into();
            child(other, key)
        }
    }
}

/// Salt's `set_dict_key_value`.
pub fn set_at_path(root: &mut Map, path: &str, delimiter: &str, value: Value) -> Result<()> {
    entry_at_path(root, path, delimiter).map(|entry| *entry = value)
}

#[cfg(test)]
mod tests {
    use pinch_sdk::map;

    use super::*;

    #[test]
    fn setting_makes_the_mappings_on_the_way() {
        let mut root = map! { "a" => map! { "kept" => 1, "b" => "in the way" } };
        set_at_path(&mut root, "a|b|c", "|", 2.into()).unwrap();
        assert_eq!(root, map! { "a" => map! { "kept" => 1, "b" => map! { "c" => 2 } } });
    }

    #[test]
    fn paths_are_bounded() {
        assert_eq!(split_path(&":".repeat(63), ":").unwrap().len(), 64);
        assert!(split_path(&":".repeat(64), ":").is_err());
        assert!(split_path("a", "").is_err());
    }
}
