//! The `aliases` module and the `alias` states.
#![forbid(unsafe_code)]

mod table;

use std::path::PathBuf;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_textfile::{edit, read_lines, require_one_line, require_word};

pinch_sdk::module! {
    functions "aliases": [list_aliases, get_target, has_target, set_target, rm_alias],
    states "alias": [present, absent],
}

fn path(sys: &Inspect) -> Result<PathBuf> {
    sys.query("config.option", list!["aliases.file"])?.parse()
}

/// One recipient or a list of them, as the file has it.
fn recipients(target: Value) -> Result<String> {
    let target = target.parse::<OneOrMany<String>>()?.join(", ");
    let target = target.trim();
    if target.is_empty() {
        return Err(Error::invalid("target can not be an empty string"));
    }
    require_one_line("A target", target)?;
    if !table::split_comment(&format!(" {target}")).1.is_empty() {
        return Err(Error::invalid("A '#' in a target starts a comment, unless it is in quotes"));
    }
    Ok(target.into())
}

fn require_name(alias: &str) -> Result<()> {
    if alias.is_empty() {
        return Err(Error::invalid("alias can not be an empty string"));
    }
    require_word("An alias", alias, ":#")
}

/// Sets or removes an alias. The file is right even if `newaliases` fails, so that is a warning.
fn store(sys: &Modify, alias: &str, target: Option<&str>) -> Result<Option<String>> {
    let has_changed = edit(sys, &path(sys)?, &mut |lines| {
        table::set(lines, alias, target);
        Ok(())
    })?;
    let Some(program) = which("newaliases").filter(|_| has_changed) else { return Ok(None) };
    let failure = sys.run(Command::new(program))?.checked().err();
    let warning =
        failure.map(|error| format!("The mail system may not know of the change: {error}"));
    Ok(warning.inspect(|warning| sys.warn(warning)))
}

/// Returns the target of each alias.
///
/// The file is `/etc/aliases`, or the one that the setting `aliases.file` names.
#[function(example = "aliases.list_aliases", outputter = "yaml")]
fn list_aliases(sys: &Inspect) -> Result<Map> {
    let aliases = table::parse(&read_lines(&path(sys)?)?);
    Ok(aliases.into_iter().map(|alias| (alias.name, alias.target)).collect())
}

/// Returns the target of an alias, or empty text.
#[function(example = "aliases.get_target root", outputter = "txt")]
fn get_target(sys: &Inspect, alias: String) -> Result<String> {
    Ok(list_aliases(sys)?.get_str(&alias).unwrap_or_default().into())
}

/// Tells whether an alias has exactly this target, or this list of them.
#[function(example = "aliases.has_target root pi", outputter = "txt")]
fn has_target(sys: &Inspect, alias: String, target: Value) -> Result<bool> {
    Ok(recipients(target)? == get_target(sys, alias)?)
}

/// Gives an alias a target or a list of them, and runs `newaliases` if that is installed.
#[function(example = "aliases.set_target root pi", outputter = "txt")]
fn set_target(sys: &Modify, alias: String, target: Value) -> Result<bool> {
    require_name(&alias)?;
    store(sys, &alias, Some(&recipients(target)?)).map(|_| true)
}

/// Removes an alias, and runs `newaliases` if that is installed.
#[function(example = "aliases.rm_alias root", outputter = "txt")]
fn rm_alias(sys: &Modify, alias: String) -> Result<bool> {
    store(sys, &alias, None).map(|_| true)
}

fn plan(forecast: String, comment: String, name: String, target: Option<String>) -> Plan {
    Plan::change(forecast, move |sys| {
        let warning = store(sys, &name, target.as_deref())?;
        let done = Done::new(comment).with_changes(map! { "alias" => name });
        Ok(warning.into_iter().fold(done, Done::warn))
    })
}

/// Keeps a mail alias present.
#[state(example = "root: {alias.present: [target: pi]}")]
fn present(
    sys: &Inspect,
    name: String,
    /// A recipient, or a list of them.
    target: Value,
) -> Result<Plan> {
    let (change, target) = (format!("{name} -> {target}"), recipients(target)?);
    if get_target(sys, name.clone())? == target {
        return Ok(Plan::keep(format!("Alias {name} already present")));
    }
    require_name(&name)?;
    let forecast = format!("Alias {change} is set to be added");
    Ok(plan(forecast, format!("Set email alias {change}"), name, Some(target)))
}

/// Keeps a mail alias absent.
#[state(example = "webmaster: alias.absent")]
fn absent(sys: &Inspect, name: String) -> Result<Plan> {
    if !list_aliases(sys)?.contains_key(&name) {
        return Ok(Plan::keep(format!("Alias {name} already absent")));
    }
    let forecast = format!("Alias {name} is set to be removed");
    Ok(plan(forecast, format!("Removed alias {name}"), name, None))
}
