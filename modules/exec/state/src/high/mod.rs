//! High data: declarations by ID, in the shape that `state.show_sls` gives.
//!
//! A declaration maps each state module to a list of its function's name and one-key argument
//! maps. Keys that start with `__` say where it came from.

mod declare;
mod extend;
mod invert;
mod verify;

use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::unless_faults;

#[derive(Clone, Default)]
pub struct High {
    pub declarations: Map,
    /// Each an ID with the declaration that extends it.
    pub extensions: Vec<(Value, Map)>,
    exclusions: Vec<Value>,
}

/// The file that declarations come from.
pub struct Source<'a> {
    pub saltenv: &'a str,
    pub sls: &'a str,
}

/// The state modules of a declaration, each with its entries.
pub fn states_of(declaration: &Value) -> impl Iterator<Item = (&str, &[Value])> {
    let entries = declaration.as_map().into_iter().flatten();
    let states = entries.filter_map(|(state, entries)| Some((state.as_str()?, entries.as_list()?)));
    states.filter(|(state, _)| !state.starts_with("__"))
}

/// The keyword and value of an entry such as `- mode: 644`.
pub fn argument(entry: &Value) -> Option<(&str, &Value)> {
    let (keyword, value) = entry.as_map()?.iter().next()?;
    Some((keyword.as_str()?, value))
}

fn origin(declaration: &Value, key: &str) -> String {
    declaration.get(key).map_or_else(|| "base".into(), Value::to_string)
}

impl High {
    /// Takes data in the shape of [`High::into_value`].
    pub fn from_data(mut data: Map) -> Self {
        let mut list = |key: &str| {
            data.remove(key).and_then(|items| items.parse::<Vec<Value>>().ok()).unwrap_or_default()
        };
        let (extensions, exclusions) = (list("__extend__"), list("__exclude__"));
        let extensions =
            extensions.into_iter().filter_map(|entry| entry.parse::<Map>().ok()).flatten();
        let extensions =
            extensions.filter_map(|(id, body)| Some((id, body.parse().ok()?))).collect();
        Self { declarations: data, extensions, exclusions }
    }

    pub fn into_value(self) -> Value {
        let mut data = self.declarations;
        if !self.extensions.is_empty() {
            let extensions = self.extensions.into_iter().map(|(id, body)| map! { id => body });
            data.insert("__extend__", extensions.collect::<Value>());
        }
        if !self.exclusions.is_empty() {
            data.insert("__exclude__", self.exclusions);
        }
        data.into()
    }

    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty() && self.extensions.is_empty() && self.exclusions.is_empty()
    }

    /// Adds another file's data, whose IDs must be new.
    pub fn absorb(&mut self, other: Self, faults: &mut Vec<String>) {
        for extension in other.extensions {
            if !self.extensions.contains(&extension) {
                self.extensions.push(extension);
            }
        }
        self.exclusions.extend(other.exclusions);
        let place = |declaration: &Value| {
            format!("{}:{}", origin(declaration, "__env__"), origin(declaration, "__sls__"))
        };
        for (id, declaration) in other.declarations {
            if let Some(earlier) = self.declarations.get(&id) {
                faults.push(format!(
                    "Detected conflicting IDs, SLS IDs need to be globally unique.\n    \
                     The conflicting ID is '{id}' and is found in SLS '{}' and SLS '{}'",
                    place(earlier),
                    place(&declaration)
                ));
            }
            self.declarations.insert(id, declaration);
        }
    }

    /// Lets `require: sls:` on the including file reach these states too.
    pub fn note_included_from(&mut self, sls: &str) {
        for declaration in
            self.declarations.iter_mut().filter_map(|(_, declaration)| declaration.as_map_mut())
        {
            if let Value::List(names) = declaration.get_or_insert("__sls_included_from__", list![])
            {
                names.push(sls.into());
            }
        }
    }

    /// Gives an `order` to each state that has none, so that they run as they were written.
    pub fn number(&mut self, next_order: &mut i64) {
        for declaration in
            self.declarations.iter_mut().filter_map(|(_, declaration)| declaration.as_map_mut())
        {
            for (state, entries) in declaration.iter_mut() {
                let Value::List(entries) = entries else { continue };
                let ordered =
                    entries.iter().filter_map(argument).any(|(keyword, _)| keyword == "order");
                if !ordered && state.as_str().is_some_and(|state| !state.starts_with('_')) {
                    entries.push(map! { "order" => *next_order }.into());
                    *next_order += 1;
                }
            }
        }
    }

    /// Each is an SLS pattern, `{sls: pattern}` or `{id: name}`.
    pub fn exclude(&mut self, exclusions: Vec<Value>) {
        self.exclusions.extend(exclusions);
    }

    fn excludes_sls(&self, sls: &str) -> bool {
        let mut patterns =
            self.exclusions.iter().filter_map(|entry| entry.get("sls").unwrap_or(entry).as_str());
        patterns.any(|pattern| glob::matches(pattern, sls))
    }

    /// Carries out `extend`, the `_in` requisites, `use` and `exclude`, and leaves plain
    /// declarations. `disabled` names requisites to pass over.
    pub fn resolve(
        mut self,
        disabled: &[String],
        warn: &dyn Fn(String),
    ) -> Result<Map, Vec<String>> {
        let mut faults = Vec::new();
        for (id, body) in std::mem::take(&mut self.extensions) {
            faults.extend(self.extend(&id, body, extend::Lookup::AnyState).err());
        }
        faults.extend(self.faults());
        unless_faults(faults, ())?;

        let (inverted, mut faults) = invert::extensions(&self.declarations, disabled, warn);
        for (id, body) in inverted {
            faults.extend(self.extend(&id, body, extend::Lookup::SameState).err());
        }
        let mut declarations = std::mem::take(&mut self.declarations);
        if !self.exclusions.is_empty() {
            declarations.retain(|id, declaration| {
                let by_id = self.exclusions.iter().any(|entry| entry.get("id") == Some(id));
                !by_id
                    && !declaration
                        .get("__sls__")
                        .and_then(Value::as_str)
                        .is_some_and(|sls| self.excludes_sls(sls))
            });
        }
        unless_faults(faults, declarations)
    }
}
