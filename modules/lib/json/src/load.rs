//! Reads text as `json.loads` does.

use std::fmt::{self, Display};

use pinch_sdk::{Map, Value};

/// The deepest nesting. It leaves room to wrap the result in a message.
pub const MAX_DEPTH: usize = 100;
const _: () = assert!(MAX_DEPTH + 16 <= pinch_sdk::msgpack::MAX_DEPTH);

/// Why a text could not be loaded, and where. Lines and columns count from one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

/// A repeated key keeps its last value, an integer beyond 64 bits becomes text, half a surrogate
/// pair becomes U+FFFD, and a byte order mark is skipped.
pub fn load(text: &str) -> Result<Value, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let mut parser = Parser { text, rest: text };
    let value = parser.value(0)?;
    parser.skip_space();
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.error("extra data")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Parser<'_> {
    fn error(&self, message: &str) -> Error {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let column = read.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Error { line: read.matches('\n').count() + 1, column, message: message.into() }
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    /// Takes `token` if it comes next, after any white space.
    fn take(&mut self, token: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str, what: &str) -> Result<(), Error> {
        if self.take(token) { Ok(()) } else { Err(self.error(&format!("expected {what}"))) }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        self.skip_space();
        if depth >= MAX_DEPTH && self.rest.starts_with(['[', '{']) {
            return Err(self.error(&format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(match () {
            () if self.take("\"") => self.string()?.into(),
            () if self.take("[") => Value::List(self.list(depth + 1)?),
            () if self.take("{") => self.map(depth + 1)?.into(),
            () if self.take("null") => Value::Null,
            () if self.take("true") => true.into(),
            () if self.take("false") => false.into(),
            () if self.take("NaN") => f64::NAN.into(),
            () if self.take("Infinity") => f64::INFINITY.into(),
            () if self.take("-Infinity") => f64::NEG_INFINITY.into(),
            () => self.number().ok_or_else(|| self.error("expected a value"))?,
        })
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        while !self.take("]") {
            if !items.is_empty() {
                self.expect(",", "',' or ']'")?;
            }
            items.push(self.value(depth)?);
        }
        Ok(items)
    }

    fn map(&mut self, depth: usize) -> Result<Map, Error> {
        let mut map = Map::new();
        while !self.take("}") {
            if !map.is_empty() {
                self.expect(",", "',' or '}'")?;
            }
            self.expect("\"", "a key in double quotes")?;
            let key = self.string()?;
            self.expect(":", "':'")?;
            map.insert(key, self.value(depth)?);
        }
        Ok(map)
    }

    fn number(&mut self) -> Option<Value> {
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let after_whole = unsigned.strip_prefix('0').or_else(|| after_digits(unsigned))?;
        let rest = after_whole.strip_prefix('.').and_then(after_digits).unwrap_or(after_whole);
        let power = rest.strip_prefix(['e', 'E']);
        let power = power.map(|power| power.strip_prefix(['-', '+']).unwrap_or(power));
        let rest = power.and_then(after_digits).unwrap_or(rest);
        let number = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        if rest.len() < after_whole.len() {
            return number.parse().ok().map(Value::Float);
        }
        Some(number.parse().map_or_else(|_| number.into(), Value::Int))
    }

    /// The rest of a string whose opening quote has been taken.
    fn string(&mut self) -> Result<String, Error> {
        let mut text = String::new();
        loop {
            let special = self.rest.find(|c| matches!(c, '"' | '\\' | ..' '));
            let (plain, rest) = self.rest.split_at(special.unwrap_or(self.rest.len()));
            text.push_str(plain);
            self.rest = rest;
            match rest.as_bytes() {
                [] => return Err(self.error("unterminated string")),
                [b'"', ..] => break,
                [b'\\', ..] => {
                    text.push(self.escape().ok_or_else(|| self.error("invalid escape"))?)
                }
                _ => return Err(self.error("invalid control character")),
            }
        }
        self.rest = &self.rest[1..];
        Ok(text)
    }

    fn escape(&mut self) -> Option<char> {
        if let Some((first, after_first)) = code_unit(self.rest) {
            let (second, after_second) = code_unit(after_first).unwrap_or((0, after_first));
            let decoded = char::decode_utf16([first, second]).next()?;
            let c = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
            self.rest = if c.len_utf16() == 2 { after_second } else { after_first };
            return Some(c);
        }
        let index = "\"\\/bfnrt".find(self.rest.get(1..2)?)?;
        self.rest = &self.rest[2..];
        Some(b"\"\\/\x08\x0c\n\r\t"[index].into())
    }
}

/// What follows one or more digits.
fn after_digits(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(|c: char| c.is_ascii_digit()))
        .filter(|rest| rest.len() < text.len())
}

/// The value of a leading `\uXXXX`, and what follows it.
fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.strip_prefix("\\u")?.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?, rest))
}
