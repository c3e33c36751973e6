//! The `alternatives` module and its states.
#![forbid(unsafe_code)]

mod states;

use std::fs;

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_textfile::{require_one_line, require_operand};

pinch_sdk::module! {
    needs: [path("/etc/alternatives")],
    functions "alternatives": [
        display, show_link, show_current, check_exists, check_installed, install, remove, auto, set,
    ],
    states "alternatives": [states::install, states::remove, states::auto, states::set],
}

/// Each action takes a fixed number of words, so none can be read as an option.
fn command(words: &[&str]) -> Result<Command> {
    for word in words {
        require_one_line("a name or path of an alternative", word)?;
    }
    Ok(Command::new("update-alternatives").args(words))
}

fn printed(output: &Output) -> String {
    if output.success() { output.stdout.text() } else { output.stderr.text() }
}

fn change(sys: &Modify, words: &[&str]) -> Result<String> {
    let output = sys.run(command(words)?)?;
    sys.set_retcode(output.retcode);
    Ok(printed(&output))
}

/// Returns what `update-alternatives` says of a name.
#[function(example = "alternatives.display editor")]
fn display(sys: &Inspect, name: String) -> Result<String> {
    Ok(printed(&sys.probe(command(&["--display", &name])?)?))
}

/// The values of a field of `--query`, such as `Link`. An unknown name has none.
fn query(sys: &Inspect, name: &str, field: &str) -> Result<Vec<String>> {
    let listing = sys.probe(command(&["--query", name])?)?.stdout.text();
    let value = |line: &str| Some(line.strip_prefix(field)?.strip_prefix(": ")?.into());
    Ok(listing.lines().filter_map(value).collect())
}

fn or_false(text: Option<String>) -> Value {
    text.map_or(false.into(), Value::from)
}

/// Returns the link that a name manages, or `False`.
#[function(example = "alternatives.show_link editor")]
fn show_link(sys: &Inspect, name: String) -> Result<Value> {
    Ok(or_false(query(sys, &name, "Link")?.pop()))
}

/// Returns the path that is chosen for a name, or `False`.
#[function(example = "alternatives.show_current editor")]
fn show_current(name: String) -> Result<Value> {
    current(&name).map(or_false)
}

fn current(name: &str) -> Result<Option<String>> {
    require_operand("name of an alternative", name)?;
    let target = fs::read_link(format!("/etc/alternatives/{name}")).ok();
    Ok(target.map(|target| target.to_string_lossy().into_owned()))
}

/// Returns whether a path is among the choices for a name.
#[function(example = "alternatives.check_exists editor /bin/nano")]
fn check_exists(sys: &Inspect, name: String, path: String) -> Result<bool> {
    is_choice(sys, &name, &path)
}

fn is_choice(sys: &Inspect, name: &str, path: &str) -> Result<bool> {
    Ok(query(sys, name, "Alternative")?.iter().any(|choice| choice == path))
}

/// Returns whether a path is the one chosen for a name.
#[function(example = "alternatives.check_installed editor /bin/nano")]
fn check_installed(name: String, path: String) -> Result<bool> {
    Ok(current(&name)? == Some(path))
}

/// Adds a choice, and returns what `update-alternatives` says.
#[function(example = "alternatives.install editor /usr/bin/editor /usr/bin/vi 50")]
fn install(
    sys: &Modify,
    name: String,
    /// The link that leads to the chosen path.
    link: String,
    path: String,
    /// In automatic mode, the highest is chosen.
    priority: String,
) -> Result<String> {
    change(sys, &["--install", &link, &name, &path, &priority])
}

/// Removes a choice, and returns what `update-alternatives` says.
#[function(example = "alternatives.remove editor /usr/bin/vi")]
fn remove(sys: &Modify, name: String, path: String) -> Result<String> {
    change(sys, &["--remove", &name, &path])
}

/// Lets priority choose, and returns what `update-alternatives` says.
#[function(example = "alternatives.auto editor")]
fn auto(sys: &Modify, name: String) -> Result<String> {
    change(sys, &["--auto", &name])
}

/// Chooses a path, and returns what `update-alternatives` says.
#[function(example = "alternatives.set editor /bin/nano")]
fn set(sys: &Modify, name: String, path: String) -> Result<String> {
    change(sys, &["--set", &name, &path])
}
