//! Cron expressions, in the dialect of Python's `croniter`.

use pinch_sdk::{Error, Result};

use crate::calendar::{self, DAY, Date, Local, number};

/// Weekdays and leap years repeat after this long.
const HORIZON_DAYS: i64 = 28 * 366;

/// A bit for each value that matches.
type Set = u64;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cron {
    seconds: Set,
    minutes: Set,
    hours: Set,
    /// Bit 0 is the last day of the month.
    days: Set,
    months: Set,
    /// Seven bits each: for every week, for the first to the fifth of a month, and for its last.
    weekdays: Set,
    /// Both the day and the weekday are restricted, and then one of them is enough.
    either_day: bool,
}

struct Field {
    name: &'static str,
    least: i64,
    most: i64,
    named: fn(&str) -> Option<i64>,
}

const SECOND: Field = Field { name: "second", least: 0, most: 59, named: |_| None };
const MINUTE: Field = Field { name: "minute", ..SECOND };
const HOUR: Field = Field { name: "hour", most: 23, ..SECOND };
const DAY_OF_MONTH: Field = Field { name: "day", least: 1, most: 31, ..SECOND };
const MONTH: Field = Field { name: "month", least: 1, most: 12, named: calendar::month_named };
const WEEKDAY: Field = Field { name: "weekday", least: 0, most: 6, named: calendar::weekday_named };

impl Field {
    fn all(&self) -> Set {
        (self.least..=self.most).map(|value| 1 << value).sum()
    }

    fn value(&self, word: &str) -> Option<i64> {
        // Sunday is 7 as well as 0.
        let most = if self.name == WEEKDAY.name { 7 } else { self.most };
        number(word).or_else(|| (self.named)(word)).filter(|n| (self.least..=most).contains(n))
    }

    fn item(&self, item: &str) -> Option<Set> {
        let (span, step) = match item.split_once('/') {
            Some((span, step)) => (span, Some(number(step).filter(|step| *step > 0)?)),
            None => (item, None),
        };
        let (first, last) = match span.split_once('-') {
            _ if matches!(span, "*" | "?") => (self.least, self.most),
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if step.is_some() => (self.value(span)?, self.most),
            None => (self.value(span)?, self.value(span)?),
        };
        let count = self.most - self.least + 1;
        let last = if last < first { last + count } else { last };
        let values = (first..=last).step_by(step.unwrap_or(1) as usize);
        Some(values.fold(0, |set, value| set | 1 << (self.least + (value - self.least) % count)))
    }

    /// `special` reads the items that only this field has.
    fn parse(&self, text: &str, special: fn(&str) -> Option<Set>) -> Result<Set> {
        text.split(',').try_fold(0, |set, item| {
            let bad = || Error::invalid(format!("'{item}' is no {}", self.name));
            Ok(set | special(item).or_else(|| self.item(item)).ok_or_else(bad)?)
        })
    }
}

/// `fri#2` is the second Friday of the month, and `L5` the last.
fn counted_weekday(item: &str) -> Option<Set> {
    let (days, week) = match item.split_once('#') {
        Some((days, week)) => (days, number(week).filter(|week| (1..=5).contains(week))?),
        None => (item.strip_prefix('l')?, 6),
    };
    Some(WEEKDAY.item(days)? << (7 * week))
}

fn has(set: Set, value: i64) -> bool {
    set >> value & 1 == 1
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let text = match text.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            other => other,
        };
        let fields: Vec<&str> = text.split_whitespace().collect();
        let (&[minute, hour, day, month, weekday], second @ ([] | [_])) =
            fields.split_first_chunk().unwrap_or((&[""; 5], &["", ""]))
        else {
            return Err(Error::invalid("expected five fields, or a sixth for the seconds"));
        };
        let mut cron = Self {
            seconds: SECOND.parse(second.first().unwrap_or(&"0"), |_| None)?,
            minutes: MINUTE.parse(minute, |_| None)?,
            hours: HOUR.parse(hour, |_| None)?,
            days: DAY_OF_MONTH.parse(day, |item| (item == "l").then_some(1))?,
            months: MONTH.parse(month, |_| None)?,
            weekdays: WEEKDAY.parse(weekday, counted_weekday)?,
            either_day: false,
        };
        let is_free = |text: &str, is_full: bool, other: &str| {
            matches!(text, "*" | "?") || (is_full && other.contains('*'))
        };
        cron.either_day = !is_free(day, cron.days == DAY_OF_MONTH.all(), weekday)
            && !is_free(weekday, cron.weekdays == WEEKDAY.all(), day);
        cron.next_after(0).map(|_| cron).ok_or_else(|| Error::invalid("that day never comes"))
    }

    pub fn names_no_hour(&self) -> bool {
        self.hours == HOUR.all()
    }

    pub fn next_after(&self, time: Local) -> Option<Local> {
        let days = (0..HORIZON_DAYS).map(|days| calendar::midnight_before(time) + days * DAY);
        days.filter(|midnight| self.is_on(*midnight)).find_map(|midnight| {
            let values = |set: Set| (0..60).filter(move |value| has(set, *value));
            let hours = values(self.hours).map(|hour| midnight + hour * 3600);
            let minutes = hours.flat_map(|hour| values(self.minutes).map(move |n| hour + n * 60));
            let minutes = minutes.filter(|minute| minute + 60 > time);
            let mut all = minutes.flat_map(|minute| values(self.seconds).map(move |n| minute + n));
            all.find(|candidate| *candidate > time)
        })
    }

    fn is_on(&self, midnight: Local) -> bool {
        let (date, weekday) = (Date::of(midnight), calendar::weekday(midnight));
        let days_left = date.month_length() - date.day;
        let by_day = has(self.days, date.day) || (days_left == 0 && has(self.days, 0));
        let in_week = |week: i64| has(self.weekdays, 7 * week + weekday);
        let by_weekday = in_week(0) || in_week((date.day + 6) / 7) || (days_left < 7 && in_week(6));
        has(self.months, date.month)
            && if self.either_day { by_day || by_weekday } else { by_day && by_weekday }
    }
}
