//! `module.run` and its kin, which call execution functions from a state tree.
#![forbid(unsafe_code)]

mod by_key;
mod by_name;

use pinch_sdk::manifest::Parameter;
use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

pinch_sdk::module! { states "module": [run, wait, watch, mod_watch] }

/// Calls each `module.function: [arguments]` in turn. If any other keyword is given, or none, it
/// calls the function `name` with those keywords.
#[state]
fn run(sys: &Inspect, name: String, #[arg(keywords)] kwargs: Map) -> Result<Plan> {
    if !kwargs.is_empty() && kwargs.keys().all(|key| key.to_string().contains('.')) {
        by_key::plan(sys, kwargs)
    } else {
        by_name::plan(sys, name, kwargs)
    }
}

/// As `module.run`, but only when a watched state changes.
#[state]
fn wait(_name: Value, #[arg(keywords)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::keep(""))
}

/// The same as `module.wait`.
#[state]
fn watch(name: Value, #[arg(keywords)] kwargs: Map) -> Result<Plan> {
    wait(name, kwargs)
}

/// Makes the calls of a state that watches a change.
#[state]
fn mod_watch(
    sys: &Inspect,
    name: String,
    _sfun: Option<String>,
    #[arg(keywords)] kwargs: Map,
) -> Result<Plan> {
    run(sys, name, kwargs)
}

/// `None` for a function that is missing, disabled or not on the whitelist.
fn parameters_of(sys: &Inspect, function: &str) -> Result<Option<Vec<Parameter>>> {
    match function.split_once('.') {
        Some((alias, name)) if sys.is_offered(function)? => {
            let mut entries = sys.describe(Role::Function, alias)?.entries.into_iter();
            Ok(entries.find(|entry| entry.name == name).map(|entry| entry.parameters))
        }
        _ => Ok(None),
    }
}

fn invoke(sys: &Modify, function: &str, args: Args) -> Result<Value> {
    // The return goes into the state's result, so pillar is masked as it is for the operator.
    let caller = if function.starts_with("pillar.") { Caller::Operator } else { Caller::Module };
    Ok(sys.call_for_user(caller, function, args)?.value)
}

/// Whether a return is `False`, or has a false `result` or a nonzero `retcode` in any mapping.
fn reports_failure(returned: &Value) -> bool {
    let entry_fails = |(key, value): (&Value, &Value)| match key.as_str() {
        Some("result") if *value == false.into() => true,
        Some("retcode") if !value.python_eq(&0.into()) => true,
        _ => value.as_map().is_some() && reports_failure(value),
    };
    match returned {
        Value::Map(entries) => entries.iter().any(entry_fails),
        other => *other == false.into(),
    }
}
