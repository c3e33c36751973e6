//! What `pinch call` prints: Salt's outputters.

mod color;
pub mod highstate;
mod nested;
mod pprint;
pub mod progress;

use std::str::FromStr;

use pinch_sdk::{Error, Result, Value, map};
use pinch_yaml::Flow;

/// The key that `salt-call` puts its result under.
const LOCAL: &str = "local";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Nested,
    Highstate,
    Json,
    Yaml,
    Txt,
    Raw,
    Pprint,
    Quiet,
    NewlineValuesOnly,
}

impl FromStr for Format {
    // `String`, since clap wants an error that converts to `std::error::Error`.
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(match name {
            "nested" | "" => Self::Nested,
            "highstate" => Self::Highstate,
            "json" => Self::Json,
            "yaml" => Self::Yaml,
            "txt" | "text" => Self::Txt,
            "raw" => Self::Raw,
            "pprint" => Self::Pprint,
            "quiet" => Self::Quiet,
            "newline_values_only" => Self::NewlineValuesOnly,
            _ => {
                const KNOWN: &str =
                    "nested, highstate, json, yaml, txt, raw, pprint, quiet, newline_values_only";
                return Err(format!("Pinch has no outputter '{name}'; it has {KNOWN}"));
            }
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Style {
    pub format: Format,
    pub color: bool,
    /// `--out-indent`, of which at most 64 counts. A negative one puts JSON and YAML inline.
    pub indent: Option<i64>,
    /// Whether the return code is other than zero, which turns the nested format's keys red.
    pub failed: bool,
    pub states: highstate::Settings,
}

/// What `salt-call` prints for a function that returned `value`, with its last line break.
pub fn render(value: &Value, style: &Style) -> String {
    let indent =
        style.indent.map(|indent| usize::try_from(indent.min(pinch_json::MAX_INDENT as i64)).ok());
    let local = || Value::from(map! { LOCAL => value });
    let mut text = match style.format {
        Format::Nested => nested::render(LOCAL, value, style),
        Format::Highstate => highstate::render(LOCAL, value, &style.states, style.color)
            .unwrap_or_else(|| nested::render(LOCAL, value, style)),
        Format::Json => json(&local(), indent.unwrap_or(Some(4))),
        Format::Yaml => yaml(&local(), indent.unwrap_or(Some(2))),
        Format::Txt => txt(value),
        Format::Raw => local().to_string(),
        Format::Pprint => pprint::render(&local(), indent.flatten().unwrap_or(1)),
        Format::Quiet => String::new(),
        Format::NewlineValuesOnly => {
            let items = value.as_list().unwrap_or(std::slice::from_ref(value));
            items.iter().map(|item| format!("{item}\n")).collect()
        }
    };
    text.truncate(text.trim_end_matches(is_space).len());
    if !text.is_empty() {
        text.push('\n');
    }
    text
}

fn json(value: &Value, indent: Option<usize>) -> String {
    let options = pinch_json::DumpOptions {
        indent,
        ensure_ascii: false,
        bytes_as_repr: true,
        ..Default::default()
    };
    // Only a list or a mapping used as a key can fail.
    pinch_json::dump(value, options).unwrap_or_else(|Error { message, .. }| {
        json(
            &map! { "error" => "Unable to serialize output to json", "message" => message }.into(),
            None,
        )
    })
}

fn yaml(value: &Value, indent: Option<usize>) -> String {
    let flow = if indent.is_some() { Flow::Never } else { Flow::Always };
    let options =
        pinch_yaml::DumpOptions { flow, indent: indent.unwrap_or(2), ..Default::default() };
    pinch_yaml::dump(value, options)
}

fn txt(value: &Value) -> String {
    match value {
        Value::Str(text) => {
            lines(text).map(|line| format!("{LOCAL}: {}\n", without_end(line))).collect()
        }
        other => format!("{LOCAL}: {other}"),
    }
}

/// Python's `str.isspace`.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Python's `str.splitlines(keepends=True)`.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let line = text.split_inclusive(is_line_end).next()?;
        let crlf = line.ends_with('\r') && text[line.len()..].starts_with('\n');
        let (line, rest) = text.split_at(line.len() + usize::from(crlf));
        text = rest;
        Some(line)
    })
}

fn without_end(line: &str) -> &str {
    line.trim_end_matches(is_line_end)
}
