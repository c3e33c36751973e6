//! Checks on the text that goes into a line.

use pinch_sdk::prelude::*;

/// Refuses a value that would not stay on its line.
pub fn require_one_line(what: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r', '\0']) {
        return Err(Error::invalid(format!("{what} cannot contain a line break or a NUL")));
    }
    Ok(())
}

/// Refuses a value that would not be read back as one word.
pub fn require_word(what: &str, value: &str, reserved: &str) -> Result<()> {
    match value.chars().find(|c| c.is_whitespace() || c.is_control() || reserved.contains(*c)) {
        Some(bad) => {
            let bad = Value::from(bad.to_string());
            Err(Error::invalid(format!("{what} cannot contain {}", bad.repr())))
        }
        None if value.is_empty() => Err(Error::invalid(format!("{what} cannot be empty"))),
        None => Ok(()),
    }
}

/// Refuses what a file would read as several fields or a comment, or a program as an option.
pub fn require_operand(what: &str, text: &str) -> Result<()> {
    let breaks = |character: char| character.is_whitespace() || character.is_control();
    if text.is_empty() || text.starts_with(['-', '#', ';']) || text.contains(breaks) {
        return Err(not_valid(what, text));
    }
    Ok(())
}

/// As [`require_operand`], for a file that a shell reads: only letters, digits and `punctuation`.
pub fn require_plain(what: &str, text: &str, punctuation: &str) -> Result<()> {
    if text.contains(|c: char| !c.is_ascii_alphanumeric() && !punctuation.contains(c)) {
        return Err(not_valid(what, text));
    }
    require_operand(what, text)
}

fn not_valid(what: &str, text: &str) -> Error {
    Error::invalid(format!("{} is not a valid {what}", Value::from(text).repr()))
}
