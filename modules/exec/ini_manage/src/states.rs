//! The states. Each edits the file in memory, and notes line by line what a dry run says.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_textfile::Charset;

use crate::document::Section;
use crate::file::{IniFile, Syntax, change};

const NOTHING_NAMED: &str = "No changes detected.";

struct Edit {
    file: IniFile,
    notes: String,
    changes: Map,
}

impl Edit {
    fn open(path: PathBuf, syntax: Syntax) -> Result<Self> {
        Ok(Self { file: IniFile::open(path, syntax)?, notes: String::new(), changes: Map::new() })
    }

    fn plan(self, without_notes: &str) -> Plan {
        let Self { file, notes, changes } = self;
        let comment = if notes.is_empty() { without_notes.into() } else { notes };
        let forecast = Done { result: changes.is_empty().then_some(true), ..Done::new(comment) };
        Plan::with_forecast(forecast, move |sys| {
            file.save(sys)?;
            let comment =
                if changes.is_empty() { "No anomaly detected" } else { "Changes take effect" };
            Ok(Done::new(comment).with_changes(changes))
        })
    }

    fn record(&mut self, section: Section, key: &str, change: Value) {
        match section.map(|name| self.changes.get_or_insert(name, Map::new())) {
            Some(Value::Map(changes)) => changes.insert(key, change),
            _ => self.changes.insert(key, change),
        };
    }

    fn set(&mut self, section: Section, options: &Map) -> Result<()> {
        let is_new = section.is_some_and(|name| !self.file.document.has_section(name));
        let wanted = section.map_or(options.clone(), |name| map! { name => options.clone() });
        let mut changes = self.file.update(&wanted)?;
        if let Some(name) = section {
            changes = changes.remove(name).map_or(Ok(Map::new()), Value::parse)?;
            if is_new && options.is_empty() {
                self.notes += &format!("Created new section {name}.\n");
            }
        }
        for key in options.keys().map(Value::to_string) {
            let verb = if is_new || changes.contains_key(&key) { "Changed" } else { "Unchanged" };
            self.notes += &format!("{verb} key {key}{}.\n", within(section));
        }
        for (key, change) in changes {
            self.record(section, &key.to_string(), change);
        }
        Ok(())
    }

    fn remove_other_options(&mut self, section: Section, wanted: &Map) {
        let verb = if section.is_some() { "Deleted" } else { "Removed" };
        for key in others(&self.file.document.options(section), wanted) {
            let old = self.file.document.remove(section, &key);
            self.notes += &format!("{verb} key {key}{}.\n", within(section));
            self.record(section, &key, change(old.into(), Value::Null).into());
        }
    }

    fn remove_other_sections(&mut self, wanted: &Map) {
        for name in others(&self.file.document.sections(), wanted) {
            let old = self.file.document.remove_section(&name);
            self.notes += &format!("Removed section {name}.\n");
            self.changes.insert(name, change(old.into(), Value::Null));
        }
    }

    fn remove(&mut self, section: Section, key: &str) {
        match self.file.document.remove(section, key) {
            Some(old) => {
                self.notes += &format!("Deleted key {key}{}.\n", within(section));
                self.record(section, key, old);
            }
            None => self.notes += &format!("Key {key}{} does not exist.\n", within(section)),
        }
    }
}

fn within(section: Section) -> String {
    section.map(|name| format!(" in section {name}")).unwrap_or_default()
}

/// YAML may have made a number of a name.
fn others(present: &Map, wanted: &Map) -> Vec<String> {
    let is_wanted = |name: &String| wanted.keys().any(|key| key.to_string() == *name);
    present.keys().map(Value::to_string).filter(|name| !is_wanted(name)).collect()
}

