//! Why a template failed, and where.

use std::fmt::Write;

use pinch_sdk::ErrorKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with a formatted runtime error.
macro_rules! fail {
    ($($format:tt)*) => {
        return Err($crate::error::Error::runtime(format!($($format)*)))
    };
}
pub(crate) use fail;

/// Picks the words that Salt puts before the cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Syntax,
    Undefined,
    Runtime,
    Function,
    Cancelled,
}

#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: Kind,
    cause: String,
    /// The line in the template that the error is now passing through.
    line: Option<u32>,
    origin: Option<Place>,
    excerpt: String,
    /// The outermost line that led to the origin.
    entry: Option<Place>,
}

#[derive(Debug, Clone)]
struct Place {
    file: String,
    line: u32,
}

impl Error {
    pub fn new(kind: Kind, cause: impl Into<String>) -> Self {
        let (cause, excerpt) = (cause.into(), String::new());
        Self(Box::new(Details { kind, cause, line: None, origin: None, excerpt, entry: None }))
    }

    pub fn runtime(cause: impl Into<String>) -> Self {
        Self::new(Kind::Runtime, cause)
    }

    pub fn syntax(cause: impl Into<String>, line: u32) -> Self {
        Self::new(Kind::Syntax, cause).at(line)
    }

    pub fn from_function(error: pinch_sdk::Error) -> Self {
        let mut error = Self::from(error);
        if error.0.kind == Kind::Runtime {
            error.0.kind = Kind::Function;
        }
        error
    }

    /// The line where it arose, and its cause.
    pub fn origin(&self) -> (u32, &str) {
        (self.0.origin.as_ref().map_or(1, |place| place.line), &self.0.cause)
    }

    /// Notes the line, unless something further in already has.
    pub fn at(mut self, line: u32) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Notes the file that the line belongs to, as the error leaves it.
    pub fn within(mut self, file: &str, source: &str) -> Self {
        let place = self.0.line.take().map(|line| Place { file: file.to_owned(), line });
        match (&self.0.origin, place) {
            (None, Some(place)) => {
                self.0.excerpt = excerpt(source, place.line as usize);
                self.0.origin = Some(place);
            }
            (Some(_), place @ Some(_)) => self.0.entry = place,
            (_, None) => {}
        }
        self
    }
}

impl From<pinch_sdk::Error> for Error {
    fn from(error: pinch_sdk::Error) -> Self {
        let cancelled = error.kind == ErrorKind::Cancelled;
        Self::new(if cancelled { Kind::Cancelled } else { Kind::Runtime }, error.message)
    }
}

impl From<Error> for pinch_sdk::Error {
    fn from(Error(details): Error) -> Self {
        let lead = match details.kind {
            Kind::Syntax => "Jinja syntax error: ",
            Kind::Undefined => "Jinja variable ",
            Kind::Runtime => "Jinja error: ",
            Kind::Function => "Problem running salt function in Jinja template: ",
            Kind::Cancelled => return Self::cancelled(),
        };
        let mut message = format!("{lead}{}", clip(&details.cause, MAX_CAUSE));
        if let Some(Place { file, line }) = details.origin {
            let _ = write!(message, "; line {line} of {file}");
            if let Some(Place { file, line }) = details.entry {
                let _ = write!(message, ", reached from line {line} of {file}");
            }
            let _ = write!(message, "\n\n{}", details.excerpt);
        }
        Self::failed(message)
    }
}

/// Templates that render each other nest their errors, which must not grow without end.
const MAX_CAUSE: usize = 4096;
const MAX_SHOWN_LINE: usize = 240;
const LINES_AROUND: usize = 2;

fn clip(text: &str, limit: usize) -> String {
    let end = text.floor_char_boundary(limit);
    format!("{}{}", &text[..end], if end < text.len() { " [...]" } else { "" })
}

/// The lines around `line`, which counts from one, with Salt's marker on it.
pub fn excerpt(source: &str, line: usize) -> String {
    let total = source.lines().count();
    let line = line.clamp(1, total.max(1));
    let skipped = line.saturating_sub(LINES_AROUND + 1);
    let mut shown = String::from(if skipped > 0 { "---\n[...]\n" } else { "---\n" });
    for (number, text) in (1..=line + LINES_AROUND).zip(source.lines()).skip(skipped) {
        shown += &clip(text, MAX_SHOWN_LINE);
        shown += if number == line { "    <======================\n" } else { "\n" };
    }
    shown + if line + LINES_AROUND < total { "[...]\n---" } else { "---" }
}
