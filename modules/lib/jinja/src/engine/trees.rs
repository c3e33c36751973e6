//! `grains`, `pillar` and `opts`. Each is fetched a key at a time where that will do, since
//! reading all grains runs every collector.

use std::cell::Cell;

use pinch_sdk::Value as Data;
use pinch_sdk::message::Tree;

use super::Engine;
use crate::error::Result;
use crate::value::{Class, Dict, Entries, Export, Import, Key, Object, Tripwire, Value};

#[derive(Default)]
pub struct LazyTree {
    fetched: std::cell::OnceCell<Dict>,
    is_whole: Cell<bool>,
    changed: Tripwire,
}

const TREES: [Tree; 3] = [Tree::Grains, Tree::Pillar, Tree::Options];

/// The one grain that is a tuple in Salt, and that templates compare with tuples.
pub const TUPLE_GRAIN: &str = "osrelease_info";

impl Engine<'_> {
    pub(super) fn is_ordered(&self, tree: Tree) -> bool {
        tree == Tree::Pillar && self.settings.ordered_pillar
    }

    fn tree(&self, tree: Tree) -> (&LazyTree, &Dict) {
        let state = &self.trees[TREES.iter().position(|known| *known == tree).unwrap_or(0)];
        let class = if self.is_ordered(tree) { Class::Ordered } else { Class::Plain };
        let empty = || Dict::with(Entries::new(), class, Some(state.changed.clone()));
        (state, state.fetched.get_or_init(empty))
    }

    fn import_entry(&self, tree: Tree, key: &Value, data: &Data) -> Result<Value> {
        let is_ordered = self.is_ordered(tree);
        let import =
            Import { is_ordered: &|_| is_ordered, tripwire: Some(&self.tree(tree).0.changed) };
        Ok(match import.value(data)? {
            Value::List(items) if tree == Tree::Grains && key.as_str() == Some(TUPLE_GRAIN) => {
                Value::Tuple(items)
            }
            value => value,
        })
    }

    pub(super) fn tree_entry(&self, tree: Tree, key: &Value) -> Result<Option<Value>> {
        let (state, fetched) = self.tree(tree);
        let Some(name) = key.as_str().filter(|_| !state.is_whole.get()) else {
            return self.force(Object::Tree(tree).into())?.subscript(key);
        };
        if let Some(value) = fetched.field(name) {
            return Ok(Some(value));
        }
        let Some(data) = self.host.entry(tree, name)? else { return Ok(None) };
        let (value, changed) = (self.import_entry(tree, key, &data)?, state.changed.get());
        fetched.set(key.clone(), value.clone())?;
        state.changed.set(changed);
        Ok(Some(value))
    }

    /// Reads the rest of a tree. Any other value is returned as it is.
    pub fn force(&self, value: Value) -> Result<Value> {
        let Some(&Object::Tree(tree)) = value.as_object() else { return Ok(value) };
        let (state, fetched) = self.tree(tree);
        if !state.is_whole.get() {
            let mut entries = Entries::new();
            for (key, data) in &self.host.whole(tree)? {
                let key = Import::PLAIN.value(key)?;
                let known = fetched.get(&key)?;
                let value = known.map_or_else(|| self.import_entry(tree, &key, data), Ok)?;
                entries.insert(Key::new(key)?, value);
            }
            let changed = state.changed.get();
            fetched.edit(|content| *content = entries);
            state.changed.set(changed);
            state.is_whole.set(true);
        }
        Ok(Value::Dict(fetched.clone()))
    }

    /// Lets functions and later templates see what this one changed in place.
    pub(super) fn publish_trees(&self) -> Result<()> {
        for (tree, state) in TREES.into_iter().zip(&self.trees) {
            if state.changed.take() {
                let entries = Export::argument().data(&Value::Dict(self.tree(tree).1.clone()))?;
                self.host.overlay(tree, entries.parse()?)?;
            }
        }
        Ok(())
    }
}
