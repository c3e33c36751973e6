//! A map that keeps insertion order, as Python's `dict` does.

use std::hash::Hash;

use indexmap::{Equivalent, IndexMap};

use super::Value;

/// Keys are usually text, but pillar may hold others. Look-ups take `&str` or `&Value`.
// Boxed, or every `Value` would be as large as the table's header.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Map(Box<IndexMap<Value, Value>>);

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn get_mut<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        self.0.get_mut(key)
    }

    /// The entry under `key`, if it is text.
    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn contains_key<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    /// Sets an entry and returns what it held. An existing key keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.0.insert(key.into(), value.into())
    }

    /// The entry under `key`, which is added as `default` if absent.
    pub fn get_or_insert(
        &mut self,
        key: impl Into<Value>,
        default: impl Into<Value>,
    ) -> &mut Value {
        self.0.entry(key.into()).or_insert_with(|| default.into())
    }

    /// Takes an entry out, keeping the order of the rest.
    pub fn remove<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<Value> {
        self.0.shift_remove(key)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> indexmap::map::IterMut<'_, Value, Value> {
        self.0.iter_mut()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.values()
    }

    /// Overlays `other`: maps on both sides are merged in turn, and anything else is replaced.
    pub fn merge_deep(&mut self, other: Map) {
        for (key, value) in other {
            match (self.get_mut(&key), value) {
                (Some(Value::Map(ours)), Value::Map(theirs)) => ours.merge_deep(theirs),
                (_, value) => drop(self.insert(key, value)),
            }
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        (*self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
