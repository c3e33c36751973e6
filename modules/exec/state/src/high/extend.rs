//! `extend`: adds to a declaration that stands elsewhere.

use pinch_sdk::prelude::*;

use super::{High, argument, origin, states_of};
use pinch_requisite as requisite;

#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// An ID will do even if it lacks the state module, which is then added to it.
    AnyState,
    SameState,
}

/// The IDs that `name` refers to: itself, or those with an argument of that value.
pub fn find<'a>(
    declarations: &'a Map,
    name: &'a Value,
    state: &str,
    lookup: Lookup,
) -> Vec<&'a Value> {
    if declarations
        .get(name)
        .is_some_and(|found| lookup == Lookup::AnyState || found.get(state).is_some())
    {
        return vec![name];
    }
    let has_value = |declaration: &Value| {
        let entries = declaration.get(state).and_then(Value::as_list).unwrap_or_default();
        entries.iter().filter_map(argument).any(|(_, value)| value == name)
    };
    declarations
        .iter()
        .filter(|(_, declaration)| has_value(declaration))
        .map(|(id, _)| id)
        .collect()
}

impl High {
    pub(super) fn extend(&mut self, name: &Value, body: Map, lookup: Lookup) -> Result<(), String> {
        let body = Value::Map(body);
        let (saltenv, sls) = (origin(&body, "__env__"), origin(&body, "__sls__"));
        let first_state = states_of(&body).next().map_or("", |(state, _)| state);
        let id = match find(&self.declarations, name, first_state, lookup).as_slice() {
            [id] => (*id).clone(),
            _ => {
                return Err(format!(
                    "Cannot extend ID '{name}' in '{saltenv}:{sls}'. It is not part of the high state.\n\
                     Include the SLS that declares it, or check its spelling."
                ));
            }
        };
        if self.excludes_sls(&sls) {
            return Ok(());
        }
        let Some(Value::Map(declaration)) = self.declarations.get_mut(&id) else { return Ok(()) };
        let additions = body.parse::<Map>().unwrap_or_default().into_iter();
        for (state, additions) in
            additions.filter(|(state, _)| !state.to_string().starts_with("__"))
        {
            match (declaration.get_mut(&state), additions) {
                (Some(Value::List(entries)), Value::List(additions)) => {
                    additions.into_iter().for_each(|addition| merge_entry(entries, addition));
                }
                // If it is no list, verification says so.
                (_, additions) => drop(declaration.insert(state, additions)),
            }
        }
        Ok(())
    }
}

/// A function or an argument replaces its like, but requisites add up.
fn merge_entry(entries: &mut Vec<Value>, addition: Value) {
    let keyword = argument(&addition).map(|(keyword, _)| keyword);
    if keyword == Some("name") {
        entries.retain(|entry| argument(entry).is_none_or(|(other, _)| other != "names"));
    }
    let is_like = |entry: &&mut Value| match keyword {
        Some(keyword) => argument(entry).is_some_and(|(other, _)| other == keyword),
        None => entry.as_str().is_some() && addition.as_str().is_some(),
    };
    let mut found = false;
    for entry in entries.iter_mut().filter(is_like) {
        found = true;
        let more = keyword.filter(|keyword| requisite::lists_states(keyword)).and_then(|keyword| {
            Some((entry.as_map_mut()?.get_mut(keyword)?, addition.get(keyword)?.as_list()?))
        });
        match more {
            Some((Value::List(references), more)) => references.extend_from_slice(more),
            _ => *entry = addition.clone(),
        }
    }
    if !found {
        entries.push(addition);
    }
}
