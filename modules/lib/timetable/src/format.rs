//! Times in a format of the user's choice, as Python's `strptime` reads them.

use pinch_sdk::{Error, Result, clock};

use crate::calendar::{self, Date, Local};

pub const ISO_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
const DIRECTIVES: &str = "YymdHIMSfpbBaA%";

pub fn format_time(time: Local, format: &str) -> String {
    clock::utc_time(format, time)
}

pub fn parse_time(text: &str, format: &str) -> Result<Local> {
    let mut letters = format.chars();
    while letters.any(|letter| letter == '%') {
        let directive = letters.next().unwrap_or(' ');
        if !DIRECTIVES.contains(directive) {
            return Err(Error::invalid(format!("Pinch cannot read %{directive} in a time")));
        }
    }
    read(&text.to_lowercase(), format)
        .ok_or_else(|| Error::invalid(format!("'{text}' is no time of the form {format}")))
}

fn read(mut text: &str, format: &str) -> Option<Local> {
    let (mut date, mut clock) = (Date { year: 1900, month: 1, day: 1 }, [0; 3]);
    let (mut afternoon, mut counts_to_twelve) = (false, false);
    let mut letters = format.chars();
    while let Some(letter) = letters.next() {
        if letter.is_whitespace() {
            text = text.trim_start();
            continue;
        } else if letter != '%' {
            text = text.strip_prefix(letter.to_ascii_lowercase())?;
            continue;
        }
        let rest = &mut text;
        match letters.next()? {
            'Y' => date.year = digits(rest, 4)?,
            'y' => date.year = digits(rest, 2).map(|n| n + if n < 69 { 2000 } else { 1900 })?,
            'm' => date.month = digits(rest, 2)?,
            'd' => date.day = digits(rest, 2)?,
            'H' => clock[0] = digits(rest, 2)?,
            'I' => (clock[0], counts_to_twelve) = (digits(rest, 2)?, true),
            'M' => clock[1] = digits(rest, 2)?,
            'S' => clock[2] = digits(rest, 2)?,
            'f' => _ = digits(rest, 6)?,
            'b' | 'B' => date.month = calendar::month_named(word(rest))?,
            'a' | 'A' => _ = calendar::weekday_named(word(rest))?,
            'p' => {
                afternoon = Some(word(rest)).filter(|half| matches!(*half, "am" | "pm"))? == "pm"
            }
            _ => text = text.strip_prefix('%')?,
        }
    }
    let time = calendar::time_of_day(clock, counts_to_twelve.then_some(afternoon))?;
    Some(date.midnight()? + time).filter(|_| text.is_empty())
}

fn digits(text: &mut &str, most: usize) -> Option<i64> {
    let length = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
    calendar::number(take(text, length))
}

fn word<'a>(text: &mut &'a str) -> &'a str {
    take(text, text.bytes().take_while(u8::is_ascii_alphabetic).count())
}

fn take<'a>(text: &mut &'a str, length: usize) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(length);
    taken
}
