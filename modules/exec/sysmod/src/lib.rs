//! What this minion can do. All of it is read from manifests, so no shared object is loaded
//! to answer.
#![forbid(unsafe_code)]

use std::collections::BTreeSet;

use pinch_sdk::glob;
use pinch_sdk::manifest::{Description, Entry, ParameterKind};
use pinch_sdk::message::{Refresh, Role};
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "sys": [
        doc, state_doc, list_functions, list_state_functions, list_modules, list_state_modules,
        argspec, state_argspec, reload_modules,
    ],
}

/// Returns the documentation of the given modules, functions or globs, or of everything.
#[function(example = "sys.doc cmd.run 'grains.*'")]
fn doc(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Map> {
    let mut docs = Map::new();
    visit(sys, Role::Function, &select(sys, Role::Function, &args)?, |name, _, entry| {
        docs.insert(name, entry.documentation());
    })?;
    Ok(docs)
}

/// Returns the documentation of the given state modules, states or globs, or of all states.
#[function(example = "sys.state_doc file.managed")]
fn state_doc(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Map> {
    let mut docs = Map::new();
    visit(sys, Role::State, &select(sys, Role::State, &args)?, |name, module, entry| {
        docs.insert(module_of(name), &module.doc);
        docs.insert(name, entry.documentation());
    })?;
    Ok(docs)
}

/// Lists the functions of the given modules or globs, or all functions.
#[function(example = "sys.list_functions cmd 'test.arg*'")]
fn list_functions(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Vec<String>> {
    select(sys, Role::Function, &args)
}

/// Lists the states of the given state modules or globs, or all states.
#[function(example = "sys.list_state_functions file")]
fn list_state_functions(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Vec<String>> {
    select(sys, Role::State, &args)
}

/// Lists the modules that match, or all of them, by the names that they are called by.
#[function(example = "sys.list_modules 's*'")]
fn list_modules(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Value> {
    Ok(modules(&select(sys, Role::Function, &args)?))
}

/// Lists the state modules that match, or all of them.
#[function(example = "sys.list_state_modules")]
fn list_state_modules(sys: &Inspect, #[arg(rest)] args: Vec<String>) -> Result<Value> {
    Ok(modules(&select(sys, Role::State, &args)?))
}

/// Returns the parameters and defaults of a module's functions, or of those that match a glob.
#[function(example = "sys.argspec cmd.run")]
fn argspec(sys: &Inspect, #[arg(default = "")] module: String) -> Result<Map> {
    signatures(sys, Role::Function, module)
}

/// Returns the parameters and defaults of a module's states, or of those that match a glob.
#[function(example = "sys.state_argspec file.managed")]
fn state_argspec(sys: &Inspect, #[arg(default = "")] module: String) -> Result<Map> {
    signatures(sys, Role::State, module)
}

/// Looks again for module files, and for which of them apply to this device.
#[function(example = "sys.reload_modules")]
fn reload_modules(sys: &Modify) -> Result<()> {
    sys.refresh(Refresh::Modules)
}

fn module_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(module, _)| module)
}

/// The names that a module, a full name or a glob stands for, sorted. No pattern selects all.
fn select(sys: &Inspect, role: Role, patterns: &[String]) -> Result<Vec<String>> {
    let is_plain = |pattern: &String| !glob::is_pattern(module_of(pattern));
    let mut names = if !patterns.is_empty() && patterns.iter().all(is_plain) {
        names_in(sys, role, patterns)?
    } else {
        sys.list(role)?
    };
    if !patterns.is_empty() {
        names.retain(|name| {
            patterns.iter().any(|pattern| {
                pattern.trim_end_matches('.') == module_of(name) || glob::matches(pattern, name)
            })
        });
    }
    Ok(names)
}

/// A list of everything would load every Python file.
fn names_in(sys: &Inspect, role: Role, patterns: &[String]) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for alias in patterns.iter().map(|pattern| module_of(pattern)) {
        let entries = sys.describe(role, alias).map(|module| module.entries).unwrap_or_default();
        for name in entries.iter().map(|entry| format!("{alias}.{}", entry.name)) {
            if role != Role::Function
                || sys.caller() != Caller::Operator
                || sys.is_offered(&name)?
            {
                names.insert(name);
            }
        }
    }
    Ok(names.into_iter().collect())
}

fn modules(names: &[String]) -> Value {
    names.iter().map(|name| module_of(name)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Shows the entry behind each of these sorted names, with one request for each module.
fn visit(
    sys: &Inspect,
    role: Role,
    names: &[String],
    mut each: impl FnMut(&str, &Description, &Entry),
) -> Result<()> {
    for siblings in names.chunk_by(|one, other| module_of(one) == module_of(other)) {
        let alias = module_of(&siblings[0]);
        let module = sys.describe(role, alias)?;
        for name in siblings {
            let is_named = |entry: &&Entry| *name == format!("{alias}.{}", entry.name);
            if let Some(entry) = module.entries.iter().find(is_named) {
                each(name, &module, entry);
            }
        }
    }
    Ok(())
}

fn signatures(sys: &Inspect, role: Role, pattern: String) -> Result<Map> {
    let mut signatures = Map::new();
    visit(sys, role, &select(sys, role, &[pattern])?, |name, _, entry| {
        signatures.insert(name, signature(entry));
    })?;
    Ok(signatures)
}

/// Salt writes `None` for each part that is empty or false.
fn signature(entry: &Entry) -> Map {
    let own = || entry.parameters.iter().filter(|parameter| !parameter.name.starts_with("__"));
    let of_kind = |kind| own().filter(move |parameter| parameter.kind == kind);
    let has = |kind| of_kind(kind).next().is_some();
    let names = of_kind(ParameterKind::Plain).map(|parameter| &parameter.name);
    let defaults =
        of_kind(ParameterKind::Plain).filter_map(|parameter| parameter.default.as_deref());
    map! {
        "args" => Some(names.collect()).filter(Value::is_truthy),
        "defaults" => Some(defaults.map(literal).collect()).filter(Value::is_truthy),
        "varargs" => has(ParameterKind::Rest).then_some(true),
        "kwargs" => (has(ParameterKind::Keywords) || has(ParameterKind::Keyword)).then_some(true),
    }
}

/// Reads a default as the manifest spells it.
fn literal(text: &str) -> Value {
    match text {
        "None" => Value::Null,
        "True" | "False" => (text == "True").into(),
        _ => match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(quoted) => unescape(quoted).into(),
            None => (text.parse().map(Value::Int))
                .or_else(|_| text.parse().map(Value::Float))
                .unwrap_or_else(|_| text.into()),
        },
    }
}

fn unescape(quoted: &str) -> String {
    let mut characters = quoted.chars();
    let next = || match characters.next()? {
        '\\' => Some(match characters.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            itself => itself,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
