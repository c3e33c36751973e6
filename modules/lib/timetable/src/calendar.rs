//! The Gregorian calendar.

/// What the wall clock shows, as seconds since it showed the start of 1970. It has no time zone.
pub type Local = i64;

pub const DAY: i64 = 86_400;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    pub fn of(time: Local) -> Self {
        let days = time.div_euclid(DAY);
        let mut year = 1970 + days.div_euclid(365);
        while days_before(year) > days {
            year -= 1;
        }
        while days_before(year + 1) <= days {
            year += 1;
        }
        let mut date = Self { year, month: 1, day: days - days_before(year) + 1 };
        while date.day > date.month_length() {
            date.day -= date.month_length();
            date.month += 1;
        }
        date
    }

    /// `None` if there is no such date.
    pub fn midnight(self) -> Option<Local> {
        let exists = (1..=9999).contains(&self.year)
            && (1..=12).contains(&self.month)
            && (1..=self.month_length()).contains(&self.day);
        let earlier = (1..self.month).map(|month| Self { month, ..self }.month_length());
        exists.then(|| (days_before(self.year) + earlier.sum::<i64>() + self.day - 1) * DAY)
    }

    pub fn month_length(self) -> i64 {
        match self.month {
            2 => 28 + days_before(self.year + 1) - days_before(self.year) - 365,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }
}

fn days_before(year: i64) -> i64 {
    let leap_days = |year: i64| year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    (year - 1970) * 365 + leap_days(year - 1) - leap_days(1969)
}

pub fn midnight_before(time: Local) -> Local {
    time - time.rem_euclid(DAY)
}

/// Sunday is 0.
pub fn weekday(time: Local) -> i64 {
    (time.div_euclid(DAY) + 4).rem_euclid(7)
}

/// The seconds since midnight. `afternoon` is given for a twelve-hour clock.
pub fn time_of_day([hour, minute, second]: [i64; 3], afternoon: Option<bool>) -> Option<i64> {
    let hour = match afternoon {
        Some(afternoon) if hour <= 12 => hour % 12 + if afternoon { 12 } else { 0 },
        Some(false) => return None,
        _ => hour,
    };
    (hour < 24 && minute < 60 && second < 60).then(|| hour * 3600 + minute * 60 + second)
}

/// Digits alone, and few enough that no sum overflows.
pub fn number(word: &str) -> Option<i64> {
    let is_plain = word.len() <= 9 && word.bytes().all(|byte| byte.is_ascii_digit());
    word.parse().ok().filter(|_| is_plain)
}

/// From 1, for a name in lower case of which three letters or more are written.
pub fn month_named(word: &str) -> Option<i64> {
    place_of(word, MONTHS).map(|place| place + 1)
}

pub fn weekday_named(word: &str) -> Option<i64> {
    place_of(word, WEEKDAYS)
}

fn place_of(word: &str, names: &str) -> Option<i64> {
    let mut places = (0..).zip(names.split(' '));
    places.find(|(_, name)| word.len() >= 3 && name.starts_with(word)).map(|(place, _)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_agrees_with_the_c_library() {
        for time in (-400..24_000).map(|day| day * DAY) {
            let date @ Date { year, month, day } = Date::of(time + DAY - 1);
            let ours = format!("{year}-{month}-{day} {}", weekday(time));
            assert_eq!(ours, pinch_sdk::clock::utc_time("%Y-%-m-%-d %w", time));
            assert_eq!(date.midnight(), Some(time));
        }
        assert_eq!(Date { year: 2100, month: 2, day: 29 }.midnight(), None);
    }
}
