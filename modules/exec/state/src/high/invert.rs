//! Rewrites `require_in` and its kin, and `use`, as extensions of the states that they affect.

use pinch_sdk::prelude::*;

use super::extend::{Lookup, find};
use super::{argument, origin, states_of};

const INVERTED: [&str; 5] = ["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in"];
/// What `use` does not copy, besides those.
const NOT_COPIED: [&str; 10] = [
    "name",
    "names",
    "use",
    "use_in",
    "require",
    "watch",
    "prereq",
    "onfail",
    "onfail_stop",
    "onchanges",
];

/// One state module of one ID.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: &'a Value,
    state: &'a str,
}

struct Inverter<'a> {
    declarations: &'a Map,
    extensions: Vec<(Value, Map)>,
    faults: Vec<String>,
    warn: &'a dyn Fn(String),
}

/// The extensions, each with the ID that it extends, and the faults found on the way.
pub fn extensions(
    declarations: &Map,
    disabled: &[String],
    warn: &dyn Fn(String),
) -> (Vec<(Value, Map)>, Vec<String>) {
    let mut inverter = Inverter { declarations, extensions: Vec::new(), faults: Vec::new(), warn };
    for (id, declaration) in declarations {
        for (state, entries) in states_of(declaration) {
            for (keyword, references) in entries.iter().filter_map(argument) {
                let applies = INVERTED.contains(&keyword) || matches!(keyword, "use" | "use_in");
                if applies && !disabled.iter().any(|name| name == keyword) {
                    inverter.invert(Place { id, state }, keyword, references);
                }
            }
        }
    }
    (inverter.extensions, inverter.faults)
}

impl<'a> Inverter<'a> {
    fn invert(&mut self, own: Place<'a>, keyword: &str, references: &'a Value) {
        let references = references.as_list().unwrap_or(std::slice::from_ref(references));
        let mut targets = Vec::new();
        for reference in references {
            match reference {
                Value::Map(pairs) => pairs.iter().for_each(|(state, name)| {
                    targets.extend(self.named(own, keyword, state, name))
                }),
                Value::Null => {}
                bare => targets.extend(self.bare(own, keyword, bare)),
            }
        }
        for target in targets {
            if let Some(forward) = keyword.strip_suffix("_in").filter(|forward| *forward != "use") {
                let requisite = map! { forward => list![map! { own.state => own.id }] };
                self.add(target, own, list![requisite]);
                continue;
            }
            let ids = find(self.declarations, target.id, target.state, Lookup::SameState);
            if ids.is_empty() {
                (self.warn)(format!("The {keyword} of '{}' names no state: {}", own.id, target.id));
            }
            for other in ids.into_iter().map(|id| Place { id, ..target }) {
                let (from, to) = if keyword == "use" { (other, own) } else { (own, other) };
                self.add(to, own, self.borrowed_arguments(from, to));
            }
        }
    }

    /// The states that `state: name` stands for.
    fn named(
        &mut self,
        own: Place,
        keyword: &str,
        state: &'a Value,
        name: &'a Value,
    ) -> Vec<Place<'a>> {
        let state = state.as_str().unwrap_or_default();
        if let Some((module, _)) = state.split_once('.') {
            self.faults.push(format!(
                "Invalid requisite in {}: {state} for {name}, in SLS '{}'. Requisites must not contain dots, did you mean '{module}'?",
                keyword.trim_end_matches("_in"),
                self.source(own, "__sls__"),
            ));
            return Vec::new();
        }
        match state {
            "id" => self.bare(own, keyword, name).into_iter().collect(),
            "sls" => self
                .all()
                .filter(|place| {
                    self.declarations.get(place.id).and_then(|found| found.get("__sls__"))
                        == Some(name)
                })
                .collect(),
            _ => vec![Place { id: name, state }],
        }
    }

    /// The first state of the ID, or else the first with this `name`.
    fn bare(&self, own: Place, keyword: &str, name: &'a Value) -> Option<Place<'a>> {
        let by_id = self.declarations.get(name).and_then(|found| states_of(found).next());
        let found = by_id.map(|(state, _)| Place { id: name, state }).or_else(|| {
            self.all().find(|place| {
                self.entries(*place).iter().any(|entry| entry.get("name") == Some(name))
            })
        });
        if found.is_none() {
            (self.warn)(format!("The {keyword} of '{}' names no state: {name}", own.id));
        }
        found
    }

    fn all(&self) -> impl Iterator<Item = Place<'a>> + use<'a> {
        self.declarations.iter().flat_map(|(id, declaration)| {
            states_of(declaration).map(move |(state, _)| Place { id, state })
        })
    }

    fn entries(&self, place: Place) -> &'a [Value] {
        let entries =
            self.declarations.get(place.id).and_then(|declaration| declaration.get(place.state));
        entries.and_then(Value::as_list).unwrap_or_default()
    }

    fn source(&self, place: Place, key: &str) -> String {
        origin(self.declarations.get(place.id).unwrap_or(&Value::Null), key)
    }

    /// The arguments of `from` that `to` does not have.
    fn borrowed_arguments(&self, from: Place, to: Place) -> Vec<Value> {
        let own: Vec<_> =
            self.entries(to).iter().filter_map(argument).map(|(keyword, _)| keyword).collect();
        let copied = |keyword| {
            !own.contains(&keyword)
                && !NOT_COPIED.contains(&keyword)
                && !INVERTED.contains(&keyword)
        };
        self.entries(from)
            .iter()
            .filter(|entry| argument(entry).is_some_and(|(keyword, _)| copied(keyword)))
            .cloned()
            .collect()
    }

    fn add(&mut self, target: Place, author: Place, entries: Vec<Value>) {
        let (sls, saltenv) = (self.source(author, "__sls__"), self.source(author, "__env__"));
        self.extensions.push((
            target.id.clone(),
            map! { target.state => entries, "__sls__" => sls, "__env__" => saltenv },
        ));
    }
}
