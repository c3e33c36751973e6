//! Writes values byte for byte as Salt's `safe_dump` does, so that managed files do not change.

use pinch_sdk::value::float_repr;
use pinch_sdk::{Map, Value};

use crate::binary;
use crate::quoting::{self, Quotes};
use crate::writer::Writer;

/// A longer key is written after a `?`.
const MAX_SIMPLE_KEY_BYTES: usize = 128;
const BINARY_TAG: &str = "!!binary";

/// Which collections are written inline, as `[a, b]`: PyYAML's `default_flow_style`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Always,
    Never,
    /// Those that hold only scalars.
    Auto,
}

/// The defaults are those of `salt.utils.yaml.safe_dump`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DumpOptions {
    pub flow: Flow,
    /// Keys of types that cannot be compared keep their order.
    pub sort_keys: bool,
    /// Lines fold at the first space past this column. Up to twice the indent, it means 80.
    pub width: usize,
    /// From 2 to 9. Anything else means 2.
    pub indent: usize,
    /// Whether text beyond ASCII is written as it is, rather than escaped.
    pub allow_unicode: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self { flow: Flow::Auto, sort_keys: true, width: 80, indent: 2, allow_unicode: true }
    }
}

/// One document, ending with a line break.
pub fn dump(value: &Value, mut options: DumpOptions) -> String {
    if !(2..=9).contains(&options.indent) {
        options.indent = 2;
    }
    let width = if options.width > options.indent * 2 { options.width } else { 80 };
    let mut dumper = Dumper { writer: Writer::new(width), options };
    dumper.node(value, Place { indent: None, in_flow: false, role: Role::Item });
    dumper.writer.finish()
}

#[derive(Clone, Copy)]
struct Place {
    /// That of the enclosing collection. The root has none.
    indent: Option<usize>,
    in_flow: bool,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Item,
    /// A key that is followed by its `:` on the same line.
    SimpleKey,
    InMapping,
}

struct Dumper {
    writer: Writer,
    options: DumpOptions,
}

impl Dumper {
    fn node(&mut self, value: &Value, place: Place) {
        let inner = place.indent.unwrap_or(0) + self.options.indent;
        let block = place.indent.map_or(0, |_| inner);
        let fold = (place.role != Role::SimpleKey).then_some(inner);
        match value {
            Value::List(items) if self.is_inline(items.iter(), place) => {
                self.flow_list(items, inner)
            }
            // A list under a key is not indented.
            Value::List(items) if place.role == Role::InMapping && !self.writer.in_indentation => {
                self.block_list(items, place.indent.unwrap_or(0));
            }
            Value::List(items) => self.block_list(items, block),
            Value::Map(map) if self.is_inline(map.keys().chain(map.values()), place) => {
                self.flow_map(map, inner);
            }
            Value::Map(map) => self.block_map(map, block),
            Value::Str(text) => self.text(text, place.in_flow, fold),
            Value::Bytes(bytes) => self.bytes(bytes, place.in_flow, fold),
            Value::Null => self.writer.token("null"),
            Value::Bool(flag) => self.writer.token(if *flag { "true" } else { "false" }),
            Value::Int(number) => self.writer.token(&number.to_string()),
            Value::Float(number) => self.writer.token(&float_text(*number)),
        }
    }

    fn is_inline<'a>(&self, children: impl Iterator<Item = &'a Value>, place: Place) -> bool {
        let is_simple =
            |child| !matches!(child, &Value::List(_) | &Value::Map(_) | &Value::Bytes(_));
        let mut children = children.peekable();
        match self.options.flow {
            _ if place.in_flow || children.peek().is_none() => true,
            Flow::Always => true,
            Flow::Never => false,
            Flow::Auto => children.all(is_simple),
        }
    }

    fn entries<'a>(&self, map: &'a Map) -> Vec<(&'a Value, &'a Value)> {
        let sorted = if self.options.sort_keys { map.sorted() } else { None };
        sorted.unwrap_or_else(|| map.iter().collect())
    }

    fn text(&mut self, text: &str, in_flow: bool, fold: Option<usize>) {
        let allow_unicode = self.options.allow_unicode;
        match quoting::choose(text, in_flow, allow_unicode) {
            Quotes::None => self.writer.unescaped(text, "", fold),
            Quotes::Single => self.writer.unescaped(text, "'", fold),
            Quotes::Double => self.writer.double_quoted(text, fold, allow_unicode),
        }
    }

    fn bytes(&mut self, bytes: &[u8], in_flow: bool, fold: Option<usize>) {
        let text = binary::encode(bytes);
        self.writer.token(BINARY_TAG);
        match fold {
            Some(indent) if !in_flow && !text.is_empty() => self.writer.literal(&text, indent),
            _ => self.writer.double_quoted(&text, fold, false),
        }
    }

    fn flow_list(&mut self, items: &[Value], indent: usize) {
        self.writer.open_bracket("[");
        for (index, item) in items.iter().enumerate() {
            self.start_flow_item(index, indent);
            self.node(item, Place { indent: Some(indent), in_flow: true, role: Role::Item });
        }
        self.writer.attach("]");
    }

    fn flow_map(&mut self, map: &Map, indent: usize) {
        let place = |role| Place { indent: Some(indent), in_flow: true, role };
        self.writer.open_bracket("{");
        for (index, (key, value)) in self.entries(map).into_iter().enumerate() {
            self.start_flow_item(index, indent);
            if is_simple_key(key) {
                self.node(key, place(Role::SimpleKey));
                self.writer.attach(":");
            } else {
                self.writer.token("?");
                self.node(key, place(Role::InMapping));
                self.writer.wrap(indent);
                self.writer.token(":");
            }
            self.node(value, place(Role::InMapping));
        }
        self.writer.attach("}");
    }

    fn start_flow_item(&mut self, index: usize, indent: usize) {
        if index > 0 {
            self.writer.attach(",");
        }
        self.writer.wrap(indent);
    }

    fn block_list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            self.writer.start_line(indent);
            self.writer.block_marker("-");
            self.node(item, Place { indent: Some(indent), in_flow: false, role: Role::Item });
        }
    }

    fn block_map(&mut self, map: &Map, indent: usize) {
        let place = |role| Place { indent: Some(indent), in_flow: false, role };
        for (key, value) in self.entries(map) {
            self.writer.start_line(indent);
            if is_simple_key(key) {
                self.node(key, place(Role::SimpleKey));
                self.writer.attach(":");
            } else {
                self.writer.block_marker("?");
                self.node(key, place(Role::InMapping));
                self.writer.start_line(indent);
                self.writer.block_marker(":");
            }
            self.node(value, place(Role::InMapping));
        }
    }
}

fn is_simple_key(key: &Value) -> bool {
    match key {
        Value::Str(text) => text.len() <= MAX_SIMPLE_KEY_BYTES && !text.contains(quoting::is_break),
        Value::Bytes(_) | Value::List(_) | Value::Map(_) => !key.is_truthy(),
        _ => true,
    }
}

/// YAML 1.1 knows a float by its dot.
fn float_text(number: f64) -> String {
    match float_repr(number) {
        text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
        text if text.contains('.') => text,
        text => text.replace('e', ".0e"),
    }
}
