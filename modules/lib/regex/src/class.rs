//! Whatever matches one character: literals, `\w` and its kin, and `[...]`.

use pinch_sdk::Result;

use crate::Flags;
use crate::scanner::Scanner;

/// How single characters are written for the engine at one place in a pattern.
#[derive(Clone, Copy)]
pub struct Alphabet {
    pub flags: Flags,
    /// The text is known to be ASCII, so Unicode's classes, which are costly to compile, can go.
    pub ascii_text: bool,
}

enum Member {
    Character(char),
    Category(&'static str),
}

impl Alphabet {
    pub fn literal(self, c: char) -> String {
        if self.flags.has(Flags::IGNORECASE) && (c.is_alphabetic() || !c.is_ascii()) {
            self.class(&self.range(c, c))
        } else {
            quoted(c)
        }
    }

    /// The class that `\d`, `\s`, `\w` or a capital of these stands for.
    pub fn category(self, letter: char) -> Option<&'static str> {
        let ascii_flag = self.flags.has(Flags::ASCII);
        let [members, others] = match (letter.to_ascii_lowercase(), ascii_flag || self.ascii_text) {
            ('d', true) => ["[0-9]", "[^0-9]"],
            ('d', false) => [r"\d", r"\D"],
            ('w', true) => ["[0-9A-Z_a-z]", "[^0-9A-Z_a-z]"],
            ('w', false) => [r"\w", r"\W"],
            ('s', _) if ascii_flag => [r"[\t-\r ]", r"[^\t-\r ]"],
            ('s', true) => [r"[\t-\r\x1c- ]", r"[^\t-\r\x1c- ]"],
            ('s', false) => [r"[\s\x1c-\x1f]", r"[^\s\x1c-\x1f]"],
            _ => return None,
        };
        Some(if letter.is_ascii_lowercase() { members } else { others })
    }

    /// Reads what follows a `[`. Python has no nested sets, set operators or `[:alpha:]`.
    pub fn read_class(self, scanner: &mut Scanner) -> Result<String> {
        let mut body = String::from(if scanner.take("^") { "^" } else { "" });
        loop {
            let first = self.read_member(scanner)?;
            let is_range = !scanner.rest.starts_with("-]") && scanner.take("-");
            let last = if is_range { Some(self.read_member(scanner)?) } else { None };
            match (first, last) {
                (Member::Category(class), None) => body += class,
                (Member::Character(c), None) => body += &self.range(c, c),
                (Member::Character(low), Some(Member::Character(high))) if low <= high => {
                    body += &self.range(low, high);
                }
                _ => return Err(scanner.error("bad character range")),
            }
            if scanner.take("]") {
                return Ok(self.class(&body));
            }
        }
    }

    fn read_member(self, scanner: &mut Scanner) -> Result<Member> {
        const UNTERMINATED: &str = "unterminated character set";
        if !scanner.take("\\") {
            return scanner.next_or(UNTERMINATED).map(Member::Character);
        }
        if let Some(c) = scanner.octal()? {
            return Ok(Member::Character(c));
        }
        let letter = scanner.next_or(UNTERMINATED)?;
        match self.category(letter) {
            Some(class) => Ok(Member::Category(class)),
            None => scanner.escaped(letter).map(Member::Character),
        }
    }

    fn range(self, low: char, high: char) -> String {
        let mut range = format!("{}-{}", quoted(low), quoted(high));
        // The engine folds case by Unicode's rules alone.
        if self.flags.has(Flags::IGNORECASE) && self.flags.has(Flags::ASCII) {
            for letter in (low..=high.min('z')).filter(char::is_ascii_alphabetic) {
                range.extend([letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]);
            }
        }
        range
    }

    fn class(self, body: &str) -> String {
        let folds = self.flags.has(Flags::IGNORECASE) && !self.flags.has(Flags::ASCII);
        if folds { format!("(?i:[{body}])") } else { format!("[{body}]") }
    }
}

fn quoted(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!("\\x{{{:x}}}", u32::from(c)) }
}
