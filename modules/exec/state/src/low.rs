//! Low chunks: one flat map for each state that will run.

use pinch_sdk::prelude::*;

use crate::high::states_of;

/// `state`, `fun`, `name`, `__id__`, `__sls__`, `__env__`, and the state's arguments.
#[derive(Clone)]
pub struct Chunk(pub Map);

impl Chunk {
    pub fn get(&self, keyword: &str) -> Option<&Value> {
        self.0.get(keyword)
    }

    pub fn value(&self, keyword: &str) -> &Value {
        self.get(keyword).unwrap_or(&Value::Null)
    }

    pub fn is_set(&self, keyword: &str) -> bool {
        self.value(keyword).is_truthy()
    }

    pub fn state(&self) -> &str {
        self.0.get_str("state").unwrap_or_default()
    }

    /// Such as `pkg.installed`.
    pub fn function(&self) -> String {
        format!("{}.{}", self.state(), self.value("fun"))
    }

    /// The key of its result.
    pub fn tag(&self) -> String {
        ["state", "__id__", "name", "fun"].map(|key| self.value(key).to_string()).join("_|-")
    }

    /// The same state, as a call of its module's `mod_watch`.
    pub fn as_watcher(&self) -> Self {
        let mut data = self.0.clone();
        let function = data.insert("fun", "mod_watch");
        data.insert("sfun", function);
        Self(data)
    }
}

/// Flattens verified declarations, with a chunk for each of `names`.
pub fn flatten(declarations: &Map) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for (id, declaration) in declarations.iter().filter(|(id, _)| !id.to_string().starts_with("__"))
    {
        for (state, entries) in states_of(declaration) {
            let (state, dotted) = state
                .split_once('.')
                .map_or((state, None), |(state, function)| (state, Some(function)));
            let mut base = map! { "state" => state, "name" => id };
            let origins = ["__sls__", "__env__", "__sls_included_from__"];
            base.extend(origins.into_iter().filter_map(|key| Some((key, declaration.get(key)?))));
            base.insert("__id__", id);
            let names = take_arguments(&mut base, entries);
            let function = entries.iter().find_map(Value::as_str).or(dotted);
            let variants = if names.is_empty() { vec![base] } else { one_for_each(&base, &names) };
            chunks.extend(variants.into_iter().map(|mut data| {
                data.insert("fun", function);
                Chunk(data)
            }));
        }
    }
    chunks
}

/// Returns the distinct `names`, as the keys of a map.
fn take_arguments(data: &mut Map, entries: &[Value]) -> Map {
    let mut names = Map::new();
    for (keyword, value) in entries.iter().filter_map(Value::as_map).flatten() {
        match (keyword.as_str(), value) {
            (Some("names"), Value::List(more)) => names.extend(more.iter().map(|name| (name, ()))),
            (Some("state"), _) => {}
            // As in Salt, the ID stands in for a name that is not text.
            (Some("name"), _) if value.as_str().is_none() => {
                drop(data.insert("name", data.get("__id__").cloned()))
            }
            _ => drop(data.insert(keyword, value)),
        }
    }
    names
}

/// A name may bring arguments of its own: `- name: [{source: ...}]`.
fn one_for_each(base: &Map, names: &Map) -> Vec<Map> {
    let variant = |(place, name): (usize, &Value)| {
        let mut data = base.clone();
        let (name, own) =
            name.as_map().and_then(|entry| entry.iter().next()).unwrap_or((name, &Value::Null));
        data.insert("name", name);
        data.extend(
            own.as_list()
                .unwrap_or(std::slice::from_ref(own))
                .iter()
                .filter_map(Value::as_map)
                .flatten(),
        );
        data.insert("name_order", place + 1);
        data
    };
    names.keys().enumerate().map(variant).collect()
}
