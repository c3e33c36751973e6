//! The execution functions.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::file::{IniFile, Syntax};

#[derive(ArgumentGroup)]
pub struct Place {
    file_name: PathBuf,
    /// `None` for what comes before the first section.
    section: Value,
    option: String,
    #[arg(group)]
    syntax: Syntax,
}

fn named(section: &Value) -> Option<String> {
    (!section.is_null()).then(|| section.to_string()).filter(|name| !name.is_empty())
}

/// Returns the value of an option, or `None`.
#[function(example = "ini.get_option /etc/app.ini server port")]
pub fn get_option(#[arg(group)] place: Place) -> Result<Option<Value>> {
    let file = IniFile::open(place.file_name, place.syntax)?;
    Ok(file.document.options(named(&place.section).as_deref()).remove(&place.option))
}

/// Returns the options of a section.
#[function(example = "ini.get_section /etc/app.ini server")]
pub fn get_section(
    file_name: PathBuf,
    section: String,
    #[arg(group)] syntax: Syntax,
) -> Result<Map> {
    Ok(IniFile::open(file_name, syntax)?.document.options(Some(&section)))
}

/// Returns the options outside any section, and each section with its own.
#[function(example = "ini.get_ini /etc/app.ini")]
pub fn get_ini(file_name: PathBuf, #[arg(group)] syntax: Syntax) -> Result<Map> {
    let document = IniFile::open(file_name, syntax)?.document;
    let mut all = document.options(None);
    all.extend(document.sections());
    Ok(all)
}

/// Sets options, and returns each change as `before` and `after`.
#[function(example = "ini.set_option /etc/app.ini '{server: {port: 8080}}'")]
pub fn set_option(
    sys: &Modify,
    file_name: PathBuf,
    /// Each section with its options. An entry that is no mapping goes before the first section.
    sections: Option<Map>,
    #[arg(group)] syntax: Syntax,
    /// Writes `key=value` in place of `key = value`.
    #[arg(default = false)]
    no_spaces: bool,
) -> Result<Map> {
    let mut file = IniFile::open(file_name, syntax)?;
    file.document.is_tight = no_spaces;
    let changes = file.update(&sections.unwrap_or_default())?;
    file.save(sys).map(|()| changes)
}

/// Removes an option, and returns the value that it had.
#[function(example = "ini.remove_option /etc/app.ini server port")]
pub fn remove_option(sys: &Modify, #[arg(group)] place: Place) -> Result<Option<Value>> {
    let mut file = IniFile::open(place.file_name, place.syntax)?;
    let old = file.document.remove(named(&place.section).as_deref(), &place.option);
    file.save(sys).map(|()| old)
}

/// Removes a section, and returns the options that it had.
#[function(example = "ini.remove_section /etc/app.ini server")]
pub fn remove_section(
    sys: &Modify,
    file_name: PathBuf,
    section: String,
    #[arg(group)] syntax: Syntax,
) -> Result<Option<Map>> {
    let mut file = IniFile::open(file_name, syntax)?;
    let old = file.document.remove_section(&section);
    file.save(sys).map(|()| old)
}
