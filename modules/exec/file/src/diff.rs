//! The diffs that states report.

pub use pinch_diff::{SIZE_LIMIT, unified, unified_and_spaced};
use pinch_sdk::prelude::*;

use crate::content::{Content, is_binary, read_head};
use crate::path::Name;

pub const HIDDEN: &str = "<show_changes=False>";
pub const OBFUSCATED: &str = "<Obfuscated Template>";

/// What a result says of replacing the file `old`, if there is one.
pub fn shown(
    sys: &Inspect,
    old: Option<&Name>,
    new: &Content,
    show_changes: bool,
) -> Result<String> {
    if sys.option("obfuscate_templates")? {
        return Ok(OBFUSCATED.into());
    }
    if !show_changes {
        return Ok(HIDDEN.into());
    }
    let old = old.map(|old| read_head(old, SIZE_LIMIT + 1)).transpose()?;
    Ok(of_files(&old.unwrap_or_default(), &new.head(SIZE_LIMIT + 1)?))
}

/// As [`unified`], or a few words if either side is not text.
pub fn of_files(old: &[u8], new: &[u8]) -> String {
    match (is_binary(old), is_binary(new)) {
        (true, true) => "Replace binary file".into(),
        (true, false) => "Replace binary file with text file".into(),
        (false, true) => "Replace text file with binary file".into(),
        (false, false) => unified(old, new),
    }
}
