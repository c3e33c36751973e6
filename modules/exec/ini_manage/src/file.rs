//! An INI file on disk, and the changes to it as Salt reports them.

use std::path::{Path, PathBuf};

use pinch_sdk::fs;
use pinch_sdk::prelude::*;
use pinch_textfile::{Charset, read_head, save_or_create};

use crate::document::{Document, Section};

const SIZE_LIMIT: usize = 1 << 20;

#[derive(ArgumentGroup)]
pub struct Syntax {
    /// What stands between a key and its value.
    #[arg(default = "=")]
    pub separator: String,
    /// UTF-8, UTF-16, Latin-1 or ASCII.
    pub encoding: Charset,
}

pub struct IniFile {
    pub document: Document,
    path: PathBuf,
    charset: Charset,
    original: Vec<u8>,
}

impl IniFile {
    /// A missing file reads as empty.
    pub fn open(path: PathBuf, Syntax { separator, mut encoding }: Syntax) -> Result<Self> {
        if separator.is_empty() || separator.contains(['\n', '\r']) {
            return Err(Error::invalid("separator must not be empty or hold a line break"));
        }
        let original = read(&path).and_then(|bytes| encoding.decode(bytes));
        let original =
            original.with_context(|| format!("Unable to open file '{}'", path.display()))?;
        let document = Document::parse(&original, &separator);
        Ok(Self { document, path, charset: encoding, original })
    }

    /// Writes nothing if nothing has changed.
    pub fn save(&self, sys: &Modify) -> Result<()> {
        let text = self.document.render();
        if text == self.original {
            return Ok(());
        }
        let bytes =
            self.charset.encode(&text, &|_| bail!("its encoding lacks one of the new characters"));
        let bytes = bytes.with_context(|| format!("cannot write {}", self.path.display()))?;
        let mode = 0o666 & !sys.child_defaults()?.umask.unwrap_or(0o022);
        save_or_create(sys, &self.path, &bytes, mode)
    }

    /// Sets options and whole sections, and returns what changed.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (key, value) in wanted {
            let key = key.to_string();
            let change = match value {
                Value::Map(options) => self.update_section(&key, options)?,
                value => self.update_option(None, &key, value)?,
            };
            changes.extend(change.map(|change| (key, change)));
        }
        Ok(changes)
    }

    fn update_section(&mut self, name: &str, options: &Map) -> Result<Option<Map>> {
        let is_new = !self.document.has_section(name);
        self.document.add_section(name)?;
        let mut changes = Map::new();
        for (key, value) in options {
            let change = self.update_option(Some(name), &key.to_string(), value)?;
            changes.extend(change.map(|change| (key.to_string(), change)));
        }
        Ok(match is_new {
            true => Some(change(Value::Null, self.document.options(Some(name)).into())),
            false => (!changes.is_empty()).then_some(changes),
        })
    }

    fn update_option(&mut self, section: Section, key: &str, value: &Value) -> Result<Option<Map>> {
        if value.as_map().is_some() {
            bail!("The option {key:?} is a mapping, but sections do not nest");
        }
        let (old, text) = (self.document.options(section).remove(key), value.to_string());
        // The file cannot tell these from its own layout.
        let text = text.trim_start_matches([' ', '\t']).trim_end_matches('\n');
        if old.as_ref().and_then(Value::as_str) == Some(text) {
            return Ok(None);
        }
        self.document.set(section, key, text)?;
        Ok(Some(change(old.into(), text.into())))
    }
}

pub fn change(before: Value, after: Value) -> Map {
    map! { "before" => before, "after" => after }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    match fs::if_found(path.metadata()).context("cannot inspect it")? {
        None => return Ok(Vec::new()),
        Some(found) if !found.is_file() => bail!("it is not a regular file"),
        Some(_) => {}
    }
    let bytes = read_head(path, SIZE_LIMIT + 1).context("cannot read it")?;
    if bytes.len() > SIZE_LIMIT {
        bail!("it is over the limit of {} MiB", SIZE_LIMIT >> 20);
    }
    Ok(bytes)
}
