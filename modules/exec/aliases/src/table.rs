//! The entries of an aliases file. An indented line continues the entry before it.

use std::ops::Range;

pub struct Alias {
    pub name: String,
    pub target: String,
    /// That of its first line, with the white space before it.
    comment: String,
    lines: Range<usize>,
}

pub fn parse(lines: &[String]) -> Vec<Alias> {
    let mut aliases: Vec<Alias> = Vec::new();
    for (place, line) in lines.iter().enumerate() {
        if is_remark(line) {
            continue;
        }
        let (text, comment) = split_comment(line);
        if text.starts_with([' ', '\t'])
            && let Some(alias) = aliases.last_mut()
        {
            alias.target = format!("{} {}", alias.target, text.trim()).trim().into();
            alias.lines.end = place + 1;
        } else {
            let (name, target) = text.split_once(':').unwrap_or((text, ""));
            let (name, target) = (name.trim().into(), target.trim().into());
            aliases.push(Alias { name, target, comment: comment.into(), lines: place..place + 1 });
        }
    }
    aliases
}

fn is_remark(line: &str) -> bool {
    matches!(line.trim_start().chars().next(), None | Some('#'))
}

/// A comment starts at a `#` that follows white space and is not in quotes.
pub fn split_comment(line: &str) -> (&str, &str) {
    let mut is_quoted = false;
    for (place, character) in line.char_indices() {
        is_quoted ^= character == '"';
        if character == '#' && !is_quoted && line[..place].ends_with([' ', '\t']) {
            return line.split_at(line[..place].trim_end().len());
        }
    }
    (line, "")
}

/// Leaves the alias one entry, in the place of its first, or with no target none.
pub fn set(lines: &mut Vec<String>, name: &str, target: Option<&str>) {
    let mut first = None;
    for alias in parse(lines).into_iter().rev().filter(|alias| alias.name == name) {
        for place in alias.lines.clone().rev() {
            if !is_remark(&lines[place]) {
                lines.remove(place);
            }
        }
        first = Some((alias.lines.start, alias.comment));
    }
    if let Some(target) = target {
        let (place, comment) = first.unwrap_or((lines.len(), String::new()));
        lines.insert(place, format!("{name}: {target}{comment}"));
    }
}
