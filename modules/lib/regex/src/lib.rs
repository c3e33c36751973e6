//! Regular expressions as Python 3.11's `re` reads and runs them.
//!
//! ```
//! use pinch_regex::{Flags, Regex};
//!
//! let setting = Regex::new(r"^#?(?P<key>Port) \d+$", Flags::MULTILINE | Flags::IGNORECASE)?;
//! let (text, replaced) = setting.sub(r"\g<key> 2222", "#port 22\n", 0)?;
//! assert_eq!((text.as_str(), replaced), ("port 2222\n", 1));
//! # Ok::<(), pinch_sdk::Error>(())
//! ```
//!
//! A bad pattern or template is an error of the kind `Invalid`, and a limit that is reached is
//! `Failed`. Positions are in bytes. `\N{name}` and lone surrogates are refused, and `\w` is
//! Unicode's, which takes combining marks and leaves out `²` and `½`. Where a repeated group can
//! match nothing, as in `(a*)*`, Python ends on an empty round and this engine may not.
#![forbid(unsafe_code)]

mod class;
mod engine;
mod flags;
mod found;
mod scanner;
mod template;
#[cfg(test)]
mod tests;
mod translate;

use pinch_sdk::{Result, bail};

use engine::{Engines, Haystack, Mode};
pub use flags::Flags;
pub use found::{Match, Matches};
pub use template::Template;
use translate::Groups;

/// How many bytes a substitution may add to its text.
pub const MAX_GROWTH: usize = 64 << 20;

#[derive(Debug)]
pub struct Regex {
    engines: Engines,
    groups: Groups,
}

impl Regex {
    /// `re.compile`.
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        let (engines, groups) = Engines::new(pattern, flags)?;
        Ok(Self { engines, groups })
    }

    /// How many groups the pattern has, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.groups.count
    }

    /// Each named group with its number.
    pub fn group_names(&self) -> &[(String, usize)] {
        &self.groups.names
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.engines.run(Mode::Start, Haystack::new(text), 0)
    }

    /// `re.fullmatch`.
    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.engines.run(Mode::Whole, Haystack::new(text), 0)
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.engines.run(Mode::Search, Haystack::new(text), 0)
    }

    /// `re.finditer`.
    pub fn find_iter<'t>(&self, text: &'t str) -> Matches<'_, 't> {
        Matches::new(&self.engines, Haystack::new(text))
    }

    /// `re.split`: the pieces, with each separator's groups between them. A `limit` of 0 is none.
    pub fn split<'t>(&self, text: &'t str, limit: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.find_iter(text).take(zero_as_all(limit)) {
            let found = found?;
            pieces.push(Some(&text[done..found.range().start]));
            pieces.extend(found.groups());
            done = found.range().end;
        }
        pieces.push(Some(&text[done..]));
        Ok(pieces)
    }

    /// Reads a replacement such as `\1=\g<value>\n`.
    pub fn template(&self, replacement: &str) -> Result<Template> {
        Template::parse(replacement, &self.groups)
    }

    /// `re.subn`: the new text and how many matches were replaced. A `count` of 0 is all.
    pub fn sub(&self, replacement: &str, text: &str, count: usize) -> Result<(String, usize)> {
        let template = self.template(replacement)?;
        self.sub_with(text, count, |found| template.expand(found))
    }

    /// `re.subn` with a function for the replacement.
    pub fn sub_with(
        &self,
        text: &str,
        count: usize,
        mut replacement: impl FnMut(&Match) -> Result<String>,
    ) -> Result<(String, usize)> {
        let (mut output, mut done, mut replaced) = (String::new(), 0, 0);
        for found in self.find_iter(text).take(zero_as_all(count)) {
            let found = found?;
            output.push_str(&text[done..found.range().start]);
            done = found.range().end;
            let piece = replacement(&found)?;
            check_growth(done, output.len() + piece.len())?;
            output.push_str(&piece);
            replaced += 1;
        }
        output.push_str(&text[done..]);
        Ok((output, replaced))
    }
}

fn zero_as_all(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

fn check_growth(before: usize, after: usize) -> Result<()> {
    if after.saturating_sub(before) > MAX_GROWTH {
        bail!("the substitution adds more than {} MiB", MAX_GROWTH >> 20);
    }
    Ok(())
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
