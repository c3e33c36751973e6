//! The names of modules, in which the kernel does not tell `-` from `_`.

use pinch_sdk::prelude::*;

/// Sorted, with each spelling once.
#[derive(Default)]
pub struct Names(pub Vec<String>);

pub fn is_same(one: &str, other: &str) -> bool {
    one.split(['-', '_']).eq(other.split(['-', '_']))
}

impl Names {
    pub fn add(&mut self, name: &str) {
        if let Err(place) = self.0.binary_search_by(|other| other.as_str().cmp(name)) {
            self.0.insert(place, name.into());
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|other| is_same(name, other))
    }

    pub fn without(mut self, others: &Self) -> Self {
        self.0.retain(|name| !others.has(name));
        self
    }
}

impl From<Names> for Value {
    fn from(names: Names) -> Self {
        names.0.into()
    }
}
