//! Edits files of lines without losing a byte of the others.
#![forbid(unsafe_code)]

mod text;
mod workroom;

use std::path::Path;

use pinch_sdk::fs::if_found;
use pinch_sdk::prelude::*;
pub use text::{decode, encode, join_lines, split_lines};
pub use workroom::Workroom;

/// A change to the lines of a file.
pub type Edit<'a> = &'a mut dyn FnMut(&mut Vec<String>) -> Result<()>;

/// The lines of a file, without their line feeds. A missing file has none.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let bytes = if_found(std::fs::read(path));
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(split_lines(&bytes.unwrap_or_default()))
}

/// Reads, changes and replaces a file while other edits wait. Returns whether anything changed.
pub fn edit(sys: &Modify, path: &Path, change: Edit) -> Result<bool> {
    let _turn = Workroom::wait_for_turn(sys, "lines");
    let before = read_lines(path)?;
    let mut lines = before.clone();
    change(&mut lines)?;
    if lines == before {
        return Ok(false);
    }
    sys.replace_file(path, join_lines(&lines)).map(|()| true)
}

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

/// The first word of some text, and what follows the white space after it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
