//! Python's replacement strings: `\1`, `\g<name>`, `\n` and so on.

use pinch_sdk::Result;

use crate::scanner::{Numbered, Scanner, control};
use crate::translate::Groups;
use crate::{Match, check_growth};

#[derive(Debug, Clone, Default)]
pub struct Template {
    /// Each group, with the text that comes before it.
    pieces: Vec<(String, usize)>,
    tail: String,
}

impl Template {
    pub(crate) fn parse(replacement: &str, groups: &Groups) -> Result<Self> {
        let mut scanner = Scanner::new("replacement", replacement);
        let mut template = Self::default();
        while let Some(c) = scanner.next() {
            let item = match c {
                '\\' => escape(&mut scanner, groups)?,
                _ => Numbered::Character(c),
            };
            match item {
                Numbered::Character(c) => template.tail.push(c),
                Numbered::Group(number) if number <= groups.count => {
                    template.pieces.push((std::mem::take(&mut template.tail), number));
                }
                Numbered::Group(number) => {
                    return Err(scanner.error(format!("invalid group reference {number}")));
                }
            }
        }
        Ok(template)
    }

    /// Python's `Match.expand`. A group that took no part is empty.
    pub fn expand(&self, found: &Match) -> Result<String> {
        let mut output = String::new();
        for (before, group) in &self.pieces {
            let group = found.group(*group).unwrap_or_default();
            check_growth(found.range().len(), output.len() + group.len())?;
            output.extend([before, group]);
        }
        Ok(output + &self.tail)
    }
}

fn escape(scanner: &mut Scanner, groups: &Groups) -> Result<Numbered> {
    if let Some(numbered) = scanner.numbered()? {
        return Ok(numbered);
    }
    if scanner.take("g<") {
        let name = scanner.name_until('>')?;
        return groups.resolve(name, scanner).map(Numbered::Group);
    }
    // Before punctuation, the backslash stays.
    if scanner.rest.starts_with(|c: char| c != '\\' && !c.is_ascii_alphabetic()) {
        return Ok(Numbered::Character('\\'));
    }
    let letter = scanner.next_or("bad escape (end of replacement)")?;
    let c = if letter == '\\' { Some(letter) } else { control(letter) };
    c.map(Numbered::Character).ok_or_else(|| scanner.error(format!("bad escape \\{letter}")))
}
