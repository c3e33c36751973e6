//! Operations on strings that methods and filters share.

use crate::error::Result;
use crate::limits::{self, Buffer};

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

pub fn repeat(text: &str, times: usize) -> Result<String> {
    limits::check_text(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    /// As in a format string: an odd space goes on the right.
    Middle,
    /// As `str.center`: an odd space goes on the left if the width is odd.
    Center,
}

pub fn pad(text: &str, width: usize, fill: char, align: Align) -> Result<String> {
    let missing = width.saturating_sub(text.chars().count());
    let padding = repeat(fill.encode_utf8(&mut [0; 4]), missing)?;
    let left = match align {
        Align::Left => 0,
        Align::Right => missing,
        Align::Middle => missing / 2,
        Align::Center => missing / 2 + (missing & width & 1),
    };
    let (left, right) = padding.split_at(left * fill.len_utf8());
    Ok([left, text, right].concat())
}

/// `str.splitlines`.
pub fn lines(mut rest: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    let is_break =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (end, next) = match rest.match_indices(is_break).next() {
            Some((end, _)) if rest[end..].starts_with("\r\n") => (end, end + 2),
            Some((end, ending)) => (end, end + ending.len()),
            None if rest.is_empty() => return None,
            None => (rest.len(), rest.len()),
        };
        let line = &rest[..if keep_ends { next } else { end }];
        rest = &rest[next..];
        Some(line)
    })
}

/// `str.strip`, at the start, the end or both.
pub fn strip<'a>(mut text: &'a str, chars: Option<&str>, [start, end]: [bool; 2]) -> &'a str {
    let unwanted = |c| chars.map_or(is_space(c), |chars| chars.contains(c));
    if start {
        text = text.trim_start_matches(unwanted);
    }
    if end { text.trim_end_matches(unwanted) } else { text }
}

pub fn replace(text: &str, old: &str, new: &str, limit: usize) -> Result<Buffer> {
    let (mut out, mut copied) = (Buffer::default(), 0);
    for (at, _) in text.match_indices(old).take(limit) {
        out.push(&text[copied..at])?;
        out.push(new)?;
        copied = at + old.len();
    }
    out.push(&text[copied..])?;
    Ok(out)
}

pub fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    let first = chars.next().map(char::to_uppercase).into_iter().flatten();
    first.chain(chars.as_str().to_lowercase().chars()).collect()
}

/// `str.isupper`, or with `upper` false `str.islower`.
pub fn has_only_case(text: &str, upper: bool) -> bool {
    let found = (text.contains(char::is_uppercase), text.contains(char::is_lowercase));
    found == (upper, !upper)
}

/// `os.path.normpath`.
pub fn normalize_path(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", None) if !root.is_empty() => {}
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() {
        ".".into()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
