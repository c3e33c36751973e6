//! From the shorthands of a rendered SLS file to high data.

use pinch_sdk::prelude::*;

use super::{High, Source};

impl High {
    pub fn declare(mut document: Map, source: &Source, faults: &mut Vec<String>) -> Self {
        let sls = source.sls;
        let mut high = Self::default();
        match document.remove("extend") {
            Some(Value::Map(extensions)) => high.declare_extensions(extensions, source, faults),
            Some(_) => faults.push(format!("Extension value in SLS '{sls}' is not a dictionary")),
            None => {}
        }
        match document.remove("exclude") {
            Some(Value::List(exclusions)) => high.exclusions = exclusions,
            Some(_) => {
                faults.push(format!("Exclude Declaration in SLS {sls} is not formed as a list"))
            }
            None => {}
        }
        for (id, body) in document {
            let body = match body {
                Value::Map(body) => body,
                Value::Str(function) if function.contains('.') => map! { function => list![] },
                _ => {
                    faults.push(format!("ID {id} in SLS {sls} is not a dictionary"));
                    continue;
                }
            };
            let body = normalise(&id, body, source, faults);
            high.declarations.insert(id, body);
        }
        high
    }

    fn declare_extensions(&mut self, extensions: Map, source: &Source, faults: &mut Vec<String>) {
        for (id, body) in extensions {
            match body {
                Value::Map(body) => {
                    let body = normalise(&id, body, source, faults);
                    self.extensions.push((id, body));
                }
                _ => faults.push(format!(
                    "Extension name '{id}' in SLS '{}' is not a dictionary",
                    source.sls
                )),
            }
        }
    }
}

/// Turns `pkg.installed: [...]` into `pkg: [..., installed]`, and records the source.
fn normalise(id: &Value, body: Map, source: &Source, faults: &mut Vec<String>) -> Map {
    let (mut declaration, mut dotted) = (Map::new(), Vec::new());
    for (key, entries) in body {
        let parts =
            key.as_str().filter(|key| !key.starts_with('_')).and_then(|key| key.split_once('.'));
        match (parts, entries) {
            (Some((state, function)), Value::List(mut entries)) => {
                entries.push(function.into());
                dotted.push((state.to_owned(), entries));
            }
            (_, entries) => drop(declaration.insert(key, entries)),
        }
    }
    // These go last, as in Salt, where that decides their automatic order.
    for (state, entries) in dotted {
        if declaration.insert(state, entries).is_some() {
            faults.push(format!(
                "ID '{id}' in SLS '{}' contains multiple state declarations of the same type",
                source.sls
            ));
        }
    }
    declaration.get_or_insert("__sls__", source.sls);
    declaration.get_or_insert("__env__", source.saltenv);
    declaration
}
