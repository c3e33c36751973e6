//! Writes values as `json.dumps` does.

use pinch_sdk::value::float_repr;
use pinch_sdk::{Map, Result, Value, bail};

/// The widest indent. It comes from users, and multiplies the size of the output.
pub const MAX_INDENT: usize = 64;

/// The defaults are Python's. Salt's own `dumps` turns `ensure_ascii` off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DumpOptions<'a> {
    /// Spaces for each level. `None` keeps everything on one line.
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What follows an item and what follows a key.
    pub separators: Option<(&'a str, &'a str)>,
    /// Writes bytes as the text `b'...'`, as `default=repr` does, where they would be an error.
    pub bytes_as_repr: bool,
}

impl Default for DumpOptions<'_> {
    fn default() -> Self {
        Self {
            indent: None,
            sort_keys: false,
            ensure_ascii: true,
            separators: None,
            bytes_as_repr: false,
        }
    }
}

/// Fails, as Python does, on bytes and on sorting keys that cannot be compared.
pub fn dump(value: &Value, options: DumpOptions<'_>) -> Result<String> {
    if options.indent > Some(MAX_INDENT) {
        bail!("a JSON indent can be at most {MAX_INDENT}");
    }
    let usual = (if options.indent.is_some() { "," } else { ", " }, ": ");
    let (after_item, after_key) = options.separators.unwrap_or(usual);
    let mut dumper = Dumper { text: String::new(), options, after_item, after_key };
    dumper.value(value, 0)?;
    Ok(dumper.text)
}

struct Dumper<'a> {
    text: String,
    options: DumpOptions<'a>,
    after_item: &'a str,
    after_key: &'a str,
}

impl Dumper<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Str(text) => self.string(text),
            Value::Bytes(_) if self.options.bytes_as_repr => self.string(&value.to_string()),
            Value::List(items) => self.list(items, depth)?,
            Value::Map(map) => self.map(map, depth)?,
            other => self.text.push_str(&literal(other)?),
        }
        Ok(())
    }

    fn list(&mut self, items: &[Value], depth: usize) -> Result<()> {
        self.text.push('[');
        for (index, item) in items.iter().enumerate() {
            self.start_item(index, depth + 1);
            self.value(item, depth + 1)?;
        }
        self.close(']', items.len(), depth);
        Ok(())
    }

    fn map(&mut self, map: &Map, depth: usize) -> Result<()> {
        let entries =
            if self.options.sort_keys { map.sorted() } else { Some(map.iter().collect()) };
        let Some(entries) = entries else { bail!("keys of different types cannot be sorted") };
        self.text.push('{');
        for (index, (key, value)) in entries.into_iter().enumerate() {
            self.start_item(index, depth + 1);
            match key {
                Value::Str(text) => self.string(text),
                Value::Bytes(_) => self.value(key, depth)?,
                other => self.string(&literal(other)?),
            }
            self.text.push_str(self.after_key);
            self.value(value, depth + 1)?;
        }
        self.close('}', map.len(), depth);
        Ok(())
    }

    fn start_item(&mut self, index: usize, depth: usize) {
        if index > 0 {
            self.text.push_str(self.after_item);
        }
        self.start_line(depth);
    }

    fn close(&mut self, bracket: char, items: usize, depth: usize) {
        if items > 0 {
            self.start_line(depth);
        }
        self.text.push(bracket);
    }

    fn start_line(&mut self, depth: usize) {
        if let Some(indent) = self.options.indent {
            self.text.push('\n');
            self.text.push_str(&" ".repeat(indent * depth));
        }
    }

    fn string(&mut self, text: &str) {
        self.text.push('"');
        let is_special = |byte: u8| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\');
        let (plain, rest) = text.split_at(text.bytes().position(is_special).unwrap_or(text.len()));
        self.text.push_str(plain);
        for c in rest.chars() {
            match c {
                '"' | '\\' => self.text.extend(['\\', c]),
                '\n' => self.text.push_str("\\n"),
                '\r' => self.text.push_str("\\r"),
                '\t' => self.text.push_str("\\t"),
                '\x08' => self.text.push_str("\\b"),
                '\x0c' => self.text.push_str("\\f"),
                _ if c < ' ' || (c > '~' && self.options.ensure_ascii) => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        self.text.push_str(&format!("\\u{unit:04x}"));
                    }
                }
                _ => self.text.push(c),
            }
        }
        self.text.push('"');
    }
}

fn literal(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) if number.is_nan() => "NaN".into(),
        Value::Float(number) => float_repr(*number).replace("inf", "Infinity"),
        other => bail!("Object of type {} is not JSON serializable", other.type_name()),
    })
}
