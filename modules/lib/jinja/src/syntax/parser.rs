//! The cursor over tokens that expressions and statements are parsed with.

use std::rc::Rc;

use super::Syntax;
use super::lexer::Token;
use super::tree::{Block, Specials};
use crate::Host;
use crate::error::{Error, Result};
use crate::limits::MAX_SYNTAX_DEPTH;
use crate::value::heap::Text;

pub struct Parser<'a> {
    /// Ends with `Token::End`, which is never passed.
    tokens: Vec<(Token<'a>, u32)>,
    at: usize,
    depth: usize,
    host: &'a dyn Host,
    pub syntax: &'a Syntax,
    /// What the macro being parsed has mentioned so far.
    pub specials: Specials,
    pub in_loop: bool,
    pub blocks: Vec<Rc<Block>>,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: Vec<(Token<'a>, u32)>, syntax: &'a Syntax, host: &'a dyn Host) -> Self {
        let (specials, blocks) = Default::default();
        Self { tokens, at: 0, depth: 0, host, syntax, specials, in_loop: false, blocks }
    }

    pub fn peek(&self) -> &Token<'a> {
        &self.tokens[self.at].0
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.at].1
    }

    pub fn advance(&mut self) {
        self.at = (self.at + 1).min(self.tokens.len() - 1);
    }

    /// Whether the token this far ahead is the given word or symbol.
    pub fn sees(&self, ahead: usize, text: &str) -> bool {
        matches!(self.tokens.get(self.at + ahead),
            Some((Token::Name(found) | Token::Symbol(found), _)) if *found == text)
    }

    pub fn at(&self, text: &str) -> bool {
        self.sees(0, text)
    }

    pub fn at_tag_end(&self) -> bool {
        matches!(self.peek(), Token::TagEnd)
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn accept_both(&mut self, first: &str, second: &str) -> bool {
        self.sees(1, second) && self.accept(first) && self.accept(second)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(&format!("token '{text}'"))) }
    }

    pub fn expect_tag_end(&mut self) -> Result<()> {
        if !self.at_tag_end() {
            return Err(self.unexpected("token 'end of statement block'"));
        }
        self.advance();
        Ok(())
    }

    pub fn name(&mut self) -> Result<Text> {
        let Token::Name(name) = *self.peek() else { return Err(self.unexpected("a name")) };
        self.advance();
        Ok(name.into())
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::syntax(cause, self.line())
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let found = match self.peek() {
            Token::Name(text) | Token::Symbol(text) => text,
            Token::Data(_) => "template data / text",
            Token::PrintStart => "begin of print statement",
            Token::PrintEnd => "end of print statement",
            Token::TagStart => "begin of statement block",
            Token::TagEnd => "end of statement block",
            Token::Str(_) => "string",
            Token::Number(_) => "number",
            Token::End => "end of template",
        };
        self.error(format!("expected {wanted}, got '{found}'"))
    }

    pub fn too_deep(&self) -> Error {
        self.error(format!("tags or operators are nested more than {MAX_SYNTAX_DEPTH} deep"))
    }

    /// Every recursion of the parser passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_SYNTAX_DEPTH {
            return Err(self.too_deep());
        }
        self.host.check_stack().map_err(|error| self.error(error.message))?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items between commas, up to and including `closer`. A last comma is allowed.
    pub fn separated<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(closer) {
            items.push(item(self)?);
            if !self.at(closer) {
                self.expect(",")?;
            }
        }
        Ok(items)
    }
}
