//! From the text of a template to its syntax tree.

mod expression;
mod lexer;
mod literal;
mod parser;
mod settings;
mod statement;
pub mod tree;

use std::cell::RefCell;
use std::rc::Rc;

pub use settings::Syntax;
use tree::{Block, Body};

use crate::Host;
use crate::error::{Error, Result};
use crate::limits::{self, Charge};

/// How much source text a job keeps parsed. A tree is several times the size of its source.
const MAX_CACHED_BYTES: usize = 256 << 10;
/// A generous guess at what a token becomes in the tree.
const BYTES_PER_TOKEN: usize = 64;

thread_local! {
    /// A job has a thread to itself, so this goes when the job ends. The newest is last.
    static PARSED: RefCell<Vec<Rc<Template>>> = const { RefCell::new(Vec::new()) };
}

pub struct Template {
    pub name: String,
    source: String,
    syntax: Syntax,
    pub body: Body,
    pub blocks: Vec<Rc<Block>>,
    _charge: Charge,
}

impl Template {
    /// Parses `source`, unless this job lately did. If it has a `#jinja2:` line, `header` is
    /// that line's number and the text without it.
    pub fn parse(
        name: &str,
        source: &str,
        header: Option<(u32, String)>,
        syntax: &Syntax,
        host: &dyn Host,
    ) -> Result<Rc<Self>> {
        limits::check_text(source.len())?;
        let source = with_plain_newlines(source);
        let is_same =
            |old: &&Rc<Self>| old.name == name && old.source == source && old.syntax == *syntax;
        if let Some(old) = PARSED.with_borrow(|parsed| parsed.iter().find(is_same).cloned()) {
            return Ok(old);
        }
        let (header_line, text) = match &header {
            Some((line, rest)) => (*line, &with_plain_newlines(rest)),
            None => (u32::MAX, &source),
        };
        let parse = || {
            let tokens = lexer::tokenize(text, syntax, header_line)?;
            let charge = Charge::of(2 * text.len() + tokens.len() * BYTES_PER_TOKEN);
            limits::reserve(0)?;
            let mut parser = parser::Parser::new(tokens, syntax, host);
            Ok((parser.template()?, parser.blocks, charge))
        };
        let (body, blocks, _charge) =
            parse().map_err(|error: Error| error.within(name, &source))?;
        let (name, syntax) = (name.to_owned(), syntax.clone());
        let template = Rc::new(Self { name, source, syntax, body, blocks, _charge });
        remember(&template);
        Ok(template)
    }

    /// Names this template as the place of an error that is leaving it.
    pub fn blame(&self, error: Error) -> Error {
        error.within(&self.name, &self.source)
    }
}

fn with_plain_newlines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

fn remember(template: &Rc<Template>) {
    PARSED.with_borrow_mut(|parsed| {
        parsed.push(Rc::clone(template));
        // Each counts as at least 1 KiB, which keeps the search short.
        let weight = |template: &Rc<Template>| template.source.len().max(1024);
        let mut total: usize = parsed.iter().map(weight).sum();
        while total > MAX_CACHED_BYTES {
            total -= weight(&parsed.remove(0));
        }
    });
}

#[cfg(test)]
pub fn forget_parsed() {
    PARSED.take();
}
