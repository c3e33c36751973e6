//! The default outputter: an indented tree.

use pinch_sdk::{Map, Value};

use super::color::{Brush, CYAN, GREEN, LIGHT_YELLOW, PLAIN, RED};
use super::{Style, is_space, lines, without_end};

pub fn render(key: &str, value: &Value, style: &Style) -> String {
    let brush = Brush(style.color);
    let mut tree = Tree { text: String::new(), brush, failed: style.failed, marks_diffs: false };
    tree.entry(key, value, 0);
    tree.text
}

/// A state's changes, with no line break at the end.
pub fn render_changes(changes: &Map, indent: usize, brush: Brush) -> String {
    let mut tree = Tree { text: String::new(), brush, failed: false, marks_diffs: true };
    tree.map(changes, indent);
    tree.text.trim_end_matches(is_space).into()
}

struct Tree {
    text: String,
    brush: Brush,
    failed: bool,
    marks_diffs: bool,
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
        match value {
            Value::Str(text) if self.marks_diffs && key == "diff" && text.contains("\n@@ ") => {
                self.diff(text, indent + 4);
            }
            _ => self.value(value, indent + 4, ""),
        }
    }

    fn diff(&mut self, text: &str, indent: usize) {
        for line in lines(text) {
            let color = match line.chars().next() {
                Some('+') => GREEN,
                Some('-') => RED,
                Some('@') => CYAN,
                _ => PLAIN,
            };
            self.line(indent, color, without_end(line), "");
        }
    }

    fn unless_failed(&self, color: &'static str) -> &'static str {
        if self.failed { RED } else { color }
    }

    fn line(&mut self, indent: usize, color: &str, content: &str, suffix: &str) {
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.text.extend([&self.brush.paint(color, content), suffix, "\n"]);
    }
}
