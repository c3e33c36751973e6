//! Reads a pattern or a replacement, with the escapes that the two share.

use std::fmt::Display;

use pinch_sdk::{Error, Result};

#[derive(Clone)]
pub struct Scanner<'a> {
    what: &'static str,
    whole: &'a str,
    pub rest: &'a str,
}

/// What a backslash and digits stand for.
pub enum Numbered {
    Character(char),
    Group(usize),
}

impl<'a> Scanner<'a> {
    pub fn new(what: &'static str, text: &'a str) -> Self {
        Self { what, whole: text, rest: text }
    }

    /// Gives a position and not the text, which may hold a secret.
    pub fn error(&self, complaint: impl Display) -> Error {
        let read = self.whole[..self.whole.len() - self.rest.len()].chars().count();
        Error::invalid(format!("bad {}: {complaint} near position {read}", self.what))
    }

    pub fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        Some(c)
    }

    pub fn next_or(&mut self, complaint: &str) -> Result<char> {
        self.next().ok_or_else(|| self.error(complaint))
    }

    pub fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Up to `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits
    }

    /// The name before `end`, which is read too.
    pub fn name_until(&mut self, end: char) -> Result<&'a str> {
        let found = self.rest.split_once(end);
        let (name, rest) = found.ok_or_else(|| self.error(format!("missing {end}")))?;
        self.rest = rest;
        if name.is_empty() { Err(self.error("missing group name")) } else { Ok(name) }
    }

    /// After a backslash: `\0`, `\07` and `\101` are octal, and `\1` and `\12` are groups.
    pub fn numbered(&mut self) -> Result<Option<Numbered>> {
        if self.rest.starts_with('0') || self.clone().digits(8, 3).len() == 3 {
            return Ok(self.octal()?.map(Numbered::Character));
        }
        Ok(self.digits(10, 2).parse().ok().map(Numbered::Group))
    }

    pub fn octal(&mut self) -> Result<Option<char>> {
        match self.digits(8, 3) {
            "" => Ok(None),
            digits => match u8::from_str_radix(digits, 8) {
                Ok(code) => Ok(Some(code.into())),
                Err(_) => Err(self.error("octal escape above \\377")),
            },
        }
    }

    /// The character that a backslash and `letter` stand for in a pattern.
    pub fn escaped(&mut self, letter: char) -> Result<char> {
        let length = match letter {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            'N' => return Err(self.error("\\N{name} is not supported")),
            _ if letter.is_ascii_alphanumeric() => {
                return control(letter).ok_or_else(|| self.error(format!("bad escape \\{letter}")));
            }
            _ => return Ok(letter),
        };
        let digits = Some(self.digits(16, length)).filter(|digits| digits.len() == length);
        let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        code.and_then(char::from_u32).ok_or_else(|| self.error(format!("bad escape \\{letter}")))
    }
}

/// `\n` and its kin.
pub fn control(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|place| char::from(7 + place as u8))
}
