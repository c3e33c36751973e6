//! A map that keeps insertion order, as Python's `dict` does.

use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash, RandomState};

use hashbrown::HashTable;

use super::Value;

/// Up to this many entries, comparing keys is quicker than hashing one. Most maps are that small.
const SEARCHED: usize = 16;

/// Keys are usually text, but pillar may hold others. Look-ups take `&str` or `&Value`.
#[derive(Clone, Default)]
pub struct Map {
    entries: Vec<Entry>,
    /// Boxed, or every `Value` would be as large as the table's header.
    index: Option<Box<Index>>,
}

#[derive(Clone, Default)]
struct Index {
    places: HashTable<usize>,
    hasher: RandomState,
}

impl Index {
    fn add(&mut self, entries: &[Entry], place: usize) {
        let hash = |place: &usize| self.hasher.hash_one(entries[*place].0.probe());
        self.places.insert_unique(hash(&place), place, hash);
    }
}

/// What a [`Map`] can be searched by.
pub trait Key {
    fn probe(&self) -> Probe<'_>;
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Probe<'a> {
    Text(&'a str),
    Other(&'a Value),
}

impl Key for str {
    fn probe(&self) -> Probe<'_> {
        Probe::Text(self)
    }
}

impl Key for String {
    fn probe(&self) -> Probe<'_> {
        Probe::Text(self)
    }
}

impl Key for Value {
    fn probe(&self) -> Probe<'_> {
        self.as_str().map_or(Probe::Other(self), Probe::Text)
    }
}

type Entry = (Value, Value);
type Iter<'a, T> = std::iter::Map<std::slice::Iter<'a, Entry>, fn(&'a Entry) -> T>;

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(entries: usize) -> Self {
        Self { entries: Vec::with_capacity(entries), index: None }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn place_of(&self, key: Probe) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|(known, _)| known.probe() == key),
            Some(index) => {
                let is_it = |place: &usize| self.entries[*place].0.probe() == key;
                index.places.find(index.hasher.hash_one(key), is_it).copied()
            }
        }
    }

    /// Adds an entry whose key is new.
    fn push(&mut self, key: Value, value: Value) -> usize {
        let place = self.len();
        self.entries.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.entries, place),
            None => self.reindex(),
        }
        place
    }

    fn reindex(&mut self) {
        self.index = (self.len() > SEARCHED).then(|| {
            let mut index = Box::<Index>::default();
            (0..self.len()).for_each(|place| index.add(&self.entries, place));
            index
        });
    }

    fn set(&mut self, key: Value, value: Value) -> Option<Value> {
        if let Some(place) = self.place_of(key.probe()) {
            return Some(std::mem::replace(&mut self.entries[place].1, value));
        }
        self.push(key, value);
        None
    }

    fn find(&self, key: Probe) -> Option<&Value> {
        Some(&self.entries[self.place_of(key)?].1)
    }

    fn take(&mut self, key: Probe) -> Option<Value> {
        let place = self.place_of(key)?;
        if let Some(index) = &mut self.index {
            index.places.retain(|other| *other != place);
            index.places.iter_mut().for_each(|other| *other -= usize::from(*other > place));
        }
        Some(self.entries.remove(place).1)
    }

    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.find(key.probe())
    }

    pub fn get_mut<K: Key + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        self.place_of(key.probe()).map(|place| &mut self.entries[place].1)
    }

    /// The entry under `key`, if it is text.
    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn contains_key<K: Key + ?Sized>(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// Sets an entry and returns what it held. An existing key keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.set(key.into(), value.into())
    }

    /// The entry under `key`, which is added as `default` if absent.
    pub fn get_or_insert(
        &mut self,
        key: impl Into<Value>,
        default: impl Into<Value>,
    ) -> &mut Value {
        let key = key.into();
        let place = self.place_of(key.probe()).unwrap_or_else(|| self.push(key, default.into()));
        &mut self.entries[place].1
    }

    /// Takes an entry out, keeping the order of the rest.
    pub fn remove<K: Key + ?Sized>(&mut self, key: &K) -> Option<Value> {
        self.take(key.probe())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.retain_by(&mut keep);
    }

    fn retain_by(&mut self, keep: &mut dyn FnMut(&Value, &mut Value) -> bool) {
        let before = self.len();
        self.entries.retain_mut(|(key, value)| keep(key, value));
        if self.len() < before {
            self.reindex();
        }
    }

    pub fn iter(&self) -> Iter<'_, (&Value, &Value)> {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (&Value, &mut Value)> {
        self.entries.iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> Iter<'_, &Value> {
        self.entries.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> Iter<'_, &Value> {
        self.entries.iter().map(|(_, value)| value)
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

/// Order plays no part, as in Python.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Eq for Map {}

impl Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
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
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = std::vec::IntoIter<(Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = Iter<'a, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_map_does_not_make_values_larger() {
        assert_eq!(size_of::<Value>(), 4 * size_of::<usize>());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn it_behaves_as_a_list_of_pairs_on_both_sides_of_its_index(
            steps in prop::collection::vec((0..12u8, 0..24i64, any::<bool>()), 0..200),
        ) {
            let (mut map, mut pairs) = (Map::new(), Vec::<(Value, Value)>::new());
            for (value, (action, number, as_text)) in (0..).map(Value::Int).zip(steps) {
                let key = if as_text { number.to_string().into() } else { Value::Int(number) };
                let place = pairs.iter().position(|(known, _)| *known == key);
                match (action, place) {
                    (0 | 1, _) => {
                        prop_assert_eq!(map.remove(&key), place.map(|place| pairs.remove(place).1));
                    }
                    (2, _) => {
                        map.retain(|known, _| *known != key);
                        pairs.retain(|(known, _)| *known != key);
                    }
                    (_, Some(place)) => {
                        let old = std::mem::replace(&mut pairs[place].1, value.clone());
                        prop_assert_eq!(map.insert(key, value), Some(old));
                    }
                    (_, None) => {
                        map.get_or_insert(&key, &value);
                        pairs.push((key, value));
                    }
                }
                prop_assert_eq!(&map.entries, &pairs);
                prop_assert_eq!(&pairs.iter().rev().cloned().collect::<Map>(), &map);
            }
        }
    }
}
