//! Builds values from the parser's events.

use pinch_sdk::{Map, Value};

use crate::events::{Event, Kind, Parser, Position};
use crate::{Error, scalar};

/// The deepest nesting, aliases included. It leaves room to wrap the result in a message.
pub const MAX_DEPTH: usize = 100;
const _: () = assert!(MAX_DEPTH + 16 <= pinch_sdk::msgpack::MAX_DEPTH);

/// How much memory the copies made for one document's anchors and aliases may take.
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

const TAG_PREFIX: &str = "tag:yaml.org,2002:";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    pub value: Value,
    /// The keys of the outermost mapping, if the document is one.
    pub keys: Vec<TopKey>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopKey {
    pub key: Value,
    pub line: usize,
    /// The key's value as it was typed, if that is a scalar: `007` where the value is 7.
    pub typed: Option<String>,
}

/// Reads one document. A text with none in it is [`Value::Null`].
pub fn load(text: &str) -> Result<Value, Error> {
    load_document(text).map(|document| document.value)
}

/// As [`load`], and tells where the outermost keys are.
pub fn load_document(text: &str) -> Result<Document, Error> {
    let mut loader = Loader {
        parser: Parser::new(text.trim_start_matches('\u{feff}')),
        anchors: Map::new(),
        copied_bytes: 0,
        keys: Vec::new(),
    };
    let _stream_start = loader.parser.next_event()?;
    if matches!(loader.parser.next_event()?.kind, Kind::End) {
        return Ok(Document::default());
    }
    let root = loader.parser.next_event()?;
    let value = loader.node(root, 0)?;
    let _document_end = loader.parser.next_event()?;
    match loader.parser.next_event()? {
        Event { kind: Kind::End, .. } => Ok(Document { value, keys: loader.keys }),
        next => Err(next.at.error("expected a single document, but found another")),
    }
}

struct Loader<'input> {
    parser: Parser<'input>,
    anchors: Map,
    copied_bytes: usize,
    keys: Vec<TopKey>,
}

impl Loader<'_> {
    /// The value that starts with `event`, inside `depth` collections.
    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Error> {
        let Event { kind, anchor, tag, at } = event;
        let tag = tag.as_deref().filter(|tag| *tag != "!");
        let tag = tag.map(|tag| tag.strip_prefix(TAG_PREFIX).unwrap_or(tag));
        let value = match kind {
            Kind::Scalar { text, implicit } => {
                let tag = tag
                    .unwrap_or_else(|| if implicit { scalar::implicit_tag(&text) } else { "str" });
                scalar::construct(tag, text).map_err(|message| at.error(message))?
            }
            Kind::Alias(name) => {
                let undefined = || at.error(format!("found undefined alias '{name}'"));
                let anchored = self.anchors.get(&name).ok_or_else(undefined)?;
                copy(anchored, depth, &mut self.copied_bytes, at)?
            }
            _ if depth >= MAX_DEPTH => return Err(too_deep(at)),
            Kind::SequenceStart => tagged_sequence(tag, self.sequence(depth + 1)?, at)?,
            Kind::MappingStart => tagged_mapping(tag, self.mapping(depth + 1)?, at)?,
            Kind::Start | Kind::End => return Err(at.error("expected a value")),
        };
        if let Some(name) = anchor {
            let kept = copy(&value, depth, &mut self.copied_bytes, at)?;
            if self.anchors.insert(&name, kept).is_some() {
                return Err(at.error(format!("found duplicate anchor '{name}'")));
            }
        }
        Ok(value)
    }

    /// The start of the next item, or `None` at the end of the collection.
    fn next_item(&mut self) -> Result<Option<Event>, Error> {
        Ok(Some(self.parser.next_event()?).filter(|event| !matches!(event.kind, Kind::End)))
    }

    fn sequence(&mut self, depth: usize) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        while let Some(event) = self.next_item()? {
            items.push(self.node(event, depth)?);
        }
        Ok(items)
    }

    fn mapping(&mut self, depth: usize) -> Result<Map, Error> {
        let (mut own, mut merges) = (Map::new(), Vec::new());
        while let Some(key_event) = self.next_item()? {
            let at = key_event.at;
            let key = self.key(key_event, depth)?;
            let value_event = self.parser.next_event()?;
            if let (1, Some(key)) = (depth, &key) {
                let typed = match &value_event.kind {
                    Kind::Scalar { text, .. } => Some(text.clone()),
                    _ => None,
                };
                self.keys.push(TopKey { key: key.clone(), line: at.line, typed });
            }
            let value = self.node(value_event, depth)?;
            match key {
                Some(key) => insert_new(&mut own, key, value, at)?,
                None => merges.extend(merge_sources(value, at)?.into_iter().map(|map| (map, at))),
            }
        }
        if merges.is_empty() {
            return Ok(own);
        }
        // As in Salt, merged keys come first, and two merged mappings may not share one.
        let mut merged = Map::new();
        for (source, at) in merges {
            for (key, value) in source.into_iter().filter(|(key, _)| !has_key(&own, key)) {
                if depth == 1 {
                    self.keys.push(TopKey { key: key.clone(), line: at.line, typed: None });
                }
                insert_new(&mut merged, key, value, at)?;
            }
        }
        merged.extend(own);
        Ok(merged)
    }

    /// A mapping's key, or `None` for the merge key `<<`.
    fn key(&mut self, event: Event, depth: usize) -> Result<Option<Value>, Error> {
        let at = event.at;
        let tagged_merge = event.tag.as_deref() == Some("tag:yaml.org,2002:merge");
        match &event.kind {
            Kind::Scalar { text, implicit } if text == "<<" && (*implicit || tagged_merge) => {
                return Ok(None);
            }
            Kind::Scalar { text, implicit: true } if text == "=" => return Ok(Some("=".into())),
            _ => {}
        }
        match self.node(event, depth)? {
            Value::List(_) | Value::Map(_) => {
                Err(at.error("found unacceptable key: a list or a mapping cannot be a key"))
            }
            key => Ok(Some(key)),
        }
    }
}

