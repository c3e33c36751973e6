//! Reads, edits and replaces text files without losing a byte or an attribute.
#![forbid(unsafe_code)]

mod charset;
mod check;
mod line_file;
mod text;
mod workroom;
mod write;
mod xattr;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use charset::Charset;
pub use check::{require_one_line, require_operand, require_plain, require_word};
pub use line_file::{Edit, LineFile};
use pinch_sdk::fs::if_found;
use pinch_sdk::prelude::*;
pub use text::{decode, encode, is_binary, join_lines, split_lines};
pub use workroom::Workroom;
pub use write::{overwrite, save, save_or_create, sync, take_over};
pub use xattr::copy_attributes;

/// A change to the lines of a file.
pub type Change<'a> = &'a mut dyn FnMut(&mut Vec<String>) -> Result<()>;

/// At most `limit` bytes from the start of a file.
pub fn read_head(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit as u64) as usize);
    file.take(limit as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// The lines of a file, without their line feeds. A missing file has none.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let bytes = if_found(std::fs::read(path));
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(split_lines(&bytes.unwrap_or_default()))
}

/// Reads, changes and replaces a file while other edits wait. Returns whether anything changed.
pub fn edit(sys: &Modify, path: &Path, change: Change) -> Result<bool> {
    let _turn = Workroom::wait_for_turn(sys, "lines");
    let before = read_lines(path)?;
    let mut lines = before.clone();
    change(&mut lines)?;
    if lines == before {
        return Ok(false);
    }
    save(sys, path, &join_lines(&lines)).map(|()| true)
}

/// The first word of some text, and what follows the white space after it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
