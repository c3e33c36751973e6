//! One file of logrotate's settings, as entries that know their lines.

use std::mem::take;
use std::ops::Range;

use pinch_sdk::prelude::*;
use pinch_textfile::{require_one_line, require_word};

const SCRIPTS: [&str; 5] = ["firstaction", "lastaction", "prerotate", "postrotate", "preremove"];
const END_OF_SCRIPT: &str = "endscript";
pub const INDENT: &str = "    ";

pub struct Directive {
    pub name: String,
    /// `True` for a bare word, and a list of lines for a script.
    pub value: Value,
    pub lines: Range<usize>,
}

pub struct Block {
    pub logs: Vec<String>,
    pub directives: Vec<Directive>,
    /// The line of its closing brace, unless that is also the line of its opening one.
    pub close: Option<usize>,
}

impl Block {
    /// `key` may name several logs, with spaces between them.
    pub fn covers(&self, key: &str) -> bool {
        key.split_whitespace().all(|log| self.logs.iter().any(|own| own == log))
    }

    pub fn describe(&self) -> Map {
        self.directives.iter().map(|directive| (&directive.name, &directive.value)).collect()
    }
}

pub enum Entry {
    Directive(Directive),
    Block(Block),
}

pub struct Parsed {
    pub entries: Vec<Entry>,
    /// The line of a block or script that never ends.
    pub unclosed: Option<usize>,
}

pub fn parse(lines: &[String]) -> Parsed {
    let (mut entries, mut logs, mut unclosed) = (Vec::new(), Vec::new(), None);
    let mut open: Option<(usize, Vec<Directive>)> = None;
    let mut next = 0;
    while let Some(line) = lines.get(next).map(|line| line.trim()) {
        let place = next;
        next += 1;
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if open.is_none() && (line.contains('{') || line.starts_with(['/', '~', '"', '\'', '*'])) {
            let (names, rest) = line.split_once('{').unwrap_or((line, ""));
            logs.extend(names.split_whitespace().map(str::to_owned));
            if rest.contains('}') {
                let block = Block { logs: take(&mut logs), directives: Vec::new(), close: None };
                entries.push(Entry::Block(block));
            } else if line.contains('{') {
                open = Some((place, Vec::new()));
            }
        } else if line.starts_with('}') {
            if let Some((_, directives)) = open.take() {
                let block = Block { logs: take(&mut logs), directives, close: Some(place) };
                entries.push(Entry::Block(block));
            }
        } else if let Some(directive) = read_directive(lines, place) {
            next = directive.lines.end;
            match &mut open {
                Some((_, directives)) => directives.push(directive),
                None => entries.push(Entry::Directive(directive)),
            }
        } else {
            unclosed = Some(place);
            break;
        }
    }
    Parsed { entries, unclosed: unclosed.or(open.map(|(place, _)| place)) }
}

/// `None` for a script that never ends.
fn read_directive(lines: &[String], place: usize) -> Option<Directive> {
    let line = lines[place].trim();
    let is_gap = |c: char| c == '=' || c.is_whitespace();
    let (name, rest) = line.split_once(is_gap).unwrap_or((line, ""));
    let (mut value, mut end) = (scalar(rest.trim_start_matches(is_gap)), place + 1);
    if SCRIPTS.contains(&line) {
        let length = lines[end..].iter().position(|line| line.trim() == END_OF_SCRIPT)?;
        value = lines[end..end + length].iter().map(|line| line.trim()).collect();
        end += length + 1;
    }
    Some(Directive { name: name.into(), value, lines: place..end })
}

fn scalar(text: &str) -> Value {
    match text.parse() {
        Ok(number) => Value::Int(number),
        Err(_) if text.is_empty() => true.into(),
        Err(_) => text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
    }
}

/// A directive to be written.
pub struct Wanted {
    pub name: String,
    /// As it will be read back. `False` is for a directive that must not be there.
    pub value: Value,
    /// Without indentation.
    pub lines: Vec<String>,
}

impl Wanted {
    pub fn new(name: &str, value: Value) -> Result<Self> {
        require_word("The name of a directive", name, "{}#=/")?;
        let lines = match value {
            Value::Null | Value::Bool(false) => Vec::new(),
            Value::Str(text) if text.trim().is_empty() => Vec::new(),
            body if SCRIPTS.contains(&name) => script(name, body)?,
            Value::Bool(true) => vec![name.to_owned()],
            value => {
                let text: String = value.parse().with_context(|| format!("the value of {name}"))?;
                require_one_line("The value of a directive", &text)?;
                if text.contains(['{', '}']) {
                    return Err(Error::invalid("The value of a directive cannot contain a brace"));
                }
                vec![format!("{name} {}", text.trim())]
            }
        };
        let read_back = lines.first().and_then(|_| read_directive(&lines, 0));
        let value = read_back.map_or(false.into(), |directive| directive.value);
        Ok(Self { name: name.into(), value, lines })
    }
}

fn script(name: &str, body: Value) -> Result<Vec<String>> {
    let mut lines = vec![name.to_owned()];
    for line in body.parse::<OneOrMany<String>>()?.join("\n").lines() {
        // logrotate ends a script at any line that starts so.
        if line.trim_start().starts_with(END_OF_SCRIPT) {
            return Err(Error::invalid("A line of a script cannot start with 'endscript'"));
        }
        lines.push(format!("{INDENT}{line}"));
    }
    lines.push(END_OF_SCRIPT.into());
    Ok(lines)
}