fn too_deep(at: Position) -> Error {
    at.error(format!("nested more than {MAX_DEPTH} levels deep"))
}

/// Clones a value that will lie inside `depth` collections, if the limits allow it.
fn copy(value: &Value, depth: usize, copied: &mut usize, at: Position) -> Result<Value, Error> {
    let (bytes, height) = measure(value);
    *copied = copied.saturating_add(bytes);
    if depth + height > MAX_DEPTH {
        return Err(too_deep(at));
    }
    if *copied > MAX_ALIAS_BYTES {
        return Err(at.error(format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20)));
    }
    Ok(value.clone())
}

/// About how many bytes a value takes, and how many levels of collections it has.
fn measure(value: &Value) -> (usize, usize) {
    const VALUE_BYTES: usize = 48;
    const MAP_BYTES: usize = 192;
    let add = |(bytes, height): (usize, usize), child: &Value| {
        let (child_bytes, child_height) = measure(child);
        (bytes + child_bytes, height.max(child_height + 1))
    };
    match value {
        Value::List(items) => items.iter().fold((VALUE_BYTES, 1), add),
        Value::Map(map) => map.keys().chain(map.values()).fold((MAP_BYTES, 1), add),
        scalar => (VALUE_BYTES + scalar.as_bytes().map_or(0, <[u8]>::len), 0),
    }
}

/// As in Python, `1`, `1.0` and `True` are one key.
fn has_key(map: &Map, key: &Value) -> bool {
    let equals = key.as_bool().map(f64::from).or(key.as_float()).map(|number| {
        [Value::Bool(number != 0.0), Value::Int(number as i64), Value::Float(number)]
    });
    map.contains_key(key)
        || equals.iter().flatten().any(|other| other.python_eq(key) && map.contains_key(other))
}

fn insert_new(map: &mut Map, key: Value, value: Value, at: Position) -> Result<(), Error> {
    if has_key(map, &key) {
        return Err(at.error(format!("found conflicting ID '{key}'")));
    }
    map.insert(key, value);
    Ok(())
}

fn merge_sources(value: Value, at: Position) -> Result<Vec<Map>, Error> {
    let sources = match value {
        Value::List(items) => items,
        single => vec![single],
    };
    let as_map = |source| match source {
        Value::Map(map) => Ok(map),
        _ => Err(at.error("expected a mapping or list of mappings for merging")),
    };
    sources.into_iter().rev().map(as_map).collect()
}

fn tagged_sequence(tag: Option<&str>, items: Vec<Value>, at: Position) -> Result<Value, Error> {
    let as_pair = |item| match item {
        Value::Map(map) if map.len() == 1 => {
            Ok(map.into_iter().flat_map(|(key, value)| [key, value]).collect::<Value>())
        }
        _ => Err(at.error("expected a list of mappings with one key each")),
    };
    match tag {
        None | Some("seq") => Ok(Value::List(items)),
        Some("omap" | "pairs") => items.into_iter().map(as_pair).collect(),
        Some(tag) => Err(at.error(format!("the tag '{tag}' is unknown, or not for a list"))),
    }
}

fn tagged_mapping(tag: Option<&str>, map: Map, at: Position) -> Result<Value, Error> {
    match tag {
        None | Some("map" | "omap") => Ok(Value::Map(map)),
        Some("set") => Ok(map.into_iter().map(|(key, _)| key).collect()),
        Some(tag) => Err(at.error(format!("the tag '{tag}' is unknown, or not for a mapping"))),
    }
}
