//! What a scalar's text means in YAML 1.1, as Salt reads it.

use pinch_sdk::Value;

use crate::binary;

/// The tag that an unquoted scalar gets, without YAML's prefix. Salt keeps timestamps as text.
pub fn implicit_tag(text: &str) -> &'static str {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => "null",
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => "bool",
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => "bool",
        "<<" => "merge",
        "=" => "value",
        _ if looks_like_int(text) => "int",
        _ if looks_like_float(text) => "float",
        _ => "str",
    }
}

pub fn construct(tag: &str, text: String) -> Result<Value, String> {
    let value = match tag {
        "str" | "timestamp" | "python/unicode" => Some(Value::Str(text)),
        "null" => Some(Value::Null),
        "bool" => parse_bool(&text).map(Value::Bool),
        "int" => parse_int(&text),
        "float" => parse_float(&text).map(Value::Float),
        "binary" => binary::decode(&text).map(Value::Bytes),
        "merge" | "value" => return Err("'<<' and '=' need quotes to serve as text".into()),
        _ => return Err(format!("the tag '{tag}' is unknown, or not for a scalar")),
    };
    value.ok_or_else(|| format!("this is not a valid {tag}; quote it if it is text"))
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && only_digits(text, 10)
}

/// A decimal number, and then any places in base 60: `22:30`.
fn is_decimal_with_places(text: &str) -> bool {
    let is_place =
        |place: &str| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    let mut parts = text.split(':');
    parts.next().is_some_and(is_decimal) && parts.all(is_place)
}

fn looks_like_int(text: &str) -> bool {
    let (_, body) = split_sign(text);
    match body.as_bytes() {
        [b'0', b'b', _, ..] => only_digits(&body[2..], 2),
        [b'0', b'x', _, ..] => only_digits(&body[2..], 16),
        [b'0', ..] => only_digits(body, 8),
        _ => is_decimal_with_places(body),
    }
}

fn looks_like_float(text: &str) -> bool {
    let (_, body) = split_sign(text);
    if matches!(body, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = body.split_once('.') else { return false };
    let fraction = match rest.split_once(['e', 'E']) {
        None => rest,
        Some((fraction, power)) if is_exponent(power) && !whole.contains(':') => fraction,
        Some(_) => return false,
    };
    if text.starts_with('.') {
        return is_decimal(fraction);
    }
    is_decimal_with_places(whole) && only_digits(fraction, 10)
}

/// YAML 1.1 wants the sign, so `1.0e3` is text.
fn is_exponent(text: &str) -> bool {
    matches!(text.as_bytes(), [b'-' | b'+', digits @ ..]
        if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

/// Other readers of YAML 1.1 take such text for a date, so it is written in quotes.
pub fn looks_like_timestamp(text: &str) -> bool {
    const BLANK: [char; 2] = [' ', '\t'];
    /// What follows `least` to `most` digits.
    fn digits(text: &str, least: usize, most: usize) -> Option<&str> {
        let count = text.bytes().take_while(u8::is_ascii_digit).count();
        (least..=most).contains(&count).then(|| &text[count..])
    }
    let after_seconds = || {
        let month = digits(text, 4, 4)?.strip_prefix('-')?;
        let rest = digits(digits(month, 1, 2)?.strip_prefix('-')?, 1, 2)?;
        if rest.is_empty() && text.len() == "yyyy-mm-dd".len() {
            return Some(rest);
        }
        let after_blanks = rest.strip_prefix(BLANK).map(|rest| rest.trim_start_matches(BLANK));
        let minutes = digits(rest.strip_prefix(['T', 't']).or(after_blanks)?, 1, 2)?;
        let rest = digits(digits(minutes.strip_prefix(':')?, 2, 2)?.strip_prefix(':')?, 2, 2)?;
        rest.strip_prefix('.').map_or(Some(rest), |fraction| digits(fraction, 0, usize::MAX))
    };
    let is_zone = |zone: &str| match zone.strip_prefix(['-', '+']).and_then(|z| digits(z, 1, 2)) {
        Some("") => true,
        Some(rest) => rest.strip_prefix(':').and_then(|minutes| digits(minutes, 2, 2)) == Some(""),
        None => zone == "Z",
    };
    after_seconds().is_some_and(|rest| rest.is_empty() || is_zone(rest.trim_start_matches(BLANK)))
}

fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "true" | "on" => Some(true),
        "no" | "false" | "off" => Some(false),
        _ => None,
    }
}

/// A number beyond 64 bits becomes text: in decimal up to 128 bits, and as typed past that.
fn parse_int(text: &str) -> Option<Value> {
    // Salt drops leading zeros, so that a file mode keeps its digits. After a sign they stay.
    let unpadded = match text.trim_start_matches('0') {
        _ if text.starts_with("0b") || text.starts_with("0x") => text,
        "" if !text.is_empty() => "0",
        rest => rest,
    };
    let number = unpadded.trim().replace('_', "");
    let (negative, body) = split_sign(&number);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'b', ..] => (2, &body[2..]),
        [b'0', b'x', ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        _ => (10, body),
    };
    if digits.split(':').any(|place| place.is_empty() || !only_digits(place, radix)) {
        return None;
    }
    let magnitude = digits.split(':').try_fold(0i128, |total, place| {
        total.checked_mul(60)?.checked_add(i128::from_str_radix(place, radix).ok()?)
    });
    let Some(magnitude) = magnitude else { return Some(text.into()) };
    let signed = if negative { -magnitude } else { magnitude };
    Some(i64::try_from(signed).map_or_else(|_| signed.to_string().into(), Value::Int))
}

fn parse_float(text: &str) -> Option<f64> {
    let number = text.trim().replace('_', "").to_ascii_lowercase();
    let (negative, body) = split_sign(&number);
    let magnitude = match body {
        ".inf" => f64::INFINITY,
        ".nan" => return Some(f64::NAN),
        _ => {
            let add = |(total, weight), place: &str| {
                Some((total + place.parse::<f64>().ok()? * weight, weight * 60.0))
            };
            body.rsplit(':').try_fold((0.0, 1.0), add)?.0
        }
    };
    Some(if negative { -magnitude } else { magnitude })
}
