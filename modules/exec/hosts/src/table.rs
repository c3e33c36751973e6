//! The lines of a hosts file. An edit rewrites only lines of its own address.

use std::net::{IpAddr, Ipv6Addr};

use pinch_sdk::prelude::*;
use pinch_textfile::{require_one_line, require_word};

pub struct Entry<'a> {
    pub address: &'a str,
    pub names: Vec<&'a str>,
    pub comment: &'a str,
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut fields = fields.split_whitespace();
        Some(Self { address: fields.next()?, names: fields.collect(), comment: comment.trim() })
    }

    fn of(address: &str, line: &'a str) -> Option<Self> {
        Self::parse(line).filter(|entry| entry.address == address)
    }

    fn render(&self) -> String {
        let line = format!("{}\t\t{}", self.address, self.names.join(" "));
        if self.comment.is_empty() { line } else { format!("{line}\t\t# {}", self.comment) }
    }
}

pub fn entries(lines: &[String]) -> impl Iterator<Item = Entry<'_>> {
    lines.iter().filter_map(|line| Entry::parse(line))
}

/// The names on all the lines of an address.
pub fn names<'a>(lines: &'a [String], address: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for entry in entries(lines).filter(|entry| entry.address == address) {
        names.extend(entry.names);
    }
    names
}

/// Here and below, `wanted` may be several names with spaces between them.
pub fn has_all(lines: &[String], address: &str, wanted: &str) -> bool {
    let names = names(lines, address);
    !wanted.trim().is_empty() && wanted.split_whitespace().all(|name| names.contains(&name))
}

pub fn has_any(lines: &[String], address: &str, wanted: &str) -> bool {
    let names = names(lines, address);
    wanted.split_whitespace().any(|name| names.contains(&name))
}

/// The last line of an address that has a comment, or else its last line.
pub fn commented<'a>(lines: &'a [String], address: &str) -> Option<(usize, Entry<'a>)> {
    let own = lines.iter().enumerate();
    let own = own.filter_map(|(place, line)| Some((place, Entry::of(address, line)?)));
    own.max_by_key(|(_, entry)| !entry.comment.is_empty())
}

pub fn is_address(text: &str) -> bool {
    match text.split_once('%') {
        Some((address, zone)) => {
            address.parse::<Ipv6Addr>().is_ok() && require_word("", zone, "#").is_ok()
        }
        None => text.parse::<IpAddr>().is_ok(),
    }
}

/// Refuses what would not be read back as this address and these names.
pub fn validate(address: &str, names: &str) -> Result<()> {
    if !is_address(address) {
        return Err(Error::invalid(format!("Invalid IP Address for {names} ({address})")));
    }
    require_one_line("A host name", names)?;
    if names.trim().is_empty() {
        return Err(Error::invalid("A host name cannot be empty"));
    }
    names.split_whitespace().try_for_each(|name| require_word("A host name", name, "#"))
}

pub fn add(lines: &mut Vec<String>, address: &str, wanted: &str) -> Result<()> {
    validate(address, wanted)?;
    for name in wanted.split_whitespace() {
        if has_all(lines, address, name) {
            continue;
        }
        let last = lines.iter_mut().rfind(|line| Entry::of(address, line).is_some());
        if let Some(line) = last
            && let Some(mut entry) = Entry::parse(line)
        {
            entry.names.push(name);
            *line = entry.render();
        } else {
            lines.push(Entry { address, names: vec![name], comment: "" }.render());
        }
    }
    Ok(())
}

/// A line goes with its last name.
pub fn remove(lines: &mut Vec<String>, address: &str, unwanted: &str) {
    lines.retain_mut(|line| {
        let Some(mut entry) = Entry::of(address, line) else { return true };
        let count = entry.names.len();
        entry.names.retain(|name| !unwanted.split_whitespace().any(|other| other == *name));
        match entry.names.len() {
            left if left == count => {}
            0 => return false,
            _ => *line = entry.render(),
        }
        true
    });
}

/// Leaves the address one line, in the place of its first, or none if there are no names.
pub fn set(lines: &mut Vec<String>, address: &str, names: &str, comment: &str) -> Result<()> {
    let first = lines.iter().position(|line| Entry::of(address, line).is_some());
    lines.retain(|line| Entry::of(address, line).is_none());
    if !names.trim().is_empty() {
        validate(address, names)?;
        require_one_line("A comment", comment)?;
        let entry = Entry { address, names: vec![names.trim()], comment };
        lines.insert(first.unwrap_or(lines.len()), entry.render());
    }
    Ok(())
}

/// Returns whether the address has a line.
pub fn set_comment(lines: &mut [String], address: &str, comment: &str) -> Result<bool> {
    require_one_line("A comment", comment)?;
    let Some((place, entry)) = commented(lines, address) else { return Ok(false) };
    if entry.comment != comment {
        lines[place] = Entry { comment, ..entry }.render();
    }
    Ok(true)
}
