//! Edits the system's line-based settings files, and checks the text that goes into them.
#![forbid(unsafe_code)]

mod file;

use std::path::Path;

pub use file::{Edit, LineFile};
use pinch_sdk::prelude::*;
pub use pinch_textfile::{Workroom, require_one_line};

/// Whether systemd is running, which it is not while an image is being built.
pub fn systemd_is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Refuses what a file would read as several fields or a comment, or a program as an option.
pub fn require_word(what: &str, text: &str) -> Result<()> {
    let breaks = |character: char| character.is_whitespace() || character.is_control();
    if text.is_empty() || text.starts_with(['-', '#', ';']) || text.contains(breaks) {
        return Err(not_valid(what, text));
    }
    Ok(())
}

/// As [`require_word`], for a file that a shell reads: only letters, digits and `punctuation`.
pub fn require_plain(what: &str, text: &str, punctuation: &str) -> Result<()> {
    if text.contains(|c: char| !c.is_ascii_alphanumeric() && !punctuation.contains(c)) {
        return Err(not_valid(what, text));
    }
    require_word(what, text)
}

fn not_valid(what: &str, text: &str) -> Error {
    Error::invalid(format!("{} is not a valid {what}", Value::from(text).repr()))
}
