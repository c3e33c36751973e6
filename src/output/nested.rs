//! The default outputter: an indented tree.

use pinch_sdk::{Map, Value};

use super::{Style, lines, without_end};

const RED: &str = "\x1b[0;31m";
const GREEN: &str = "\x1b[0;32m";
const CYAN: &str = "\x1b[0;36m";
const LIGHT_YELLOW: &str = "\x1b[0;1;33m";
const RESET: &str = "\x1b[0;0m";

pub fn render(key: &str, value: &Value, style: &Style) -> String {
    let mut tree = Tree { text: String::new(), style: *style };
    tree.entry(key, value, 0);
    tree.text
}

struct Tree {
    text: String,
    style: Style,
}

impl Tree {
    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        match value {
            Value::Str(text) => self.text(text, indent, bullet),
            // Salt prints nothing for bytes that are not text.
            Value::Bytes(bytes) => self.text(&String::from_utf8_lossy(bytes), indent, bullet),
            Value::List(items) => self.list(items, indent),
            Value::Map(map) => self.map(map, indent),
            other => self.line(indent, LIGHT_YELLOW, &format!("{bullet}{other}"), ""),
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        for (index, line) in lines(text).enumerate() {
            let start = if index == 0 { bullet } else { "" };
            let line = format!("{start:width$}{}", without_end(line), width = bullet.len());
            self.line(indent, GREEN, &line, "");
        }
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            if matches!(item, Value::List(_) | Value::Map(_)) {
                self.line(indent, self.unless_failed(GREEN), "|_", "");
                self.value(item, indent + 2, "");
            } else {
                self.value(item, indent, "- ");
            }
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        self.line(indent, self.unless_failed(CYAN), "----------", "");
        let entries = map.sorted().unwrap_or_else(|| {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_cached_key(|(key, _)| key.to_string());
            entries
        });
        for (key, value) in entries {
            self.entry(&key.to_string(), value, indent);
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        self.line(indent, self.unless_failed(CYAN), key, ":");
        self.value(value, indent + 4, "");
    }

    fn unless_failed(&self, color: &'static str) -> &'static str {
        if self.style.failed { RED } else { color }
    }

    fn line(&mut self, indent: usize, color: &str, content: &str, suffix: &str) {
        let (color, reset) = if self.style.color { (color, RESET) } else { ("", "") };
        // Data must not steer the terminal.
        let content = content.replace('\x1b', "?");
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.text.extend([color, &content, reset, suffix, "\n"]);
    }
}
