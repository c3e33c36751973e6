//! Runs Python files in the device's own interpreter, which the job keeps as a companion.
//!
//! The other half is the package in `salt/`, which the interpreter fetches from here as it imports
//! it. See `docs/python.md`.
#![forbid(unsafe_code)]

mod answers;
mod conversation;
mod sources;
mod wire;

use conversation::{Rights, Task};
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

pinch_sdk::module! { support "python": [describe, call, render] }

/// The manifest of a file, a list of the reason why it declines, or `None` while it is loading.
#[function]
fn describe(sys: &Inspect, script: Map) -> Result<Value> {
    let subject = script.get_str("path").unwrap_or_default().to_owned();
    let task = Task { subject, is_brief: true, rights: Rights::Inspect(sys) };
    task.run("describe", map! { "script" => script })
}

/// Calls a function or a state of a file, or all the functions of a file of grains.
#[function]
fn call(
    sys: &Modify,
    script: Map,
    name: String,
    positional: Value,
    keywords: Value,
    is_dry_run: bool,
) -> Result<Value> {
    let kind = script.get_str("kind");
    let is_forecast = is_dry_run && kind == Some("states");
    let task = Task {
        subject: format!("{name} in {}", script.get_str("path").unwrap_or_default()),
        is_brief: kind == Some("grains"),
        rights: if is_dry_run { Rights::Inspect(sys) } else { Rights::Modify(sys) },
    };
    let publish = (sys.caller() == Caller::Operator).then(|| sys.whole(Tree::Publish));
    let fields = map! {
        "script" => script,
        "name" => name,
        "args" => positional,
        "kwargs" => keywords,
        "publish" => publish.transpose()?,
    };
    if !is_forecast {
        return task.run("call", fields);
    }
    sys.scoped(|| {
        sys.overlay(Tree::Options, map! { "test" => true })?;
        task.run("call", fields)
    })
}

/// Gives what the `run()` of a `#!py` file or a `py` template returns.
#[function]
fn render(sys: &Inspect, text: String, name: String, variables: Map) -> Result<Value> {
    let task = Task { subject: name.clone(), is_brief: false, rights: Rights::Inspect(sys) };
    task.run("render", map! { "text" => text, "name" => name, "variables" => variables })
}
