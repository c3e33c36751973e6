//! Regular expressions for targeting, so that the idle agent carries no engine.
#![forbid(unsafe_code)]

use pinch_regex::{Flags, Regex};
use pinch_sdk::prelude::*;

pinch_sdk::module! { support "regex": [matches, search] }

/// Whether the pattern matches at the start of the text, as with Python's `re.match`.
#[function]
fn matches(pattern: String, text: String) -> Result<bool> {
    Ok(Regex::new(&pattern, Flags::NONE)?.match_start(&text)?.is_some())
}

/// Whether the pattern matches anywhere in the text, as with Python's `re.search`.
#[function]
fn search(pattern: String, text: String) -> Result<bool> {
    Ok(Regex::new(&pattern, Flags::NONE)?.search(&text)?.is_some())
}
