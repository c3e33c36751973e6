//! Finds the chunks that a reference such as `pkg: nginx*` or `sls: web` stands for.

use std::collections::BTreeMap;

use pinch_sdk::{Value, glob};

use crate::high::argument;
use crate::low::Chunk;

/// Chunks by state module (or `id`, or `sls`), then by ID, name or SLS.
pub struct Lookup(BTreeMap<String, BTreeMap<String, Vec<usize>>>);

/// The two halves of a reference. A bare one is looked for in every state module.
pub fn split(reference: &Value) -> (&str, &Value) {
    let (state, name) = argument(reference).unwrap_or(("id", reference));
    (state.split_once('.').map_or(state, |(module, _)| module), name)
}

impl Lookup {
    pub fn new(chunks: &[Chunk]) -> Self {
        let mut lookup = Self(BTreeMap::new());
        for (place, chunk) in chunks.iter().enumerate() {
            for scope in [chunk.state(), "id"] {
                lookup.add(scope, chunk.value("name"), place);
                lookup.add(scope, chunk.value("__id__"), place);
            }
            let including = chunk.value("__sls_included_from__").as_list().unwrap_or_default();
            chunk
                .get("__sls__")
                .into_iter()
                .chain(including)
                .for_each(|sls| lookup.add("sls", sls, place));
        }
        lookup
    }

    fn add(&mut self, scope: &str, name: &Value, place: usize) {
        let places = self.0.entry(scope.into()).or_default().entry(name.to_string()).or_default();
        if places.last() != Some(&place) {
            places.push(place);
        }
    }

    /// In the order of declaration. `None` if the reference is to nothing, which a pattern for
    /// SLS names never is.
    pub fn find(&self, scope: &str, name: &str) -> Option<Vec<usize>> {
        let names = self.0.get(scope)?;
        let exact = || names.get(name).cloned();
        if !glob::is_pattern(name) {
            return exact();
        }
        let fitting = names.iter().filter(|(known, _)| glob::matches(name, known));
        let mut places: Vec<_> = fitting.flat_map(|(_, places)| places).copied().collect();
        places.sort_unstable();
        places.dedup();
        // A command such as `[ -f x ]` is a pattern that does not fit itself.
        if places.is_empty() {
            exact().or((scope == "sls").then_some(places))
        } else {
            Some(places)
        }
    }

    /// As [`Lookup::find`], for a whole reference.
    pub fn find_reference(&self, reference: &Value) -> Option<Vec<usize>> {
        let (scope, name) = split(reference);
        self.find(scope, &name.to_string())
    }
}
