//! One match, and the walk from each to the next.

use std::ops::Range;

use pinch_sdk::Result;

use crate::engine::{Engines, Haystack, Mode};

#[derive(Debug, Clone)]
pub struct Match<'t> {
    text: &'t str,
    spans: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    pub(crate) fn new(text: &'t str, spans: Vec<Option<Range<usize>>>) -> Self {
        Self { text, spans }
    }

    pub fn range(&self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    /// Where a group matched, if it took part. Group 0 is the whole match.
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        self.spans.get(group)?.clone()
    }

    pub fn group(&self, group: usize) -> Option<&'t str> {
        self.text.get(self.span(group)?)
    }

    /// Python's `groups()`: every group from 1 on.
    pub fn groups(&self) -> impl Iterator<Item = Option<&'t str>> {
        (1..self.spans.len()).map(|group| self.group(group))
    }
}

/// Matches that do not overlap. An empty one may touch the match before it, but not repeat it.
pub struct Matches<'r, 't> {
    engines: &'r Engines,
    haystack: Haystack<'t>,
    /// `None` once the text is used up or a search has failed.
    from: Option<usize>,
    after_empty: bool,
}

impl<'r, 't> Matches<'r, 't> {
    pub(crate) fn new(engines: &'r Engines, haystack: Haystack<'t>) -> Self {
        Self { engines, haystack, from: Some(0), after_empty: false }
    }

    fn find_from(&self, mut from: usize) -> Result<Option<Match<'t>>> {
        if self.after_empty {
            let Some(next) = self.haystack.text[from..].chars().next() else { return Ok(None) };
            if let Some(found) = self.engines.run(Mode::StartNotEmpty, self.haystack, from)? {
                return Ok(Some(found));
            }
            from += next.len_utf8();
        }
        self.engines.run(Mode::Search, self.haystack, from)
    }
}

impl<'t> Iterator for Matches<'_, 't> {
    type Item = Result<Match<'t>>;

    fn next(&mut self) -> Option<Self::Item> {
        let from = self.from.take()?;
        let found = self.find_from(from).transpose()?;
        if let Ok(found) = &found {
            (self.from, self.after_empty) = (Some(found.range().end), found.range().is_empty());
        }
        Some(found)
    }
}
