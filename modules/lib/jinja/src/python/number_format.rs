//! Numbers and padding, as `%` and `str.format` both do them.

use num_bigint::BigInt;
use num_traits::Signed;
use pinch_sdk::value::float_repr;

use super::text::{Align, pad};
use crate::error::{Error, Result, fail};

/// No float has more digits after its point.
const MAX_PRECISION: usize = 1100;

#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    /// One of `<>^=`.
    pub align: Option<char>,
    /// What a number that is not negative starts with.
    pub sign: &'static str,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Takes the decimal number that `rest` starts with.
pub fn take_number(rest: &mut &str) -> Option<usize> {
    let digits;
    (digits, *rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Takes the first character of `rest`, if it is among `choices`.
pub fn take_one_of(rest: &mut &str, choices: &str) -> Option<char> {
    let c = rest.chars().next().filter(|c| choices.contains(*c))?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

pub fn character(code: i64) -> Result<char> {
    let c = u32::try_from(code).ok().and_then(char::from_u32);
    c.ok_or_else(|| Error::runtime(format!("there is no character number {code}")))
}

impl Spec {
    fn pad(&self, text: &str, usual: char) -> Result<String> {
        let align = match self.align.unwrap_or(usual) {
            '<' => Align::Left,
            '^' => Align::Middle,
            _ => Align::Right,
        };
        pad(text, self.width, self.fill.unwrap_or(' '), align)
    }

    pub fn text(&self, text: &str) -> Result<String> {
        let end = self.precision.and_then(|length| text.char_indices().nth(length));
        self.pad(end.map_or(text, |(end, _)| &text[..end]), '<')
    }

    fn precision(&self) -> Result<Option<usize>> {
        if self.precision > Some(MAX_PRECISION) {
            fail!("a precision cannot be more than {MAX_PRECISION}");
        }
        Ok(self.precision)
    }

    pub fn integer(&self, number: &BigInt) -> Result<String> {
        let (radix, prefix) = match self.kind {
            None | Some('d' | 'i' | 'u' | 'n') => (10, ""),
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x' | 'X') => (16, "0x"),
            Some(kind) => fail!("Unknown format code '{kind}' for object of type 'int'"),
        };
        let digits = number.magnitude().to_str_radix(radix);
        let digits = pad(&digits, self.precision()?.unwrap_or(0), '0', Align::Right)?;
        let prefix = if self.alternate { prefix } else { "" };
        self.number(number.is_negative(), [prefix, &digits, ""], if radix == 10 { 3 } else { 4 })
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let (size, places) = (number.abs(), self.precision()?.unwrap_or(6));
        let point = if self.alternate && places == 0 { "." } else { "" };
        let text = match self.kind {
            Some('%') if !size.is_finite() => float_repr(size) + "%",
            _ if !size.is_finite() => float_repr(size),
            Some('f' | 'F') => format!("{size:.places$}{point}"),
            Some('%') => format!("{:.places$}{point}%", size * 100.0),
            Some('e' | 'E') => {
                let (digits, exponent) = scientific(size, places);
                format!("{digits}{point}e{exponent:+03}")
            }
            None if self.precision.is_none() => float_repr(size),
            None | Some('g' | 'G' | 'n') => self.general(size, places.max(1)),
            Some(kind) => fail!("Unknown format code '{kind}' for object of type 'float'"),
        };
        let (whole, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        self.number(number.is_sign_negative() && !number.is_nan(), ["", whole, rest], 3)
    }

    fn general(&self, size: f64, significant: usize) -> String {
        let (digits, exponent) = scientific(size, significant - 1);
        let tidy = |digits: String| match (self.alternate, digits.contains('.')) {
            (false, true) => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            (true, false) => digits + ".",
            _ => digits,
        };
        // Without a format code, a digit always follows the point.
        let places = significant as i32 - 1 - exponent;
        if exponent < -4 || places < i32::from(self.kind.is_none()) {
            return format!("{}e{exponent:+03}", tidy(digits));
        }
        let fixed = tidy(format!("{size:.*}", places as usize));
        if self.kind.is_none() && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn number(
        &self,
        negative: bool,
        [prefix, whole, rest]: [&str; 3],
        group: usize,
    ) -> Result<String> {
        let lead = format!("{}{prefix}", if negative { "-" } else { self.sign });
        let room = self.width.saturating_sub(lead.len() + rest.len());
        let inside = self.align == Some('=');
        let mut whole = whole.to_owned();
        if let Some(separator) = self.grouping.filter(|_| !whole.is_empty()) {
            if inside && self.fill == Some('0') {
                whole =
                    pad(&whole, room - room.saturating_sub(1) / (group + 1), '0', Align::Right)?;
            }
            whole = grouped(&whole, group, separator);
        }
        if inside {
            whole = pad(&whole, room, self.fill.unwrap_or(' '), Align::Right)?;
        }
        let text = [lead, whole, rest.to_owned()].concat();
        let is_upper = self.kind.is_some_and(|kind| kind.is_ascii_uppercase());
        self.pad(&if is_upper { text.to_ascii_uppercase() } else { text }, '>')
    }
}

fn grouped(digits: &str, group: usize, separator: char) -> String {
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        text.extend(
            (index > 0 && (digits.len() - index).is_multiple_of(group)).then_some(separator),
        );
        text.push(digit);
    }
    text
}

fn scientific(size: f64, places: usize) -> (String, i32) {
    let text = format!("{size:.places$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}
