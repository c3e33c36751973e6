//! When a job runs: five fields, or a word such as `@reboot`.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;

use pinch_sdk::prelude::*;
use pinch_textfile::require_word;

pub const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];
const MONTH: usize = 3;

#[derive(Clone, PartialEq)]
pub enum Schedule {
    /// In the order of [`FIELDS`].
    Times(Vec<String>),
    Special(String),
}

impl Schedule {
    /// Whether each value is right is for `crontab` to say. This keeps it in its own field.
    pub fn times(values: [String; 5]) -> Result<Self> {
        let mut times = Vec::new();
        for (field, value) in FIELDS.iter().zip(values) {
            require_word(&format!("'{field}'"), value.trim(), "#=@")?;
            times.push(value.trim().to_lowercase());
        }
        // It is how a job is told from other lines, and `crontab` does not check a disabled one.
        if times[0] != "random" && !times[0].starts_with(|c: char| c == '*' || c.is_ascii_digit()) {
            return Err(Error::invalid("'minute' must be 'random', or start with a digit or '*'"));
        }
        Ok(Self::Times(times))
    }

    pub fn special(word: String) -> Result<Self> {
        require_word("'special'", &word, "")?;
        if !word.starts_with('@') {
            return Err(Error::invalid("'special' must be a word such as @reboot or @daily"));
        }
        Ok(Self::Special(word))
    }

    pub fn is_special(&self) -> bool {
        matches!(self, Self::Special(_))
    }

    pub fn render(&self) -> String {
        match self {
            Self::Times(times) => times.join(" "),
            Self::Special(word) => word.clone(),
        }
    }

    /// Draws a number for each `random` and `LOW:HIGH`, unless `current` has one that serves.
    pub fn settle(&self, current: Option<&Self>) -> Self {
        let Self::Times(wanted) = self else { return self.clone() };
        let mut times = wanted.clone();
        // Backwards, since the days to draw from depend on the month.
        for place in (0..times.len()).rev() {
            let Some(range) = choices(place, &wanted[place], &times[MONTH]) else { continue };
            times[place] = match current {
                Some(Self::Times(old)) if fits(&old[place], &wanted[place]) => old[place].clone(),
                _ => {
                    let count = u32::from(range.end() - range.start()) + 1;
                    let drawn = RandomState::new().hash_one(place) as u32 % count;
                    (u32::from(*range.start()) + drawn).to_string()
                }
            };
        }
        Self::Times(times)
    }
}

/// Whether a field of a crontab is what was asked for, or could have been drawn for it.
pub fn fits(field: &str, wanted: &str) -> bool {
    match span(wanted) {
        Some(range) => field.parse().is_ok_and(|number| range.contains(&number)),
        None if wanted == "random" => field != "*",
        None => field == wanted,
    }
}

fn span(wanted: &str) -> Option<RangeInclusive<u8>> {
    let (one, other) = wanted.split_once(':')?;
    let (one, other): (u8, u8) = (one.parse().ok()?, other.parse().ok()?);
    Some(one.min(other)..=one.max(other))
}

fn choices(place: usize, wanted: &str, month: &str) -> Option<RangeInclusive<u8>> {
    let days = match month {
        "1" | "3" | "5" | "7" | "8" | "10" | "12" => 31,
        "4" | "6" | "9" | "11" => 30,
        _ => 28,
    };
    match wanted {
        "random" => [0..=59, 0..=23, 1..=days, 1..=12, 0..=6].get(place).cloned(),
        _ => span(wanted),
    }
}
