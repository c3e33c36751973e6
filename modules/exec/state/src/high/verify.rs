//! Finds malformed declarations, in the words that Salt's users search for.

use pinch_sdk::prelude::*;

use super::{High, argument};
use pinch_requisite as requisite;

impl High {
    pub fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (id, declaration) in &self.declarations {
            let sls = declaration.get("__sls__").cloned().unwrap_or_default();
            let mut check = Check { id, sls: &sls, faults: &mut faults };
            match (id, declaration) {
                (Value::Str(id), _) if id.starts_with("__") => {}
                (Value::Str(_), Value::Map(states)) => states.iter().for_each(|(state, entries)| check.state(&state.to_string(), entries)),
                (Value::Str(_), _) => faults.push(format!("The type {id} in {declaration} is not formatted as a dictionary")),
                _ => faults.push(format!(
                    "ID '{id}' in SLS '{sls}' is not formed as a string, but is type {}. It may need to be quoted.",
                    id.type_name()
                )),
            }
        }
        faults
    }
}

struct Check<'a> {
    id: &'a Value,
    sls: &'a Value,
    faults: &'a mut Vec<String>,
}

impl Check<'_> {
    fn state(&mut self, state: &str, entries: &Value) {
        let Self { id, sls, .. } = *self;
        let entries = match entries {
            _ if state.starts_with("__") => return,
            Value::List(entries) => entries,
            Value::Null => {
                return self.faults.push(format!(
                    "ID '{id}' in SLS '{sls}' contains a short declaration ({state}) with a trailing colon. \
                     When not passing any arguments to a state, the colon must be omitted."
                ));
            }
            _ => {
                return self
                    .faults
                    .push(format!("State '{id}' in SLS '{sls}' is not formed as a list"));
            }
        };
        entries.iter().for_each(|entry| self.entry(entry));
        let dotted = state.split_once('.').map(|(_, function)| function);
        match dotted.into_iter().chain(entries.iter().filter_map(Value::as_str)).collect::<Vec<_>>().as_slice() {
            [] => self.faults.push(format!("No function declared in state '{id}' in SLS '{sls}'")),
            [_] => {}
            several => self.faults.push(format!(
                "Too many functions declared in state '{id}' in SLS '{sls}'. Please choose one of the following: {}",
                several.join(", ")
            )),
        }
    }

    fn entry(&mut self, entry: &Value) {
        let Self { id, sls, .. } = *self;
        if entry.as_str().is_some_and(|function| function.trim().contains(' ')) {
            self.faults.push(format!(
                "The function \"{entry}\" in state \"{id}\" in SLS \"{sls}\" has whitespace, a function with \
                 whitespace is not supported, perhaps this is an argument that is missing a \":\""
            ));
        }
        let Some((keyword, value)) = argument(entry) else { return };
        let place = format_args!("in state '{id}' in SLS '{sls}'");
        if keyword == "names" && value.as_list().is_none() {
            self.faults.push(format!("The 'names' argument {place} needs to be formed as a list"));
        }
        if !requisite::lists_states(keyword) {
            return;
        }
        match value.as_list() {
            Some(references) => references.iter().for_each(|reference| self.reference(reference)),
            None => self
                .faults
                .push(format!("The {keyword} statement {place} needs to be formed as a list")),
        }
        if entry.as_map().is_some_and(|entry| entry.len() > 1) {
            self.faults.push(format!(
                "Multiple dictionaries defined in argument of state '{id}' in SLS '{sls}'"
            ));
        }
    }

    fn reference(&mut self, reference: &Value) {
        let Self { id, sls, .. } = *self;
        let single =
            argument(reference).filter(|_| reference.as_map().is_some_and(|map| map.len() == 1));
        let Some((state, target)) = single else {
            if reference.as_str().is_none() {
                self.faults.push(format!(
                    "Requisite declaration {reference} in state {id} in SLS {sls} is not formed as a single key dictionary"
                ));
            }
            return;
        };
        if let Some((module, _)) = state.split_once('.') {
            self.faults.push(format!(
                "Invalid requisite type '{state}' in state '{id}', in SLS '{sls}'. \
                 Requisite types must not contain dots, did you mean '{module}'?"
            ));
        }
        if matches!(target, Value::List(_) | Value::Map(_)) {
            self.faults.push(format!(
                "Illegal requisite \"{target}\" in SLS \"{sls}\", please check your syntax.\n"
            ));
        }
    }
}
