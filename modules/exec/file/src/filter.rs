//! `include_pat` and `exclude_pat`: globs, or after `E@` regular expressions.

use pinch_regex::{Flags, Regex};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;

enum Pattern {
    Glob(String),
    Regex(Box<Regex>),
}

#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any pattern fits a path, which is relative to the managed folder.
    pub fn cover(&self, path: &str) -> Result<bool> {
        for pattern in &self.0 {
            let fits = match pattern {
                Pattern::Glob(pattern) => glob::matches(pattern, path),
                Pattern::Regex(regex) => regex.search(path)?.is_some(),
            };
            if fits {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl FromValue for Patterns {
    fn from_value(value: Value) -> Result<Self> {
        if !value.is_truthy() {
            return Ok(Self::default());
        }
        let patterns = value.parse::<OneOrMany<String>>()?.0.into_iter().map(|text| {
            Ok(match text.strip_prefix("E@") {
                Some(pattern) => Pattern::Regex(Regex::new(pattern, Flags::NONE)?.into()),
                None => Pattern::Glob(text),
            })
        });
        patterns.collect::<Result<_>>().map(Self)
    }
}
