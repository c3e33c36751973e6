//! Edits of text, with no files involved.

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
