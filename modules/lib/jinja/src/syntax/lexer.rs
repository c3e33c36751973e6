//! Splits a template into tokens, and applies the whitespace rules on the way.

use super::{Syntax, literal};
use crate::error::{Error, Result};
use crate::limits::MAX_TOKENS;
use crate::python::is_space;
use crate::value::Value;

#[derive(Clone)]
pub enum Token<'a> {
    Data(&'a str),
    PrintStart,
    PrintEnd,
    TagStart,
    TagEnd,
    Name(&'a str),
    Symbol(&'static str),
    Str(String),
    Number(Value),
    End,
}

/// Longer ones first.
const SYMBOLS: [&str; 26] = [
    "//", "**", "==", "!=", ">=", "<=", "+", "-", "/", "*", "%", "~", "[", "]", "(", ")", "{", "}",
    ">", "<", "=", ".", ":", "|", ",", ";",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Opener {
    Tag,
    Comment,
    LineComment,
    LineTag,
    Print,
}

/// `source` has `\n` for every line ending. Each token comes with its line in the file, which
/// also had a line numbered `header_line`.
pub fn tokenize<'a>(
    source: &'a str,
    syntax: &'a Syntax,
    header_line: u32,
) -> Result<Vec<(Token<'a>, u32)>> {
    let source =
        source.strip_suffix('\n').filter(|_| !syntax.keep_trailing_newline).unwrap_or(source);
    let mut openers = vec![
        (syntax.block[0].as_str(), Opener::Tag),
        (syntax.variable[0].as_str(), Opener::Print),
        (syntax.comment[0].as_str(), Opener::Comment),
    ];
    openers.extend(syntax.line_statement.as_deref().map(|prefix| (prefix, Opener::LineTag)));
    openers.extend(syntax.line_comment.as_deref().map(|prefix| (prefix, Opener::LineComment)));
    openers.sort_by_key(|(text, opener)| std::cmp::Reverse((text.len(), *opener)));
    let mut lexer =
        Lexer { source, syntax, openers, at: 0, line: 1, header_line, tokens: Vec::new() };
    lexer.run()?;
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    source: &'a str,
    syntax: &'a Syntax,
    /// In the order that they are tried.
    openers: Vec<(&'a str, Opener)>,
    at: usize,
    line: u32,
    header_line: u32,
    tokens: Vec<(Token<'a>, u32)>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn skip(&mut self, length: usize) {
        self.line += self.rest()[..length].bytes().filter(|byte| *byte == b'\n').count() as u32;
        self.at += length;
    }

    /// Skips until only `rest` is left.
    fn skip_to(&mut self, rest: &str) {
        self.skip(self.rest().len() - rest.len());
    }

    fn file_line(&self) -> u32 {
        self.line + u32::from(self.line >= self.header_line)
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::syntax(cause, self.file_line())
    }

    fn emit(&mut self, token: Token<'a>, length: usize) -> Result<()> {
        if self.tokens.len() >= MAX_TOKENS {
            return Err(self.error(format!("the template has more than {MAX_TOKENS} tokens")));
        }
        if !matches!(token, Token::Data("")) {
            self.tokens.push((token, self.file_line()));
        }
        self.skip(length);
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        while let Some((start, opener, inside)) = self.find_opener() {
            self.data(start, inside, opener != Opener::Print)?;
            let inside = inside.strip_prefix(['-', '+']).unwrap_or(inside);
            if opener == Opener::Tag
                && let Some(content) = self.after_raw(inside)
            {
                self.skip_to(content);
                self.raw()?;
                continue;
            }
            self.skip_to(inside);
            match opener {
                Opener::Comment => self.comment()?,
                Opener::LineComment => self.skip(inside.find('\n').unwrap_or(inside.len())),
                Opener::Print => self.tag(opener, Token::PrintStart, Token::PrintEnd)?,
                Opener::Tag | Opener::LineTag => {
                    self.tag(opener, Token::TagStart, Token::TagEnd)?
                }
            }
        }
        self.emit(Token::Data(self.rest()), self.rest().len())?;
        self.tokens.push((Token::End, self.file_line()));
        Ok(())
    }

    /// Where the next tag of any kind starts, and the text after its delimiter.
    fn find_opener(&self) -> Option<(usize, Opener, &'a str)> {
        let bytes = self.source.as_bytes();
        let by_line = self.openers.len() > 3;
        let [a, b, c] = [0, 1, 2].map(|index| self.openers[index].0.as_bytes()[0]);
        let mut starts = (self.at..bytes.len())
            .filter(|at| by_line || bytes[*at] == a || bytes[*at] == b || bytes[*at] == c);
        starts.find_map(|start| {
            let (before, rest) = self.source.split_at_checked(start)?;
            let starts_line = before.is_empty() || before.ends_with('\n');
            self.openers.iter().find_map(|(delimiter, opener)| {
                let rest = match opener {
                    Opener::LineTag if starts_line => rest.trim_start_matches([' ', '\t', '\x0b']),
                    Opener::LineComment if starts_line || !before.ends_with(is_space) => {
                        rest.trim_start_matches(|c| c != '\n' && is_space(c))
                    }
                    Opener::LineTag | Opener::LineComment => return None,
                    _ => rest,
                };
                Some((start, *opener, rest.strip_prefix(delimiter)?))
            })
        })
    }

    /// Emits the text before a tag, less what the tag's sign or `lstrip_blocks` removes.
    fn data(&mut self, end: usize, inside: &str, is_block: bool) -> Result<()> {
        let mut text = &self.source[self.at..end];
        if inside.starts_with('-') {
            text = text.trim_end_matches(is_space);
        } else if is_block && self.syntax.lstrip_blocks && !inside.starts_with('+') {
            let line_start = text.rfind('\n').map_or(0, |newline| newline + 1);
            let before = &self.source[..self.at + line_start];
            if (before.is_empty() || before.ends_with('\n'))
                && text[line_start..].chars().all(is_space)
            {
                text = &text[..line_start];
            }
        }
        self.emit(Token::Data(text), end - self.at)
    }

    /// The text after a closing delimiter that starts `text`, less what it trims.
    fn after_closer(&self, text: &'a str, closer: &str, is_block: bool) -> Option<&'a str> {
        let signed = |sign| text.strip_prefix(sign)?.strip_prefix(closer);
        let plain = || {
            let rest = text.strip_prefix(closer)?;
            let trims = is_block && self.syntax.trim_blocks;
            Some(rest.strip_prefix('\n').filter(|_| trims).unwrap_or(rest))
        };
        (signed('+').filter(|_| is_block))
            .or_else(|| Some(signed('-')?.trim_start_matches(is_space)))
            .or_else(plain)
    }

    fn after_raw(&self, inside: &'a str) -> Option<&'a str> {
        let rest = inside.trim_start_matches(is_space).strip_prefix("raw")?;
        self.after_closer(rest.trim_start_matches(is_space), &self.syntax.block[1], false)
    }

    fn raw(&mut self) -> Result<()> {
        let [opener, closer] = &self.syntax.block;
        let found = (self.at..self.source.len()).find_map(|start| {
            let inside = self.source.get(start..)?.strip_prefix(opener.as_str())?;
            let word =
                inside.strip_prefix(['-', '+']).unwrap_or(inside).trim_start_matches(is_space);
            let rest = word.strip_prefix("endraw")?.trim_start_matches(is_space);
            Some((start, inside, self.after_closer(rest, closer, true)?))
        });
        let (start, inside, rest) =
            found.ok_or_else(|| self.error("Missing end of raw directive"))?;
        self.data(start, inside, true)?;
        self.skip_to(rest);
        Ok(())
    }

    fn comment(&mut self) -> Result<()> {
        let (text, closer) = (self.rest(), self.syntax.comment[1].as_str());
        let rest = text.find(closer).and_then(|end| {
            let signed = usize::from(text[..end].ends_with(['-', '+']));
            self.after_closer(&text[end - signed..], closer, true)
        });
        self.skip_to(rest.ok_or_else(|| self.error("Missing end of comment tag"))?);
        Ok(())
    }

    fn after_tag(&self, opener: Opener) -> Option<&'a str> {
        let text = self.rest();
        match opener {
            Opener::Print => self.after_closer(text, &self.syntax.variable[1], false),
            Opener::Tag => self.after_closer(text, &self.syntax.block[1], true),
            _ => match text.trim_start_matches(is_space).len() {
                0 => Some(""),
                left => text[..text.len() - left].rfind('\n').map(|newline| &text[newline + 1..]),
            },
        }
    }

    fn tag(&mut self, opener: Opener, start: Token<'a>, end: Token<'a>) -> Result<()> {
        self.emit(start, 0)?;
        let mut awaited = Vec::new();
        loop {
            let text = self.rest();
            if let Some(rest) = self.after_tag(opener).filter(|_| awaited.is_empty()) {
                return self.emit(end, text.len() - rest.len());
            }
            match text.chars().next() {
                // The parser says what was expected.
                None => return Ok(()),
                Some(c) if is_space(c) => self.skip_to(text.trim_start_matches(is_space)),
                Some(first) => {
                    let (token, length) = self.token(first)?;
                    self.balance(&token, &mut awaited)?;
                    self.emit(token, length)?;
                }
            }
        }
    }

    fn token(&self, first: char) -> Result<(Token<'a>, usize)> {
        let text = self.rest();
        let unexpected = || self.error(format!("unexpected char {first:?}"));
        if first.is_ascii_digit() {
            // `a.0.1` is two subscripts.
            let float = literal::float(text).filter(|_| !self.source[..self.at].ends_with('.'));
            let number = float.or_else(|| literal::integer(text));
            let (number, length) = number.ok_or_else(|| self.error("the number is too long"))?;
            Ok((Token::Number(number), length))
        } else if first == '"' || first == '\'' {
            let length = literal::string(text).ok_or_else(unexpected)?;
            let content =
                literal::unescape(&text[1..length - 1].replace('\n', &self.syntax.newline));
            Ok((Token::Str(content.map_err(|cause| self.error(cause))?), length))
        } else if let length @ 1.. = literal::name(text) {
            Ok((Token::Name(&text[..length]), length))
        } else {
            let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
            symbol.map(|symbol| (Token::Symbol(symbol), symbol.len())).ok_or_else(unexpected)
        }
    }

    /// Tracks brackets, inside which `}}` does not end the tag.
    fn balance(&self, token: &Token, awaited: &mut Vec<&str>) -> Result<()> {
        match *token {
            Token::Symbol("(") => awaited.push(")"),
            Token::Symbol("[") => awaited.push("]"),
            Token::Symbol("{") => awaited.push("}"),
            Token::Symbol(got @ (")" | "]" | "}")) => match awaited.pop() {
                Some(wanted) if wanted == got => {}
                Some(wanted) => {
                    return Err(self.error(format!("unexpected '{got}', expected '{wanted}'")));
                }
                None => return Err(self.error(format!("unexpected '{got}'"))),
            },
            _ => {}
        }
        Ok(())
    }
}
