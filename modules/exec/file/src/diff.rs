//! The diffs that states report.

pub use pinch_diff::{SIZE_LIMIT, unified, unified_and_spaced};

use crate::content::is_binary;

pub const HIDDEN: &str = "<show_changes=False>";
pub const OBFUSCATED: &str = "<Obfuscated Template>";

/// As [`unified`], or a few words if either side is not text.
pub fn of_files(old: &[u8], new: &[u8]) -> String {
    match (is_binary(old), is_binary(new)) {
        (true, true) => "Replace binary file".into(),
        (true, false) => "Replace binary file with text file".into(),
        (false, true) => "Replace text file with binary file".into(),
        (false, false) => unified(old, new),
    }
}