/// Sets options in an INI file, which is created if need be.
#[state(example = "/etc/app.ini: {ini.options_present: [sections: {server: {port: 8080}}]}")]
pub fn options_present(
    _sys: &Inspect,
    name: PathBuf,
    /// Each section with its options. An entry that is no mapping goes before the first section.
    sections: Option<Map>,
    /// What stands between a key and its value.
    #[arg(default = "=")]
    separator: String,
    /// Removes every option and section that is not named.
    #[arg(default = false)]
    strict: bool,
    /// UTF-8, UTF-16, Latin-1 or ASCII.
    encoding: Charset,
    /// Writes `key=value` in place of `key = value`.
    #[arg(default = false)]
    no_spaces: bool,
) -> Result<Plan> {
    let mut edit = Edit::open(name, Syntax { separator, encoding })?;
    edit.file.document.is_tight = no_spaces;
    let mut sections = sections.unwrap_or_default();
    let (strict, mut outside) = (strict && !sections.is_empty(), sections.clone());
    outside.retain(|_, body| body.as_map().is_none());
    sections.retain(|_, body| body.as_map().is_some());
    edit.set(None, &outside)?;
    if strict {
        edit.remove_other_options(None, &outside);
        edit.remove_other_sections(&sections);
    }
    for (name, options) in sections {
        let (name, options) = (name.to_string(), options.parse()?);
        if strict {
            edit.remove_other_options(Some(&name), &options);
        }
        edit.set(Some(&name), &options)?;
    }
    Ok(edit.plan(""))
}

/// Removes options from an INI file.
#[state(example = "/etc/app.ini: {ini.options_absent: [sections: {server: [debug]}]}")]
pub fn options_absent(
    _sys: &Inspect,
    name: PathBuf,
    /// Each section with a list of options. Any other entry is an option outside the sections.
    sections: Option<Map>,
    #[arg(group)] syntax: Syntax,
) -> Result<Plan> {
    let mut edit = Edit::open(name, syntax)?;
    for (name, body) in sections.unwrap_or_default() {
        let name = name.to_string();
        let keys = match body {
            Value::List(keys) => keys,
            Value::Map(options) => options.keys().cloned().collect(),
            Value::Str(_) if edit.file.document.has_section(&name) => vec![body],
            _ => {
                edit.remove(None, &name);
                continue;
            }
        };
        for key in keys {
            edit.remove(Some(name.as_str()).filter(|name| !name.is_empty()), &key.to_string());
        }
    }
    Ok(edit.plan(NOTHING_NAMED))
}

/// A list of names, or a mapping whose keys count.
fn names(sections: Option<Value>) -> Result<Vec<String>> {
    let names = match sections.unwrap_or_default() {
        Value::Map(sections) => sections.keys().collect(),
        other => other,
    };
    Ok(names.parse::<OneOrMany<String>>().context("sections")?.0)
}

/// Adds empty sections to an INI file, where it lacks them.
#[state(example = "/etc/app.ini: {ini.sections_present: [sections: [server]]}")]
pub fn sections_present(
    _sys: &Inspect,
    name: PathBuf,
    /// A list of names.
    sections: Option<Value>,
    #[arg(group)] syntax: Syntax,
) -> Result<Plan> {
    let mut edit = Edit::open(name, syntax)?;
    for name in names(sections)? {
        if edit.file.document.has_section(&name) {
            edit.notes += &format!("Section unchanged {name}.\n");
        }
        edit.set(Some(&name), &Map::new())?;
    }
    Ok(edit.plan(NOTHING_NAMED))
}

/// Removes sections from an INI file, with their options.
#[state(example = "/etc/app.ini: {ini.sections_absent: [sections: [legacy]]}")]
pub fn sections_absent(
    _sys: &Inspect,
    name: PathBuf,
    /// A list of names.
    sections: Option<Value>,
    #[arg(group)] syntax: Syntax,
) -> Result<Plan> {
    let mut edit = Edit::open(name, syntax)?;
    for name in names(sections)? {
        match edit.file.document.remove_section(&name) {
            Some(old) => {
                edit.notes += &format!("Deleted section {name}.\n");
                edit.changes.insert(name, old);
            }
            None => edit.notes += &format!("Section {name} does not exist.\n"),
        }
    }
    Ok(edit.plan(NOTHING_NAMED))
}
