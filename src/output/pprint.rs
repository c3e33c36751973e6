//! Python's `pprint.pformat`: sorted keys, and one item to a line where a value does not fit.

use pinch_sdk::{Map, Value};

use super::{is_space, lines};

const WIDTH: usize = 80;

pub fn render(value: &Value, step: usize) -> String {
    let mut printer = Printer { text: String::new(), step };
    printer.value(&with_sorted_keys(value), 0, 0);
    printer.text
}

fn with_sorted_keys(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(with_sorted_keys).collect(),
        Value::Map(map) => {
            let entries = sorted_entries(map).into_iter();
            entries.map(|(key, value)| (key, with_sorted_keys(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

/// Keys that cannot be compared are grouped: `None`, then numbers, then text.
fn sorted_entries(map: &Map) -> Vec<(&Value, &Value)> {
    map.sorted().unwrap_or_else(|| {
        let rank = |key: &Value| {
            let number = key.as_bool().map(i64::from).or(key.as_float().map(|float| float as i64));
            (!key.is_null(), key.as_bytes().map(<[u8]>::to_vec), number)
        };
        let mut entries: Vec<_> = map.iter().collect();
        entries.sort_by_cached_key(|(key, _)| rank(key));
        entries
    })
}

struct Printer {
    text: String,
    step: usize,
}

impl Printer {
    /// `closing` counts the brackets and commas that will follow on the same line.
    fn value(&mut self, value: &Value, column: usize, closing: usize) {
        let flat = value.repr().to_string();
        match value {
            _ if column + flat.chars().count() + closing <= WIDTH => self.text.push_str(&flat),
            Value::List(items) => {
                self.items(
                    ['[', ']'],
                    items.iter().map(|item| (None, item)).collect(),
                    column,
                    closing,
                );
            }
            Value::Map(map) => {
                let entries = map.iter().map(|(key, value)| (Some(key), value));
                self.items(['{', '}'], entries.collect(), column, closing);
            }
            Value::Str(text) if !text.is_empty() => self.long_text(text, column, closing),
            _ => self.text.push_str(&flat),
        }
    }

    fn items(
        &mut self,
        [open, close]: [char; 2],
        items: Vec<(Option<&Value>, &Value)>,
        column: usize,
        closing: usize,
    ) {
        let column = column + self.step;
        self.text.push(open);
        self.text.extend(std::iter::repeat_n(' ', self.step.saturating_sub(1)));
        for (index, (key, value)) in items.iter().enumerate() {
            let label = key.map(|key| format!("{}: ", key.repr())).unwrap_or_default();
            let is_last = index + 1 == items.len();
            self.text.push_str(&label);
            self.value(
                value,
                column + label.chars().count(),
                if is_last { closing + 1 } else { 1 },
            );
            if !is_last {
                self.text.push(',');
                self.start_line(column);
            }
        }
        self.text.push(close);
    }

    /// Splits a text into adjacent literals: at line ends, and between words where lines are long.
    fn long_text(&mut self, text: &str, column: usize, closing: usize) {
        let quoted = |piece: &str| Value::from(piece).repr().to_string();
        let (mut pieces, mut unread) = (Vec::new(), text.len());
        for line in lines(text) {
            let (mut start, mut end) = (0, 0);
            for next_end in word_ends(line) {
                let closing = if next_end == unread { closing } else { 0 };
                let length = quoted(&line[start..next_end]).chars().count();
                if end > start && column + length + closing > WIDTH {
                    pieces.push(quoted(&line[start..end]));
                    start = end;
                }
                end = next_end;
            }
            pieces.push(quoted(&line[start..]));
            unread -= line.len();
        }
        for (index, piece) in pieces.iter().enumerate() {
            if index > 0 {
                self.start_line(column);
            }
            self.text.push_str(piece);
        }
    }

    fn start_line(&mut self, column: usize) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', column));
    }
}

/// Where each word ends, with the white space after it.
fn word_ends(line: &str) -> impl Iterator<Item = usize> {
    let starts_word =
        |(index, c): &(usize, char)| !is_space(*c) && line[..*index].ends_with(is_space);
    line.char_indices().filter(starts_word).map(|(index, _)| index).chain([line.len()])
}
