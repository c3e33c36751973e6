//! `onlyif`, `unless`, `creates` and `check_cmd`.

use std::path::Path;

use pinch_sdk::ErrorKind;
use pinch_sdk::message::Target;
use pinch_sdk::prelude::*;

use super::call::outcome;
use super::slots;
use crate::low::Chunk;

/// The state's arguments that its conditions' commands run with.
const COMMAND_OPTIONS: [&str; 7] =
    ["cwd", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

/// Whether `keyword` has a use even on a state that does not take it.
pub fn is_their_option(chunk: &Chunk, keyword: &str) -> bool {
    COMMAND_OPTIONS.contains(&keyword)
        && (chunk.get("onlyif").is_some() || chunk.get("unless").is_some())
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// The state's result, if its conditions say that it is not to be called.
pub fn reason_to_skip(sys: &Inspect, chunk: &Chunk) -> Result<Option<Map>> {
    let (mut skip, mut comments) = (false, Vec::new());
    for (keyword, skips_when) in [("onlyif", false), ("unless", true)] {
        if let Some(holds) = all_hold(sys, chunk, keyword, skips_when)? {
            skip |= holds == skips_when;
            comments.push(format!("{keyword} condition is {holds}"));
        }
    }
    if let Some(creates) = chunk.get("creates") {
        let exists = |path: &Value| path.as_str().is_some_and(|path| Path::new(path).exists());
        let found = one_or_many(creates).iter().all(exists);
        skip |= found;
        comments.push(match creates {
            Value::List(_) if found => "All files in creates exist".into(),
            _ if found => format!("{creates} exists"),
            _ => "Creates files not found".into(),
        });
    }
    if !skip {
        return global_conditions(sys, chunk);
    }
    let mut result = outcome(chunk.value("name"), Some(true), &comments.join("\n"));
    result.insert("skip_watch", true);
    Ok(Some(result))
}

/// `None` if there is nothing to go by. A command that cannot be started counts as `skips_when`.
fn all_hold(sys: &Inspect, chunk: &Chunk, keyword: &str, skips_when: bool) -> Result<Option<bool>> {
    let conditions = chunk.get(keyword).map(one_or_many).unwrap_or_default();
    for condition in conditions {
        let holds = match condition {
            Value::Str(_) => match succeeds(sys, condition, command_options(chunk)) {
                Err(error) if error.kind == ErrorKind::Failed => {
                    sys.warn(format!(
                        "The {keyword} of '{}' could not be run, so the state is skipped",
                        chunk.value("__id__")
                    ));
                    skips_when
                }
                other => other?,
            },
            Value::Map(call) if call.contains_key("fun") => function_holds(sys, call.clone())?,
            _ => {
                let (id, found) = (chunk.value("__id__"), condition.type_name());
                sys.warn(format!("The {keyword} of '{id}' is ignored: it needs a command or a `fun`, not a {found}"));
                return Ok(None);
            }
        };
        if !holds {
            return Ok(Some(false));
        }
    }
    Ok((!conditions.is_empty()).then_some(true))
}

fn command_options(chunk: &Chunk) -> Map {
    let excluded = one_or_many(chunk.value("cmd_opts_exclude"));
    let names = COMMAND_OPTIONS.into_iter().filter(|name| !excluded.contains(&(*name).into()));
    names
        .filter_map(|name| Some((name, chunk.get(name).filter(|value| !value.is_null())?)))
        .collect()
}

fn succeeds(sys: &Inspect, command: &Value, mut options: Map) -> Result<bool> {
    options.extend(map! { "ignore_retcode" => true, "python_shell" => true });
    Ok(sys.call_for_user(Caller::Module, "cmd.retcode", Args::new(list![command], options))?.value
        == 0.into())
}

fn function_holds(sys: &Inspect, mut call: Map) -> Result<bool> {
    slots::fill(sys, &mut call)?;
    let function = call.remove("fun").unwrap_or_default().to_string();
    let path = call.remove("get_return").filter(Value::is_truthy).map(|path| path.to_string());
    let positional = call.remove("args").unwrap_or_default().parse::<OneOrMany<Value>>()?.0;
    let reply = sys.call_for_user(Caller::Module, &function, Args::new(positional, call))?;
    let value = path.map_or(Some(&reply.value), |path| reply.value.traverse(path.split(':')));
    Ok(reply.retcode == 0 && value.is_some_and(Value::is_truthy))
}

/// The option `global_state_conditions`: compound targets, of which one must fit.
fn global_conditions(sys: &Inspect, chunk: &Chunk) -> Result<Option<Map>> {
    let Some(conditions) = sys.option::<Option<Map>>("global_state_conditions")? else {
        return Ok(None);
    };
    let scopes = ["*", chunk.state(), &chunk.function()].map(|scope| conditions.get(scope));
    let targets: Vec<_> = scopes.into_iter().flatten().flat_map(one_or_many).collect();
    for expression in &targets {
        if sys.matches(Target {
            kind: "compound".into(),
            expression: (*expression).clone(),
            ..Target::default()
        })? {
            return Ok(None);
        }
    }
    let comment = "Failed to meet global state conditions. State not called.";
    Ok((!targets.is_empty()).then(|| outcome(chunk.value("name"), None, comment)))
}

/// Lets `check_cmd` decide the result.
pub fn check_afterwards(sys: &Inspect, chunk: &Chunk, result: &mut Map) -> Result<()> {
    let Some(commands) = chunk.get("check_cmd").filter(|commands| commands.is_truthy()) else {
        return Ok(());
    };
    let mut passed = true;
    for command in one_or_many(commands) {
        passed = passed && succeeds(sys, command, Map::new())?;
    }
    let comment =
        format!("check_cmd determined the state {}", if passed { "succeeded" } else { "failed" });
    result.extend(map! { "name" => chunk.value("name"), "result" => passed, "comment" => comment });
    Ok(())
}
