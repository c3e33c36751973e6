//! Lines of words, as the kernel and the network's programs print them.

use std::path::Path;

use pinch_sdk::fs::read_if_exists;
use pinch_sdk::prelude::*;

pub type ParseRow = fn(&[&str]) -> Option<Map>;

/// The lines that `parse` makes sense of.
pub fn rows(text: &str, parse: ParseRow) -> Vec<Map> {
    text.lines().filter_map(|line| parse(&line.split_whitespace().collect::<Vec<_>>())).collect()
}

/// A kernel without IPv6 has no tables for it.
pub fn table(path: &str, parse: ParseRow) -> Result<Vec<Map>> {
    Ok(rows(&read_if_exists(Path::new(path))?.unwrap_or_default(), parse))
}

pub fn printed(sys: &Inspect, command: Command, parse: ParseRow) -> Result<Vec<Map>> {
    Ok(rows(&sys.probe(command)?.checked()?.stdout.text(), parse))
}

pub fn number(hex: &str) -> Option<u32> {
    u32::from_str_radix(hex, 16).ok()
}

pub fn word_after<'a>(words: &[&'a str], label: &str) -> Option<&'a str> {
    words.iter().skip_while(|word| **word != label).nth(1).copied()
}
