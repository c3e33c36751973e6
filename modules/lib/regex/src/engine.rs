//! Compiles a pattern, once for each way in which it gets used, and runs it within limits.

use std::sync::OnceLock;

use fancy_regex::{CompileError, ParseError, RegexBuilder, RegexInput};
use pinch_sdk::{Error, Result};

use crate::translate::{Groups, translate};
use crate::{Flags, Match};

const MAX_PATTERN_BYTES: usize = 256 << 10;
const MAX_AUTOMATON_BYTES: usize = 10 << 20;
const MAX_BACKTRACKS: usize = 5_000_000;
/// Each place where a search fails to start counts as a backtrack, so long texts get more.
const MAX_BACKTRACKS_IN_LONG_TEXT: usize = 200_000_000;
const LONG_TEXT_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Search,
    Start,
    /// As `Start`, but passes over any way of matching that takes no text.
    StartNotEmpty,
    Whole,
}

#[derive(Clone, Copy)]
pub struct Haystack<'t> {
    pub text: &'t str,
    is_ascii: bool,
}

impl<'t> Haystack<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, is_ascii: text.is_ascii() }
    }

    fn is_long(self) -> bool {
        self.text.len() > LONG_TEXT_BYTES
    }
}

/// `None` stands for a pattern that can never match.
type Slot = OnceLock<Result<Option<Box<fancy_regex::Regex>>>>;

#[derive(Debug)]
pub struct Engines {
    pattern: String,
    flags: Flags,
    /// By mode, by whether the text is ASCII, and by whether it is long.
    compiled: Box<[[[Slot; 2]; 2]; 3]>,
}

impl Engines {
    pub fn new(pattern: &str, flags: Flags) -> Result<(Self, Groups)> {
        if pattern.len() > MAX_PATTERN_BYTES {
            let limit = MAX_PATTERN_BYTES >> 10;
            return Err(Error::failed(format!("the regular expression is over {limit} KiB long")));
        }
        let (_, groups) = translate(pattern, flags, true)?;
        let engines = Self { pattern: pattern.into(), flags, compiled: Box::default() };
        // Some faults, such as a look-behind of no fixed width, show only on compiling.
        engines.engine(Mode::Search, Haystack::new(""))?;
        Ok((engines, groups))
    }

    pub fn run<'t>(
        &self,
        mode: Mode,
        haystack: Haystack<'t>,
        from: usize,
    ) -> Result<Option<Match<'t>>> {
        let Some(engine) = self.engine(mode, haystack)? else { return Ok(None) };
        let input = RegexInput::new(haystack.text).from_pos(from).anchored(mode != Mode::Search);
        let captures = engine.captures_input(input).map_err(|_| {
            Error::failed("the regular expression backtracks too much on this text")
        })?;
        Ok(captures.map(|captures| {
            let spans = captures.iter().map(|group| group.map(|group| group.range()));
            Match::new(haystack.text, spans.collect())
        }))
    }

    fn engine(&self, mode: Mode, haystack: Haystack) -> Result<Option<&fancy_regex::Regex>> {
        let by_text = match mode {
            Mode::Search | Mode::Start => &self.compiled[0],
            Mode::StartNotEmpty => &self.compiled[1],
            Mode::Whole => &self.compiled[2],
        };
        let slot = &by_text[usize::from(haystack.is_ascii)][usize::from(haystack.is_long())];
        let compiled = slot.get_or_init(|| self.compile(mode, haystack));
        compiled.as_ref().map(Option::as_deref).map_err(Error::clone)
    }

    fn compile(&self, mode: Mode, haystack: Haystack) -> Result<Option<Box<fancy_regex::Regex>>> {
        let (mut source, _) = translate(&self.pattern, self.flags, haystack.is_ascii)?;
        if mode == Mode::Whole {
            source = format!(r"(?:{source})\z");
        }
        let limit = if haystack.is_long() { MAX_BACKTRACKS_IN_LONG_TEXT } else { MAX_BACKTRACKS };
        let built = RegexBuilder::new(&source)
            .backtrack_limit(limit)
            .delegate_size_limit(MAX_AUTOMATON_BYTES)
            .find_not_empty(mode == Mode::StartNotEmpty)
            .build();
        let complaint = match built {
            Ok(engine) => return Ok(Some(Box::new(engine))),
            Err(fancy_regex::Error::CompileError(error)) => match *error {
                CompileError::PatternCanNeverMatch => return Ok(None),
                CompileError::InnerError(error) if error.size_limit().is_some() => {
                    let limit = MAX_AUTOMATON_BYTES >> 20;
                    let complaint = format!("the regular expression compiles to over {limit} MiB");
                    return Err(Error::failed(complaint));
                }
                CompileError::LookBehindNotConst
                | CompileError::VariableLookBehindRequiresFeature => {
                    "look-behind requires fixed-width pattern".into()
                }
                other => other.to_string(),
            },
            Err(fancy_regex::Error::ParseError(_, ParseError::RecursionExceeded)) => {
                return Err(Error::failed("the regular expression nests over 60 groups deep"));
            }
            // The engine's position is in the rewritten pattern, which the user never saw.
            Err(fancy_regex::Error::ParseError(_, error)) => error.to_string(),
            Err(other) => other.to_string(),
        };
        Err(Error::invalid(format!("bad regular expression: {complaint}")))
    }
}
