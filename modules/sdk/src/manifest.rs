//! What a module says about itself, readable without mapping it.
//!
//! The text is a series of records, each ended by the ASCII record separator, with fields split by
//! the unit separator. The first field names the record; the macros write them and [`parse`] lists
//! them. Unknown records are skipped, so that later SDKs can add some.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::message::Role;
use crate::{Result, abi, bail};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Manifest {
    pub doc: String,
    pub needs: Vec<Need>,
    pub tables: Vec<Table>,
}

/// Something that a host must have for a module to apply to it.
#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    Program(String),
    Path(String),
    Text { path: String, text: String },
}

/// Entries that are called under the same aliases.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub role: Role,
    pub aliases: Vec<String>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub doc: String,
    pub example: String,
    /// Salt's `out`: how the return is best shown.
    pub outputter: Option<String>,
    pub parameters: Vec<Parameter>,
    /// For a collector: patterns for the names of its grains.
    pub provides: Vec<String>,
    /// For a collector: it may wait on the network, so start-up does not wait on it.
    pub slow: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    /// As Python would write it. `None` for a required parameter.
    pub default: Option<String>,
    pub doc: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// Given by position or by name.
    Plain,
    /// Given by name alone.
    Keyword,
    /// Python's `*args`.
    Rest,
    /// Python's `**kwargs`.
    Keywords,
}

/// The part of a manifest that one alias stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The module's own name, such as `cmdmod`.
    pub file: String,
    pub doc: String,
    pub entries: Vec<Entry>,
}

impl Parameter {
    /// Whether it is [`Unsupported`](crate::Unsupported), which the macros note in its doc.
    pub fn is_refused(&self) -> bool {
        self.doc.starts_with("Not supported.")
    }
}

impl Entry {
    /// The text that `sys.doc` shows.
    pub fn documentation(&self) -> String {
        let mut text = format!("\n{}\n", self.doc);
        for parameter in self.parameters.iter().filter(|parameter| !parameter.doc.is_empty()) {
            let default = parameter.default.as_ref().filter(|default| *default != "None");
            let default =
                default.map(|default| format!(" (default {default})")).unwrap_or_default();
            let doc = parameter.doc.replace('\n', "\n    ");
            let _ = write!(text, "\n{}{default}\n    {doc}\n", parameter.name);
        }
        if !self.example.is_empty() {
            let _ = write!(text, "\nExample:\n\n    {}\n", self.example.replace('\n', "\n    "));
        }
        text
    }
}

/// Reads the content of a module's manifest section, and refuses another ABI version.
pub fn parse(section: &[u8]) -> Result<Manifest> {
    read(section, true)
}

/// As [`parse`], but without docs, examples and parameters, which are nearly all of the text.
pub fn parse_outline(section: &[u8]) -> Result<Manifest> {
    read(section, false)
}

fn read(section: &[u8], is_whole: bool) -> Result<Manifest> {
    let Ok(text) = str::from_utf8(section) else { bail!("its manifest is not UTF-8") };
    let (first, text) = text.split_once('\x1e').unwrap_or((text, ""));
    match first.strip_prefix("pinch-abi\x1f") {
        Some(abi::VERSION) => {}
        Some(other) => {
            bail!("it was built for ABI version {other:.8}, and this agent has {}", abi::VERSION)
        }
        None => bail!("its manifest has no ABI version"),
    }
    let (mut manifest, mut fields, mut start, mut number) = (Manifest::default(), vec![], 0, 2);
    for end in memchr::memchr2_iter(0x1e, 0x1f, text.as_bytes()).chain([text.len()]) {
        fields.push(&text[start..end]);
        start = end + 1;
        if text.as_bytes().get(end) != Some(&0x1f) {
            if manifest.add(&fields, is_whole).is_none() {
                bail!("record {number} of its manifest is malformed");
            }
            fields.clear();
            number += 1;
        }
    }
    Ok(manifest)
}

impl Manifest {
    fn add(&mut self, record: &[&str], is_whole: bool) -> Option<()> {
        let prose = |field: &str| if is_whole { field.to_owned() } else { String::new() };
        let owned = |fields: &[&str]| fields.iter().map(|field| (*field).to_owned()).collect();
        let unless_empty = |field: &str| (!field.is_empty()).then(|| field.to_owned());
        match *record {
            ["doc", doc] => self.doc = prose(doc),
            ["program", name] => self.needs.push(Need::Program(name.into())),
            ["path", path] => self.needs.push(Need::Path(path.into())),
            ["text", path, text] => {
                self.needs.push(Need::Text { path: path.into(), text: text.into() });
            }
            ["table", role, ref aliases @ ..] => {
                let role = match role {
                    "functions" => Role::Function,
                    "states" => Role::State,
                    "grains" => Role::Collector,
                    "beacons" => Role::Beacon,
                    "support" => Role::Support,
                    _ => return None,
                };
                self.tables.push(Table { role, aliases: owned(aliases), entries: Vec::new() });
            }
            ["entry", name, outputter, example, doc] => {
                let (name, doc, example) = (name.into(), prose(doc), prose(example));
                let outputter = unless_empty(outputter);
                let entry = Entry { name, doc, example, outputter, ..Entry::default() };
                self.tables.last_mut()?.entries.push(entry);
            }
            ["parameter", kind, name, default, doc] => {
                let kind = match kind {
                    "plain" => ParameterKind::Plain,
                    "keyword" => ParameterKind::Keyword,
                    "rest" => ParameterKind::Rest,
                    "keywords" => ParameterKind::Keywords,
                    _ => return None,
                };
                let entry = self.last_entry()?;
                if is_whole {
                    let (name, default, doc) = (name.into(), unless_empty(default), doc.into());
                    entry.parameters.push(Parameter { name, kind, default, doc });
                }
            }
            ["provides", ref patterns @ ..] => self.last_entry()?.provides = owned(patterns),
            ["slow"] => self.last_entry()?.slow = true,
            // Entries are called by their place, so skipping one would shift the rest.
            ["entry" | "table", ..] => return None,
            _ => {}
        }
        Some(())
    }

    fn last_entry(&mut self) -> Option<&mut Entry> {
        self.tables.last_mut()?.entries.last_mut()
    }
}
