//! The `debconf` module and its states.
#![forbid(unsafe_code)]

mod states;

use std::path::PathBuf;

use pinch_sdk::fs::{if_found, which};
use pinch_sdk::prelude::*;
use pinch_textfile::{require_one_line, require_operand};

pinch_sdk::module! {
    needs: [program("debconf-set-selections")],
    functions "debconf": [get_selections, show, set, set_file, set_template],
    states "debconf": [states::set, states::set_file],
}

/// Returns, for each package, its answers as `[question, type, value]`.
///
/// It needs the package `debconf-utils`. Passwords are among the answers.
#[function(example = "debconf.get_selections")]
fn get_selections(
    sys: &Inspect,
    /// Includes the questions that have no answer.
    #[arg(default = true)]
    fetchempty: bool,
) -> Result<Map> {
    let Some(program) = which("debconf-get-selections") else {
        bail!("debconf-get-selections was not found: install the package debconf-utils");
    };
    let output = sys.probe(Command::new(program))?.checked()?;
    let mut selections = Map::new();
    for line in String::from_utf8_lossy(&output.stdout.bytes).lines() {
        if let [package, question, kind, value] = line.splitn(4, '\t').collect::<Vec<_>>()[..]
            && !package.starts_with('#')
            && (fetchempty || !value.trim_start().is_empty())
            && let Value::List(answers) = selections.get_or_insert(package, list![])
        {
            answers.push(list![question, kind, value.trim_start()].into());
        }
    }
    Ok(selections)
}

/// Returns the answers of one package, as `debconf.get_selections` does, or `None`.
#[function(example = "debconf.show tzdata")]
fn show(sys: &Inspect, name: String) -> Result<Option<Value>> {
    Ok(get_selections(sys, true)?.remove(&name))
}

/// Answers a question.
#[function(example = "debconf.set tzdata tzdata/Areas select Europe")]
fn set(
    sys: &Modify,
    package: String,
    question: String,
    /// Such as `string`, `boolean`, `select`, `multiselect` or `password`.
    #[arg(name = "type")]
    kind: String,
    value: String,
    /// More words of the value.
    #[arg(rest)]
    extra: Vec<String>,
) -> Result<bool> {
    let value = [vec![value], extra].concat().join(" ");
    answer(sys, &package, &question, &kind, &value).map(|()| true)
}

fn answer(sys: &Modify, package: &str, question: &str, kind: &str, value: &str) -> Result<()> {
    require_operand("package", package)?;
    require_operand("question", question)?;
    require_operand("type", kind)?;
    require_one_line(&format!("the answer to {question}"), value)?;
    // An unknown type is only a warning to it.
    if load(sys, format!("{package} {question} {kind} {value}").into())?.contains("Unknown type") {
        bail!("debconf has no type '{kind}'");
    }
    Ok(())
}

/// Returns the program's warnings. The answers may be passwords, so they reach it by a pipe.
fn load(sys: &Modify, selections: Vec<u8>) -> Result<String> {
    let command = Command::new("debconf-set-selections").stdin(selections);
    Ok(sys.run(command)?.checked()?.stderr.text())
}

fn load_file(sys: &Modify, path: &str, selections: Vec<u8>) -> Result<bool> {
    let warnings = load(sys, selections).context(path)?;
    if !warnings.is_empty() {
        sys.warn(format!("{path}: {warnings}"));
    }
    Ok(true)
}

/// Loads the answers in a file. Returns `False` if there is no such file.
#[function(example = "debconf.set_file salt://answers")]
fn set_file(
    sys: &Modify,
    /// A path or URL, with lines as `debconf-set-selections` takes them.
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<bool> {
    let cached = sys.call("cp.cache_file", list![&path, saltenv])?;
    if !cached.is_truthy() {
        return Ok(false);
    }
    let content = if_found(std::fs::read(cached.parse::<PathBuf>()?));
    match content.with_context(|| format!("cannot read {path}"))? {
        Some(selections) => load_file(sys, &path, selections),
        None => Ok(false),
    }
}

/// Does as `debconf.set_file` with a template, which is rendered in memory.
#[function(example = "debconf.set_template salt://answers.j2 jinja '{area: Europe}' None")]
fn set_template(
    sys: &Modify,
    path: String,
    /// Only `jinja`.
    template: String,
    /// Variables for the template.
    context: Option<Map>,
    /// Variables that `context` overrides.
    defaults: Option<Map>,
    #[arg(default = "base")] saltenv: String,
    /// More variables.
    #[arg(keywords)]
    mut variables: Map,
) -> Result<bool> {
    if template != "jinja" {
        bail!("Attempted to render with unavailable engine {template}");
    }
    let Value::Str(text) = sys.call("cp.get_file_str", list![&path, &saltenv])? else {
        return Ok(false);
    };
    let defaults = defaults.unwrap_or_default();
    variables.insert("defaults", defaults.clone());
    variables.extend(defaults);
    variables.extend(context.unwrap_or_default());
    let served = path.strip_prefix("salt://");
    let rendered = sys.support("jinja.render", list![text, served, saltenv, (), variables])?;
    load_file(sys, &path, rendered.parse::<String>()?.into())
}
