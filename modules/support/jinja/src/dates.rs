//! The `strftime` filter.

use pinch_sdk::clock;
use pinch_sdk::prelude::*;

const DAY: i64 = 86_400;
const MAX_FORMAT: usize = 4096;

struct Moment {
    seconds: i64,
    micros: u32,
    /// A date that was written out has no zone, and is counted as if it were in UTC.
    is_local: bool,
}

pub fn format(date: &Value, mut format: &str) -> Result<String> {
    let Some(moment) = moment(date) else {
        bail!(
            "Unable to parse {date}: give a timestamp, YYYY-MM-DD [HH:MM[:SS]], now, today, yesterday or tomorrow"
        );
    };
    if format.len() > MAX_FORMAT {
        bail!("a date format cannot be longer than {MAX_FORMAT} bytes");
    }
    let mut text = String::new();
    while let Some((plain, rest)) = format.split_once('%') {
        let letter = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-_^#EO".contains(c));
        let directive;
        (directive, format) = rest.split_at(rest.ceil_char_boundary(rest.len() - letter.len() + 1));
        text += plain;
        text += &match directive {
            "f" => format!("{:06}", moment.micros),
            // Salt's dates do not know their zone.
            "z" | "Z" => String::new(),
            _ if moment.is_local => clock::local_time(&format!("%{directive}"), moment.seconds),
            _ => clock::utc_time(&format!("%{directive}"), moment.seconds),
        };
    }
    Ok(text + format)
}

fn at_timestamp(seconds: f64) -> Option<Moment> {
    let micros = ((seconds - seconds.floor()) * 1e6).round().min(999_999.0) as u32;
    (seconds.abs() < 2.5e11).then_some(Moment {
        seconds: seconds.floor() as i64,
        micros,
        is_local: true,
    })
}

fn moment(date: &Value) -> Option<Moment> {
    let Some(text) = date.as_str() else {
        return at_timestamp(if date.is_null() {
            clock::now().as_secs_f64()
        } else {
            date.as_float()?
        });
    };
    // Salt reads these words in UTC.
    let now = i64::try_from(clock::now().as_secs()).ok()?;
    let seconds = match text.trim() {
        "now" => now,
        "today" => now / DAY * DAY,
        "yesterday" => (now / DAY - 1) * DAY,
        "tomorrow" => (now / DAY + 1) * DAY,
        text if let Some(seconds) = written_out(text) => seconds,
        text => return at_timestamp(text.parse().ok()?),
    };
    Some(Moment { seconds, micros: 0, is_local: false })
}

/// `2002-12-25`, `2002/12/25` or `20021225`, and perhaps a time after a space or a `T`.
fn written_out(text: &str) -> Option<i64> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:0"));
    let numbers = |text: &str, separators: &[char]| {
        text.split(separators)
            .map(|part| part.parse::<u32>().ok().map(i64::from))
            .collect::<Option<Vec<_>>>()
    };
    let (year, month, day) = match numbers(date, &['-', '/'])?[..] {
        [year @ 1000..=9999, month, day] => (year, month, day),
        [digits] if date.len() == 8 => (digits / 10_000, digits / 100 % 100, digits % 100),
        _ => return None,
    };
    let time = match numbers(time.trim_end_matches('Z').split('.').next()?, &[':'])?[..] {
        [hour @ ..24, minute @ ..60] => hour * 3600 + minute * 60,
        [hour @ ..24, minute @ ..60, second @ ..61] => hour * 3600 + minute * 60 + second,
        _ => return None,
    };
    let is_date = (1..=12).contains(&month) && (1..=31).contains(&day);
    is_date.then(|| days_since_epoch(year, month, day) * DAY + time)
}

fn days_since_epoch(year: i64, month: i64, day: i64) -> i64 {
    // A year that starts in March has its leap day last.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + day - 719_469
}
