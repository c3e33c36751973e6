//! The new syntax: each keyword is a function, and its value lists the arguments.

use pinch_sdk::ErrorKind;
use pinch_sdk::manifest::{Parameter, ParameterKind};
use pinch_sdk::prelude::*;

use crate::{invoke, parameters_of, reports_failure};

struct Call {
    /// The function, perhaps with `:label` after it so that it can occur twice.
    key: String,
    function: String,
    args: Result<Args>,
}

pub fn plan(sys: &Inspect, kwargs: Map) -> Result<Plan> {
    let name = map! { "name" => kwargs.keys().collect::<Value>() };
    let (mut calls, mut missing) = (Vec::new(), Vec::new());
    for (key, given) in kwargs {
        let key = key.to_string();
        let function = key.split(':').next().unwrap_or_default().to_owned();
        match parameters_of(sys, &function)? {
            Some(parameters) => calls.push(Call { key, function, args: bind(&parameters, given) }),
            None => missing.push(function),
        }
    }
    let found: Vec<_> = calls.iter().map(|call| call.function.clone()).collect();
    let announcement = format!("Function{} {} to be executed.", plural(&found), found.join(", "));
    let outcome = |result, comment| Done { result, extra: name.clone(), ..Done::new(comment) };
    if missing.is_empty() {
        return Ok(Plan::with_forecast(outcome(None, announcement), move |sys| {
            Ok(Done { extra: name, ..call_each(sys, calls)? })
        }));
    }
    let mut comment = format!("Unavailable function{}: {}.", plural(&missing), missing.join(", "));
    let real = outcome(Some(false), comment.clone());
    if !found.is_empty() {
        comment = format!("{comment} {announcement}");
    }
    Ok(Plan::with_forecast(outcome(Some(false), comment), |_| Ok(real)))
}

/// Salt prints a truth value where it means an `s`, and its comments are matched on.
fn plural(functions: &[String]) -> &'static str {
    if functions.len() > 1 { "True" } else { "" }
}

/// Mappings in the list hold keywords, and the other items are positional.
fn bind(parameters: &[Parameter], given: Value) -> Result<Args> {
    let items = match given {
        Value::List(items) => items,
        nothing if !nothing.is_truthy() => Vec::new(),
        other => return Err(other.mismatch("a list of arguments")),
    };
    let mut args = Args::default();
    for item in items {
        match item {
            // As in Salt, the first of two values for a keyword counts.
            Value::Map(keywords) => keywords.into_iter().for_each(|(name, value)| {
                args.keywords.get_or_insert(name, value);
            }),
            positional => args.positional.push(positional),
        }
    }
    let missing: Vec<_> = parameters
        .iter()
        .filter(|one| one.kind == ParameterKind::Plain)
        .skip(args.positional.len())
        .filter(|one| one.default.is_none() && !args.keywords.contains_key(&one.name))
        .map(|one| one.name.as_str())
        .collect();
    if !missing.is_empty() {
        return Err(Error::invalid(format!("Missing arguments: {}", missing.join(", "))));
    }
    Ok(args)
}

fn call_each(sys: &Modify, calls: Vec<Call>) -> Result<Done> {
    let (mut failures, mut successes, mut changes) = (Vec::new(), Vec::new(), Map::new());
    for Call { key, function, args } in calls {
        let comment_of = |returned: &Value, otherwise: &str| {
            returned.get("comment").map_or_else(|| otherwise.into(), Value::to_string)
        };
        match args.and_then(|args| invoke(sys, &function, args)) {
            Ok(Value::Bool(false)) => failures.push(format!("'{key}': False")),
            Ok(returned) if reports_failure(&returned) => {
                let comment = comment_of(&returned, "(error message N/A)");
                failures.push(format!("'{key}' failed: {comment}"));
            }
            Ok(returned) => {
                successes.push(match &returned {
                    Value::Map(_) => format!("{key}: {}", comment_of(&returned, "Success")),
                    other => format!("{key}: {other}"),
                });
                changes.insert(key, returned);
            }
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                failures.push(format!("'{key}' failed: {error}"));
                // Salt goes on only after a mistake in the arguments.
                if !matches!(error.kind, ErrorKind::Invalid | ErrorKind::Signature) {
                    break;
                }
            }
        }
    }
    let result = Some(failures.is_empty());
    Ok(Done { result, changes, ..Done::new([failures, successes].concat().join(", ")) })
}
