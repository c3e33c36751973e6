//! Times as people write them: `5:00pm`, `Monday 17:00`, `2030-01-31 08:00`.
//!
//! What a phrase leaves out is taken from the day on which it is read, as in Python's `dateutil`.

use pinch_sdk::{Error, FromValue, Result, Value};

use crate::calendar::{self, DAY, Date, Local, number};

/// Far enough for the 29th of February.
const HORIZON_DAYS: i64 = 8 * 366;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Phrase {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    weekday: Option<i64>,
    time_of_day: i64,
}

impl FromValue for Phrase {
    fn from_value(value: Value) -> Result<Self> {
        let Value::Str(text) = value else {
            // YAML reads a bare 17:00 as the number 1020.
            return Err(value.mismatch("a time in quotes"));
        };
        let mut reader = Reader::default();
        reader.read(&text).and_then(|()| reader.finish()).ok_or_else(|| {
            Error::invalid(format!(
                "'{text}' is no local time like 5:00pm, Monday 17:00 or 2030-01-31 17:00"
            ))
        })
    }
}

impl Phrase {
    /// Whether it means the same on every day.
    pub(crate) fn is_dated(&self) -> bool {
        self.year.is_some()
    }

    /// What it means at `now`. `None` if this month or year has no such day.
    pub(crate) fn read_at(&self, now: Local) -> Option<Local> {
        let midnight = match (self.day, self.weekday) {
            (Some(day), _) => {
                let Date { year, month, .. } = Date::of(now);
                let (year, month) = (self.year.unwrap_or(year), self.month.unwrap_or(month));
                Date { year, month, day }.midnight()?
            }
            (None, weekday) => {
                let ahead = weekday.map_or(0, |wanted| wanted - calendar::weekday(now));
                calendar::midnight_before(now) + ahead.rem_euclid(7) * DAY
            }
        };
        Some(midnight + self.time_of_day)
    }

    pub(crate) fn next_after(&self, time: Local) -> Option<Local> {
        let days = 0..if self.is_dated() { 1 } else { HORIZON_DAYS };
        days.filter_map(|days| self.read_at(time + days * DAY)).find(|meant| *meant > time)
    }
}

#[derive(Default)]
struct Reader {
    phrase: Phrase,
    /// The parts of the date whose meaning depends on the others.
    numbers: Vec<i64>,
    year_is_first: bool,
    clock: Option<[i64; 3]>,
    afternoon: Option<bool>,
}

fn set_once<T>(place: &mut Option<T>, value: T) -> Option<()> {
    place.replace(value).is_none().then_some(())
}

impl Reader {
    fn read(&mut self, text: &str) -> Option<()> {
        let text = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
        let text = text.replace(" am", "am").replace(" pm", "pm");
        text.split([' ', '\t', ',']).try_for_each(|word| match word.split_once('t') {
            Some((date, clock)) if date.ends_with(|c: char| c.is_ascii_digit()) && clock != "h" => {
                self.date(date).and_then(|()| self.clock(clock))
            }
            _ => self.word(word),
        })
    }

    fn word(&mut self, word: &str) -> Option<()> {
        if matches!(word, "" | "at" | "on" | "of") {
            Some(())
        } else if let Some(weekday) = calendar::weekday_named(word) {
            set_once(&mut self.phrase.weekday, weekday)
        } else if word.contains(':') || word.ends_with("am") || word.ends_with("pm") {
            self.clock(word)
        } else {
            self.date(word)
        }
    }

    fn clock(&mut self, word: &str) -> Option<()> {
        let half = [("am", false), ("pm", true)].into_iter().find(|(half, _)| word.ends_with(half));
        self.afternoon = half.map(|(_, afternoon)| afternoon);
        let word = &word[..word.len() - half.map_or(0, |(half, _)| half.len())];
        let parts = match word.split_once('.') {
            Some((whole, fraction)) if whole.matches(':').count() == 2 => {
                number(fraction).map(|_| whole)?
            }
            _ => word,
        };
        let mut clock = [0; 3];
        for (place, part) in parts.split(':').enumerate() {
            *clock.get_mut(place)? = number(part)?;
        }
        set_once(&mut self.clock, clock)
    }

    fn date(&mut self, word: &str) -> Option<()> {
        if word.len() == 8 && number(word).is_some() {
            return [&word[..4], &word[4..6], &word[6..]].iter().try_for_each(|it| self.part(it));
        }
        word.trim_end_matches('.').split(['-', '/', '.']).try_for_each(|part| self.part(part))
    }

    fn part(&mut self, part: &str) -> Option<()> {
        if let Some(month) = calendar::month_named(part) {
            return set_once(&mut self.phrase.month, month);
        }
        let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|end| part.strip_suffix(end));
        let digits = ordinal.unwrap_or(part);
        if digits.len() == 4 {
            self.year_is_first = self.numbers.is_empty();
            return set_once(&mut self.phrase.year, number(digits)?);
        }
        number(digits).map(|number| self.numbers.push(number))
    }

    fn finish(mut self) -> Option<Phrase> {
        let mut phrase = self.phrase;
        let wanted = if phrase.month.is_some() { 1 } else { 2 };
        if self.numbers.len() > wanted {
            set_once(&mut phrase.year, 2000 + self.numbers.pop().filter(|year| *year < 100)?)?;
        }
        match (&self.numbers[..], phrase.month) {
            ([], None) if phrase.weekday.is_some() || self.clock.is_some() => {}
            (&[day], _) => phrase.day = Some(day),
            (&[day, month], None) if day > 12 && !self.year_is_first => {
                (phrase.month, phrase.day) = (Some(month), Some(day));
            }
            (&[month, day], None) => (phrase.month, phrase.day) = (Some(month), Some(day)),
            _ => return None,
        }
        phrase.time_of_day = calendar::time_of_day(self.clock.unwrap_or_default(), self.afternoon)?;
        // A leap year's January has every day that a phrase can leave open.
        let roomy = Date { year: 2000, month: 1, day: 1 }.midnight()?;
        let is_whole = phrase.year.is_none() || phrase.month.is_some();
        phrase.read_at(roomy).filter(|_| is_whole).map(|_| phrase)
    }
}
