//! Rewrites a Python pattern for the engine.
//!
//! Nothing is passed through unread, so the engine's own extensions cannot be reached. Flags are
//! applied to each item as it is written, and groups lose their names.

use pinch_sdk::Result;

use crate::Flags;
use crate::class::Alphabet;
use crate::scanner::{Numbered, Scanner};

const ASCII_BOUNDARY: &str =
    "(?:(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z]))";

#[derive(Debug, Default)]
pub struct Groups {
    pub count: usize,
    pub names: Vec<(String, usize)>,
}

impl Groups {
    pub fn named(&self, wanted: &str) -> Option<usize> {
        self.names.iter().find(|(name, _)| name == wanted).map(|(_, number)| *number)
    }

    /// The group that a name or a number stands for.
    pub fn resolve(&self, name: &str, scanner: &Scanner) -> Result<usize> {
        let number = name.parse().ok().or_else(|| self.named(name));
        number.ok_or_else(|| scanner.error(format!("unknown group name '{name}'")))
    }
}

pub fn translate(pattern: &str, flags: Flags, ascii_text: bool) -> Result<(String, Groups)> {
    let mut translator = Translator {
        scanner: Scanner::new("regular expression", pattern),
        flags,
        ascii_text,
        output: String::new(),
        last: Last::Nothing,
        open: Vec::new(),
        groups: Groups::default(),
    };
    while let Some(c) = translator.scanner.next() {
        translator.item(c)?;
    }
    if !translator.open.is_empty() {
        return Err(translator.scanner.error("missing ), unterminated subpattern"));
    }
    Ok((translator.output, translator.groups))
}

/// What a repeat would apply to.
#[derive(Clone, Copy)]
enum Last {
    Nothing,
    /// The output from this place on.
    Atom(usize),
    Repeat,
}

struct OpenGroup {
    start: usize,
    number: Option<usize>,
    outer_flags: Flags,
}

struct Translator<'a> {
    scanner: Scanner<'a>,
    flags: Flags,
    ascii_text: bool,
    output: String,
    last: Last,
    open: Vec<OpenGroup>,
    groups: Groups,
}

