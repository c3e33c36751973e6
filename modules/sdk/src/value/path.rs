//! Look-up by Salt's `a:b:0` paths.

use super::{Map, Value};

impl Value {
    /// Follows `steps` down through maps and lists, as `pillar.get` and `grains.get` do.
    pub fn traverse<S: AsRef<str>>(&self, steps: impl IntoIterator<Item = S>) -> Option<&Value> {
        steps.into_iter().try_fold(self, |value, step| value.child(step.as_ref()))
    }

    fn child(&self, step: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.child(step),
            Self::List(items) => list_child(items, step),
            _ => None,
        }
    }
}

impl Map {
    /// As [`Value::traverse`]. No steps find nothing.
    pub fn traverse<S: AsRef<str>>(&self, steps: impl IntoIterator<Item = S>) -> Option<&Value> {
        let mut steps = steps.into_iter();
        self.child(steps.next()?.as_ref())?.traverse(steps)
    }

    /// A path is text, so a step also stands for the key that YAML would read it as.
    fn child(&self, step: &str) -> Option<&Value> {
        self.get(step).or_else(|| self.get(&typed_key(step)?))
    }
}

fn typed_key(step: &str) -> Option<Value> {
    match step {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        "null" | "Null" | "NULL" | "None" | "~" => Some(Value::Null),
        _ if step.contains('.') => step.parse().ok().map(Value::Float),
        _ => step.parse().ok().map(Value::Int),
    }
}

/// The maps in a list are searched for the key before a number is tried as an index.
fn list_child<'a>(items: &'a [Value], step: &str) -> Option<&'a Value> {
    let Ok(index) = step.trim().parse::<i64>() else {
        return items.iter().find_map(|item| item.get(step));
    };
    items.iter().find_map(|item| item.as_map()?.get(&Value::Int(index))).or_else(|| {
        let from_start = if index < 0 { index + items.len() as i64 } else { index };
        items.get(usize::try_from(from_start).ok()?)
    })
}

#[cfg(test)]
mod tests {
    use crate::{Value, list, map};

    #[test]
    fn follows_keys_indexes_and_maps_inside_lists() {
        let tree = map! {
            "ports" => map! { 80 => "http" },
            "users" => list!["root", map! { "pi" => map! { "uid" => 1000 } }],
        };
        let at = |path: &str| tree.traverse(path.split(':')).cloned();
        assert_eq!(at("ports:80"), Some("http".into()));
        assert_eq!(at("users:0"), Some("root".into()));
        assert_eq!(at("users:-1:pi:uid"), Some(Value::Int(1000)));
        assert_eq!(at("users:pi:uid"), Some(Value::Int(1000)));
        for missing in ["users:2", "users:-3", "users:0:x", "nope", ""] {
            assert_eq!(at(missing), None, "{missing}");
        }
    }
}
