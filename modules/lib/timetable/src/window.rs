//! A stretch of time between two phrases.

use pinch_sdk::{Error, FromValue, Map, Result, Value};

use crate::calendar::Local;
use crate::phrase::Phrase;
use crate::task::{field, required};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    start: Phrase,
    end: Phrase,
    inverted: bool,
}

impl FromValue for Window {
    fn from_value(value: Value) -> Result<Self> {
        let given: Map = value.parse()?;
        let (start, end): (Phrase, Phrase) = (required(&given, "start")?, required(&given, "end")?);
        let is_backwards = start.is_dated() && end.is_dated() && end.read_at(0) < start.read_at(0);
        if is_backwards || start == end {
            return Err(Error::invalid("end must be later than start"));
        }
        Ok(Self { start, end, inverted: field(&given, "invert")?.unwrap_or(false) })
    }
}

impl Window {
    pub fn contains(&self, now: Local) -> bool {
        let between = match (self.start.read_at(now), self.end.read_at(now)) {
            // From 10pm to 6am, or from Monday to Friday as read on a Wednesday.
            (Some(start), Some(end)) if end < start && self.repeats() => now >= start || now <= end,
            (Some(start), Some(end)) => (start..=end).contains(&now),
            _ => false,
        };
        between != self.inverted
    }

    /// The next second at which [`Window::contains`] gives the other answer.
    pub fn next_edge(&self, now: Local) -> Option<Local> {
        if self.contains(now) == self.inverted {
            self.start.next_after(now)
        } else {
            self.end.next_after(now - 1).map(|end| end + 1)
        }
    }

    fn repeats(&self) -> bool {
        !self.start.is_dated() && !self.end.is_dated()
    }
}
