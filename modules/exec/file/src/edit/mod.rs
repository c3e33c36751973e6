//! Edits of text, with no files involved.

pub mod block;
pub mod comment;
pub mod keyvalue;
pub mod line;
pub mod passage;
pub mod replace;

use pinch_regex::{Flags, Regex};
use pinch_sdk::Result;

/// The lines of a user's text without their ends, split where Python's `splitlines` splits.
pub fn bare_lines(text: &str) -> impl Iterator<Item = &str> {
    const BREAKS: [char; 10] =
        ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    lines(text).flat_map(|line| without_end(line).split(BREAKS))
}

/// The lines of a file with their ends, which are `\n`, `\r\n` or `\r`.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.find(['\n', '\r']) {
            Some(end) if text[end..].starts_with("\r\n") => end + 2,
            Some(end) => end + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}

pub fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// The line break that `line` ends with, if any.
fn end_of(line: &str) -> &str {
    ["\r\n", "\n", "\r"].into_iter().find(|end| line.ends_with(end)).unwrap_or_default()
}

/// Ends the last line, if there is one and it is open, so that more can follow.
pub fn close_last_line(text: &mut String, end: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(end);
    }
}

/// A pattern that Salt runs on a file's bytes, where `\w` and `\s` know ASCII alone.
pub fn byte_pattern(pattern: &str, flags: Flags) -> Result<Regex> {
    Regex::new(pattern, flags.with_if(Flags::ASCII, !flags.has(Flags::UNICODE)))
}

#[cfg(test)]
fn bound<Edit: pinch_sdk::ArgumentGroup>(arguments: pinch_sdk::Map) -> Edit {
    Edit::bind(&mut pinch_sdk::Binder::new("edit", arguments.into())).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_is_kept() {
        assert_eq!(lines("a\r\n\nb\rc").collect::<Vec<_>>(), ["a\r\n", "\n", "b\r", "c"]);
        assert_eq!(bare_lines("a\r\n\nb\x0cc\n").collect::<Vec<_>>(), ["a", "", "b", "c"]);
    }
}
