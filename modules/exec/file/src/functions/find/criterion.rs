//! What `file.find` asks of a file.

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pinch_regex::{Flags, Regex};
use pinch_sdk::clock;
use pinch_sdk::prelude::*;
use rustix::fs::FileType;

use crate::access::Account;

pub enum Criterion {
    Name(Box<Regex>),
    Content(Box<Regex>),
    Types(String),
    Owners(Vec<u32>),
    Groups(Vec<u32>),
    Size(RangeInclusive<u64>),
    Modified(RangeInclusive<i64>),
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|word| !word.is_empty())
}

pub fn type_letter(found: &Metadata) -> char {
    match FileType::from_raw_mode(found.mode()) {
        FileType::RegularFile => 'f',
        FileType::Directory => 'd',
        FileType::Symlink => 'l',
        FileType::Fifo => 'p',
        FileType::Socket => 's',
        FileType::CharacterDevice => 'c',
        FileType::BlockDevice => 'b',
        FileType::Unknown => '?',
    }
}

impl Criterion {
    pub fn new(key: &str, text: &str) -> Result<Self> {
        let invalid = |what: &str| Error::invalid(format!("invalid {what}"));
        let regex = |pattern: &str| {
            let flags = Flags::NONE.with_if(Flags::IGNORECASE, key.starts_with('i'));
            let compiled = Regex::new(pattern, flags).map(Box::new);
            compiled.map_err(|_| invalid(&format!("regular expression: \"{text}\"")))
        };
        Ok(match key {
            "name" | "iname" => {
                let pattern = text.replace('.', "\\.").replace('?', ".?").replace('*', ".*");
                Self::Name(regex(&(pattern + "$"))?)
            }
            "regex" | "iregex" => Self::Name(regex(text)?),
            "grep" => Self::Content(regex(text)?),
            "type" => match text.chars().find(|letter| !"bcdflps, ".contains(*letter)) {
                Some(letter) => return Err(invalid(&format!("file type \"{letter}\""))),
                None => Self::Types(text.into()),
            },
            "owner" => Self::Owners(ids(text, "user", Account::user)?),
            "group" => Self::Groups(ids(text, "group", Account::group)?),
            "size" => Self::Size(sizes(text).ok_or_else(|| invalid(&format!("size: \"{text}\"")))?),
            "mtime" => {
                let age = age(text).ok_or_else(|| invalid(&format!("time interval: '{text}'")))?;
                let moment = clock::now().as_secs() as i64 - age;
                let is_newer = text.trim().starts_with('-');
                Self::Modified(if is_newer { moment..=i64::MAX } else { i64::MIN..=moment })
            }
            _ => return Err(invalid(&format!("option \"{key}\""))),
        })
    }

    pub fn is_met(&self, sys: &Inspect, path: &Path, found: &Metadata) -> Result<bool> {
        Ok(match self {
            Self::Name(regex) => {
                let path = path.to_string_lossy();
                regex.match_start(crate::path::basename(&path))?.is_some()
            }
            Self::Content(regex) => found.is_file() && holds(sys, path, regex)?,
            Self::Types(letters) => letters.contains(type_letter(found)),
            Self::Owners(ids) => ids.contains(&found.uid()),
            Self::Groups(ids) => ids.contains(&found.gid()),
            Self::Size(sizes) => sizes.contains(&found.size()),
            Self::Modified(times) => times.contains(&found.mtime()),
        })
    }
}

type Lookup = fn(Option<Value>) -> Result<Option<Account>>;

fn ids(names: &str, kind: &str, look_up: Lookup) -> Result<Vec<u32>> {
    let id = |name: &str| {
        let given = name.parse::<u32>().map_or(name.into(), Value::from);
        let id = look_up(Some(given))?.and_then(|account| account.id);
        id.ok_or_else(|| Error::invalid(format!("no such {kind} \"{name}\"")))
    };
    words(names).map(id).collect()
}

fn amount(text: &str) -> Option<f64> {
    let text = text.trim();
    text.starts_with(|c: char| c.is_ascii_digit() || c == '.').then(|| text.parse().ok())?
}

fn sizes(text: &str) -> Option<RangeInclusive<u64>> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, unit) = match "bkmgt".find(digits.chars().last()?) {
        Some(power) => (&digits[..digits.len() - 1], 1u64 << (10 * power)),
        None => (digits, 1),
    };
    let size = (amount(digits)? * unit as f64) as u64;
    Some(match text.chars().next()? {
        '-' => 0..=size,
        '+' => size..=u64::MAX,
        _ => size..=size.saturating_add(unit - 1),
    })
}

/// In seconds, rounded down to the smallest unit that is named.
fn age(text: &str) -> Option<i64> {
    const UNITS: [(char, f64); 5] =
        [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
    let text = text.trim().to_ascii_lowercase();
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(&text), 0.0);
    let mut smallest = None;
    for (letter, seconds) in UNITS {
        if let Some((digits, after)) = rest.split_once(letter) {
            (rest, total, smallest) = (after, total + amount(digits)? * seconds, Some(seconds));
        }
    }
    smallest.filter(|_| rest.is_empty()).map(|unit| ((total / unit).floor() * unit) as i64)
}

/// Searches in windows that overlap, so that a file of any size will do.
fn holds(sys: &Inspect, path: &Path, regex: &Regex) -> Result<bool> {
    const WINDOW: u64 = 1 << 20;
    const OVERLAP: usize = 32 << 10;
    let attempt = || format!("cannot read {}", path.display());
    let (file, mut window) = (File::open(path).with_context(attempt)?, Vec::new());
    loop {
        sys.check_cancelled()?;
        let read = (&file).take(WINDOW).read_to_end(&mut window).with_context(attempt)?;
        let is_found = regex.search(&String::from_utf8_lossy(&window))?.is_some();
        if is_found || (read as u64) < WINDOW {
            return Ok(is_found);
        }
        window.drain(..window.len() - OVERLAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_a_bound_or_as_wide_as_its_unit() {
        assert_eq!(sizes("2k"), Some(2048..=3071));
        assert_eq!(sizes("-1.5K"), Some(0..=1536));
        assert_eq!([sizes("k"), sizes("+-1"), sizes("inf")], [None, None, None]);
    }

    #[test]
    fn an_age_needs_its_units_in_order() {
        assert_eq!(age("+1w 1.5d"), Some(8 * 86_400));
        assert_eq!([age("30"), age("1d1w"), age("")], [None, None, None]);
    }
}