impl Translator<'_> {
    fn alphabet(&self) -> Alphabet {
        Alphabet { flags: self.flags, ascii_text: self.ascii_text }
    }

    fn atom(&mut self, text: &str) {
        self.last = Last::Atom(self.output.len());
        self.output += text;
    }

    fn unrepeatable(&mut self, text: &str) {
        self.last = Last::Nothing;
        self.output += text;
    }

    fn item(&mut self, c: char) -> Result<()> {
        let flags = self.flags;
        match c {
            ' ' | '\t'..='\r' if flags.has(Flags::VERBOSE) => {}
            '#' if flags.has(Flags::VERBOSE) => {
                self.scanner.rest = self.scanner.rest.split_once('\n').map_or("", |(_, rest)| rest);
            }
            '.' => self.atom(if flags.has(Flags::DOTALL) { "(?s:.)" } else { "." }),
            '^' if flags.has(Flags::MULTILINE) => self.unrepeatable("(?m:^)"),
            '$' if flags.has(Flags::MULTILINE) => self.unrepeatable("(?m:$)"),
            '^' => self.unrepeatable(r"\A"),
            '$' => self.unrepeatable(r"(?=\n?\z)"),
            '|' => self.unrepeatable("|"),
            '*' => self.repeat(0, None)?,
            '+' => self.repeat(1, None)?,
            '?' => self.repeat(0, Some(1))?,
            '{' => self.braces()?,
            '(' => self.open_group()?,
            ')' => self.close_group()?,
            '[' => {
                let class = self.alphabet().read_class(&mut self.scanner)?;
                self.atom(&class);
            }
            '\\' => self.escape()?,
            _ => self.literal(c),
        }
        Ok(())
    }

    fn literal(&mut self, c: char) {
        self.atom(&self.alphabet().literal(c));
    }

    fn escape(&mut self) -> Result<()> {
        match self.scanner.numbered()? {
            Some(Numbered::Group(number)) => self.backreference(number)?,
            Some(Numbered::Character(c)) => self.literal(c),
            None => {
                let ascii_words = self.flags.has(Flags::ASCII) && !self.ascii_text;
                match self.scanner.next_or("bad escape (end of pattern)")? {
                    'A' => self.unrepeatable(r"\A"),
                    'Z' => self.unrepeatable(r"\z"),
                    'b' if ascii_words => self.unrepeatable(ASCII_BOUNDARY),
                    'B' if ascii_words => self.unrepeatable(&format!("(?!{ASCII_BOUNDARY})")),
                    'b' => self.unrepeatable(r"\b"),
                    'B' => self.unrepeatable(r"\B"),
                    letter if let Some(class) = self.alphabet().category(letter) => {
                        self.atom(class);
                    }
                    letter => {
                        let c = self.scanner.escaped(letter)?;
                        self.literal(c);
                    }
                }
            }
        }
        Ok(())
    }

    fn backreference(&mut self, number: usize) -> Result<()> {
        if number > self.groups.count {
            return Err(self.scanner.error(format!("invalid group reference {number}")));
        }
        if self.open.iter().any(|group| group.number == Some(number)) {
            return Err(self.scanner.error("cannot refer to an open group"));
        }
        let fold = if self.flags.has(Flags::IGNORECASE) { "i" } else { "" };
        self.atom(&format!("(?{fold}:\\{number})"));
        Ok(())
    }

    /// A brace that starts no `{2}`, `{2,}`, `{,3}` or `{2,3}` is a plain character.
    fn braces(&mut self) -> Result<()> {
        let mut ahead = self.scanner.clone();
        let least = ahead.digits(10, usize::MAX);
        let most = if ahead.take(",") { ahead.digits(10, usize::MAX) } else { least };
        if self.scanner.rest.starts_with('}') || !ahead.take("}") {
            self.literal('{');
            return Ok(());
        }
        self.scanner = ahead;
        let number = |digits: &str| {
            let number = (!digits.is_empty()).then(|| digits.parse::<u32>()).transpose();
            number.map_err(|_| self.scanner.error("the repetition number is too large"))
        };
        self.repeat(number(least)?.unwrap_or(0), number(most)?)
    }

    fn repeat(&mut self, least: u32, most: Option<u32>) -> Result<()> {
        let start = match self.last {
            Last::Atom(start) => start,
            Last::Nothing => return Err(self.scanner.error("nothing to repeat")),
            Last::Repeat => return Err(self.scanner.error("multiple repeat")),
        };
        self.make_repeatable(start);
        self.output += &match most {
            None => format!("{{{least},}}"),
            Some(most) if most >= least => format!("{{{least},{most}}}"),
            Some(_) => return Err(self.scanner.error("min repeat greater than max repeat")),
        };
        if self.scanner.take("?") {
            self.output.push('?');
        } else if self.scanner.take("+") {
            self.output.insert_str(start, "(?>");
            self.output.push(')');
        }
        self.last = Last::Repeat;
        Ok(())
    }

    /// The engine refuses to repeat a group that is empty or only an assertion, so pad it.
    fn make_repeatable(&mut self, start: usize) {
        const PADDING: &str = "a{0})";
        let atom = &self.output[start..];
        if atom.starts_with("(?:") {
            self.output.pop();
            self.output += PADDING;
        } else if ["(?=", "(?!", "(?<"].iter().any(|opening| atom.starts_with(opening)) {
            self.output.insert_str(start, "(?:");
            self.output += PADDING;
        }
    }

    fn open_group(&mut self) -> Result<()> {
        const KINDS: [&str; 6] = [":", "=", "!", "<=", "<!", ">"];
        if !self.scanner.take("?") {
            self.enter_capture();
        } else if let Some(kind) = KINDS.into_iter().find(|kind| self.scanner.take(kind)) {
            self.enter(&format!("(?{kind}"), None);
        } else if self.scanner.take("P<") {
            self.named_capture()?;
        } else if self.scanner.take("P=") {
            let name = self.scanner.name_until(')')?;
            let unknown = || self.scanner.error(format!("unknown group name '{name}'"));
            self.backreference(self.groups.named(name).ok_or_else(unknown)?)?;
        } else if self.scanner.take("(") {
            let name = self.scanner.name_until(')')?;
            match self.groups.resolve(name, &self.scanner)? {
                0 => return Err(self.scanner.error("bad group number")),
                number => self.enter(&format!("(?({number})"), None),
            }
        } else if self.scanner.take("#") {
            while !self.scanner.take(")") {
                self.scanner.take("\\");
                self.scanner.next_or("missing ), unterminated comment")?;
            }
        } else {
            self.inline_flags()?;
        }
        Ok(())
    }

    fn enter(&mut self, opening: &str, number: Option<usize>) {
        self.open.push(OpenGroup { start: self.output.len(), number, outer_flags: self.flags });
        self.unrepeatable(opening);
    }

    fn enter_capture(&mut self) {
        self.groups.count += 1;
        self.enter("(", Some(self.groups.count));
    }

    fn named_capture(&mut self) -> Result<()> {
        let name = self.scanner.name_until('>')?;
        let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_word || name.starts_with(char::is_numeric) {
            return Err(self.scanner.error("bad character in group name"));
        }
        if self.groups.named(name).is_some() {
            return Err(self.scanner.error(format!("redefinition of group name '{name}'")));
        }
        self.enter_capture();
        self.groups.names.push((name.into(), self.groups.count));
        Ok(())
    }

    fn close_group(&mut self) -> Result<()> {
        let group = self.open.pop().ok_or_else(|| self.scanner.error("unbalanced parenthesis"))?;
        self.output.push(')');
        (self.flags, self.last) = (group.outer_flags, Last::Atom(group.start));
        Ok(())
    }

    /// `(?im)` at the very start, or `(?i-m:...)` anywhere.
    fn inline_flags(&mut self) -> Result<()> {
        let on = self.flag_letters();
        if on != Flags::NONE && self.scanner.take(")") {
            if !self.output.is_empty() {
                return Err(self.scanner.error("global flags not at the start of the expression"));
            }
            self.flags = self.flags | on;
            return Ok(());
        }
        let off = self.scanner.take("-").then(|| self.flag_letters());
        let bad_off =
            |off: Flags| off == Flags::NONE || off.has(on | Flags::ASCII | Flags::UNICODE);
        if off.is_some_and(bad_off) || !self.scanner.take(":") {
            return Err(self.scanner.error("unknown extension or flag"));
        }
        self.enter("(?:", None);
        let off = off.unwrap_or_default().with_if(Flags::ASCII, on.has(Flags::UNICODE));
        self.flags = (self.flags | on).without(off);
        Ok(())
    }

    fn flag_letters(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        while let Some(flag) = self.scanner.rest.chars().next().and_then(Flags::from_letter) {
            self.scanner.next();
            flags = flags | flag;
        }
        flags
    }
}
