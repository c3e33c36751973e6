//! Python's `pprint.pformat`.

use super::text::{self, is_space};
use crate::error::Result;
use crate::limits::{self, Buffer};
use crate::value::{Class, Value, sort_by_keys};

const WIDTH: usize = 80;

pub fn pretty(value: &Value) -> Result<Buffer> {
    let mut out = Buffer::default();
    write(&mut out, &sorted(value, 0)?, Room { indent: 0, after: 0, is_top: true })?;
    Ok(out)
}

/// A copy whose plain dicts are in the order of their keys.
fn sorted(value: &Value, depth: usize) -> Result<Value> {
    let depth = limits::descend(depth)?;
    match value {
        Value::Dict(dict) => {
            let mut keys = dict.keys();
            if dict.class == Class::Plain {
                keys = sort_by_keys(keys.clone(), &keys, false).unwrap_or(keys);
            }
            let pair = |key: Value| {
                Ok((key.clone(), sorted(&dict.get(&key)?.unwrap_or_default(), depth)?))
            };
            Value::dict_of_class(keys.into_iter().map(pair).collect::<Result<_>>()?, dict.class)
        }
        Value::List(_) | Value::Tuple(_) => {
            Ok(value.with_items(value.map_items(&mut |item| sorted(&item, depth))?))
        }
        _ => Ok(value.clone()),
    }
}

#[derive(Clone, Copy)]
struct Room {
    /// The column where the value starts.
    indent: usize,
    /// How many characters must follow it on its last line.
    after: usize,
    is_top: bool,
}

impl Room {
    fn fits(self, text: &str) -> bool {
        text.chars().count() + self.indent + self.after <= WIDTH
    }

    fn inside(self, before: usize, after: usize) -> Self {
        Self { indent: self.indent + before, after: self.after + after, is_top: false }
    }

    fn new_line(self, out: &mut Buffer) -> Result<()> {
        out.push("\n")?;
        out.push(&text::repeat(" ", self.indent)?)
    }
}

fn write(out: &mut Buffer, value: &Value, room: Room) -> Result<()> {
    let line = value.repr()?;
    match value {
        _ if room.fits(&line) => out.push(&line),
        Value::Dict(dict) if dict.class == Class::Ordered => {
            let pairs =
                dict.pairs().into_iter().map(|(key, value)| (None, Value::pair(key, value)));
            write_items(out, ["OrderedDict([", "])"], pairs.collect(), room)
        }
        Value::Dict(dict) => {
            let entries = dict.pairs().into_iter().map(|(key, value)| (Some(key), value));
            write_items(out, ["{", "}"], entries.collect(), room)
        }
        Value::List(items) | Value::Tuple(items) => {
            let brackets = match value {
                Value::List(_) => ["[", "]"],
                _ => ["(", if items.read().len() == 1 { ",)" } else { ")" }],
            };
            let items = items.read().iter().map(|item| (None, item.clone())).collect();
            write_items(out, brackets, items, room)
        }
        Value::Str(text) => write_text(out, text, room),
        _ => out.push(&line),
    }
}

fn write_items(
    out: &mut Buffer,
    [open, close]: [&str; 2],
    items: Vec<(Option<Value>, Value)>,
    room: Room,
) -> Result<()> {
    let room = room.inside(open.len(), close.len());
    out.push(open)?;
    for (index, (key, item)) in items.iter().enumerate() {
        let is_last = index + 1 == items.len();
        let label = key.as_ref().map(Value::repr).transpose()?;
        let label = label.map_or_else(String::new, |key| key.into_string() + ": ");
        out.push(&label)?;
        let after = if is_last { room.after } else { 1 };
        write(out, item, Room { after, ..room.inside(label.chars().count(), 0) })?;
        if !is_last {
            out.push(",")?;
            room.new_line(out)?;
        }
    }
    out.push(close)
}

/// A long string becomes several that follow each other, broken after spaces.
fn write_text(out: &mut Buffer, text: &str, room: Room) -> Result<()> {
    let parenthesized = room.is_top;
    let room = if parenthesized { room.inside(1, 1) } else { room };
    let (mut pieces, mut end) = (Vec::new(), 0);
    for line in text::lines(text, true) {
        let (mut start, line_end) = (end, end + line.len());
        while end < line_end {
            limits::step()?;
            let rest = text[end..line_end].trim_start_matches(|c| !is_space(c));
            let next = line_end - rest.trim_start_matches(is_space).len();
            let after = if next == text.len() { room.after } else { 0 };
            if end > start
                && !(Room { after, ..room }).fits(&Value::from(&text[start..next]).repr()?)
            {
                pieces.push(Value::from(&text[start..end]));
                start = end;
            }
            end = next;
        }
        pieces.push(Value::from(&text[start..end]));
    }
    if pieces.len() < 2 {
        return out.push(&Value::from(text).repr()?);
    }
    out.push(if parenthesized { "(" } else { "" })?;
    for (index, piece) in pieces.iter().enumerate() {
        if index > 0 {
            room.new_line(out)?;
        }
        out.push(&piece.repr()?)?;
    }
    out.push(if parenthesized { ")" } else { "" })
}
