//! A safe face for libyaml's parser, the one that Salt itself uses.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;

use crate::Error;

#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { line: self.line, column: self.column, message: message.into() }
    }

    fn of(mark: unsafe_libyaml::yaml_mark_t) -> Self {
        Self { line: mark.line as usize + 1, column: mark.column as usize + 1 }
    }

    fn after(text: &str) -> Self {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        Self { line: text.matches('\n').count() + 1, column: last_line.chars().count() + 1 }
    }
}

pub enum Kind {
    /// `implicit` says that the type is to be guessed from the text.
    Scalar {
        text: String,
        implicit: bool,
    },
    Alias(String),
    SequenceStart,
    MappingStart,
    /// The start of the stream or of a document.
    Start,
    /// The end of a collection, a document or the stream.
    End,
}

pub struct Event {
    pub kind: Kind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub at: Position,
}

pub struct Parser<'input> {
    // A raw pointer from a box, since the parser points at itself.
    raw: *mut unsafe_libyaml::yaml_parser_t,
    input: &'input str,
}

impl<'input> Parser<'input> {
    pub fn new(input: &'input str) -> Self {
        let raw = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is valid for writes and never moves, and `input` outlives the parser.
        // Initialising cannot fail: this port of libyaml aborts if it gets no memory.
        unsafe {
            let _ = unsafe_libyaml::yaml_parser_initialize(raw);
            unsafe_libyaml::yaml_parser_set_encoding(raw, unsafe_libyaml::YAML_UTF8_ENCODING);
            unsafe_libyaml::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as u64);
        }
        Self { raw, input }
    }

    pub fn next_event(&mut self) -> Result<Event, Error> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is freed once,
        // after its content has been copied.
        unsafe {
            if unsafe_libyaml::yaml_parser_parse(self.raw, raw.as_mut_ptr()).fail {
                return Err(self.error());
            }
            let event = copy_event(raw.assume_init_ref());
            unsafe_libyaml::yaml_event_delete(raw.as_mut_ptr());
            Ok(event)
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem.cast()), copy_text(parser.context.cast()))
        };
        let problem = problem.unwrap_or_else(|| "not valid YAML".into());
        if parser.error == unsafe_libyaml::YAML_READER_ERROR {
            let read = self.input.get(..parser.problem_offset as usize).unwrap_or_default();
            return Position::after(read).error(problem);
        }
        let (at, start) = (Position::of(parser.problem_mark), Position::of(parser.context_mark));
        at.error(match context {
            Some(context) if start.line == at.line => format!("{problem} {context}"),
            Some(context) => format!("{problem} {context} that starts on line {}", start.line),
            None => problem,
        })
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made and initialised the parser, and nothing uses it after this.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>()));
        }
    }
}

/// # Safety
/// `event` comes from the parser and has not been freed.
unsafe fn copy_event(event: &unsafe_libyaml::yaml_event_t) -> Event {
    let none = std::ptr::null_mut();
    // SAFETY: the type says which member of the union is set. Anchors and tags are null or C
    // strings, and a scalar's value is never null and holds `length` bytes.
    unsafe {
        let data = &event.data;
        let (kind, anchor, tag) = match event.type_ {
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                (Kind::Scalar { text, implicit: scalar.plain_implicit }, scalar.anchor, scalar.tag)
            }
            unsafe_libyaml::YAML_ALIAS_EVENT => {
                (Kind::Alias(copy_text(data.alias.anchor).unwrap_or_default()), none, none)
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
                (Kind::SequenceStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            unsafe_libyaml::YAML_MAPPING_START_EVENT => {
                (Kind::MappingStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            unsafe_libyaml::YAML_STREAM_START_EVENT | unsafe_libyaml::YAML_DOCUMENT_START_EVENT => {
                (Kind::Start, none, none)
            }
            _ => (Kind::End, none, none),
        };
        let at = Position::of(event.start_mark);
        Event { kind, anchor: copy_text(anchor), tag: copy_text(tag), at }
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise, and the check for null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}
