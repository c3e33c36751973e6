//! Changes that are written, but are too slight to set off other states.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_textfile::decode;

use crate::content::{Content, is_binary, read_head};
use crate::diff::SIZE_LIMIT;

#[derive(ArgumentGroup, Clone, Default)]
pub struct Leeway {
    /// Lines that only move set off no `watch`, `onchanges` or `prereq`. They are still written.
    #[arg(default = false)]
    ignore_ordering: bool,
    /// Likewise for blank lines and white space around a line. It implies `ignore_ordering`.
    #[arg(default = false)]
    ignore_whitespace: bool,
    /// Likewise for the rest of a line from one of these texts. It implies `ignore_ordering`.
    ignore_comment_characters: Option<OneOrMany<String>>,
}

impl Leeway {
    pub fn is_given(&self) -> bool {
        self.ignore_ordering || self.ignore_whitespace || self.comment_marks().next().is_some()
    }

    /// Whether a file differs from `content` in nothing but what is to be ignored.
    pub fn covers(&self, path: &Path, content: &Content) -> Result<bool> {
        if !self.is_given() {
            return Ok(false);
        }
        let (old, new) = (read_head(path, SIZE_LIMIT + 1)?, content.head(SIZE_LIMIT + 1)?);
        let is_text = |bytes: &[u8]| bytes.len() <= SIZE_LIMIT && !is_binary(bytes);
        Ok(is_text(&old) && is_text(&new) && self.gist(&decode(&old)) == self.gist(&decode(&new)))
    }

    /// With any of the arguments, Salt's functions say first whether a difference counts.
    pub fn answer(&self, counts: bool, answer: Value) -> Value {
        if self.is_given() { list![counts, answer].into() } else { answer }
    }

    fn comment_marks(&self) -> impl Iterator<Item = &String> {
        let marks = self.ignore_comment_characters.iter().flat_map(|marks| marks.iter());
        marks.filter(|mark| !mark.is_empty())
    }

    fn gist<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let bare = |mut line: &'a str| {
            for mark in self.comment_marks() {
                line = line.split_once(mark.as_str()).map_or(line, |(before, _)| before);
            }
            if self.ignore_whitespace { line.trim() } else { line }
        };
        let mut lines: Vec<_> = text.split_inclusive('\n').map(bare).collect();
        lines.retain(|line| !line.is_empty());
        lines.sort();
        lines
    }
}
