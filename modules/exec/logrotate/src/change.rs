//! A change to one directive, which touches no other line.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_textfile::{edit, first_word, require_word};

use crate::config::Config;
use crate::syntax::{Directive, Entry, INDENT, Wanted, parse};

pub struct Change {
    file: PathBuf,
    /// The logs whose block holds the directive, unless it is global.
    logs: Option<String>,
    pub wanted: Wanted,
    /// `False` if it is not set.
    pub current: Value,
}

impl Change {
    /// Without a `setting`, `key` is the directive. With one, `key` is the log and `value` is.
    pub fn new(key: &str, value: Value, setting: Option<Value>, conf_file: &Path) -> Result<Self> {
        let config = Config::load(conf_file)?;
        let (logs, wanted, current) = match (setting, config.get(key)) {
            (None, Some(Value::Map(_))) => {
                return Err(Error::invalid(format!(
                    "Error: {key} includes a dict, and a specific setting inside the dict was not \
                     declared"
                )));
            }
            (None, current) => (None, Wanted::new(key, value)?, current),
            (Some(_), Some(other)) if other.as_map().is_none() => {
                return Err(Error::invalid(
                    "Error: A setting for a dict was declared, but the configuration line given is \
                     not a dict",
                ));
            }
            (Some(setting), block) => {
                require_word("The name of a log", &key.replace(' ', ""), "{}#")?;
                if !key.starts_with(['/', '~', '"', '\'']) {
                    return Err(Error::invalid(format!("The log {key} is not an absolute path")));
                }
                let wanted = Wanted::new(&value.parse::<String>()?, setting)?;
                let current = block.and_then(|block| block.get(&wanted.name));
                (Some(key.to_owned()), wanted, current)
            }
        };
        let file = config.origin(key).unwrap_or_else(|| conf_file.into());
        Ok(Self { file, logs, wanted, current: current.cloned().unwrap_or(false.into()) })
    }

    pub fn is_needed(&self) -> bool {
        self.current != self.wanted.value
    }

    pub fn apply(&self, sys: &Modify) -> Result<()> {
        edit(sys, &self.file, &mut |lines| self.rewrite(lines)).map(drop)
    }

    fn rewrite(&self, lines: &mut Vec<String>) -> Result<()> {
        let (parsed, file) = (parse(lines), self.file.display());
        if let Some(place) = parsed.unclosed {
            bail!("{file}, line {}: this block or script never ends", place + 1);
        }
        let (mut globals, mut found) = (Vec::new(), None);
        for entry in parsed.entries {
            match (entry, &self.logs) {
                (Entry::Directive(directive), _) => globals.push(directive),
                (Entry::Block(block), Some(logs)) if block.covers(logs) => found = Some(block),
                // A second block for a log is an error to logrotate.
                (Entry::Block(block), Some(logs)) if block.covers(first_word(logs).0) => {
                    bail!("{file}: the logs {logs} do not share one block")
                }
                _ => {}
            }
        }
        match (&self.logs, found) {
            // First, since a global directive applies only to the blocks after it.
            (None, _) => self.put(lines, &globals, 0, ""),
            (Some(logs), Some(block)) => {
                let Some(close) = block.close else {
                    bail!("{file}: the block of {logs} is on one line, and cannot be edited")
                };
                let first = block.directives.first().map(|first| &lines[first.lines.start]);
                let indent = first.map_or(INDENT, |line| leading_space(line)).to_owned();
                self.put(lines, &block.directives, close, &indent);
            }
            (Some(logs), None) => {
                lines.extend([format!("{logs} {{"), "}".into()]);
                let close = lines.len() - 1;
                self.put(lines, &[], close, INDENT);
            }
        }
        Ok(())
    }

    /// Puts the directive in the place of the last of its name among `old`, or else at `place`.
    fn put(&self, lines: &mut Vec<String>, old: &[Directive], mut place: usize, indent: &str) {
        let mut indent = indent.to_owned();
        let mut removed = 0;
        for directive in old.iter().filter(|directive| directive.name == self.wanted.name) {
            place = directive.lines.start - removed;
            indent = leading_space(&lines[place]).into();
            lines.drain(place..place + directive.lines.len());
            removed += directive.lines.len();
        }
        for line in self.wanted.lines.iter().rev() {
            lines.insert(place, format!("{indent}{line}"));
        }
    }
}

fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}
