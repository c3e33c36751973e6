//! Reads the numbers, strings and names inside a tag. Each returns how many bytes it took.

use crate::value::{Value, parse_float, parse_int};

/// The length of the digits at the start, with single underscores between them.
fn digits(text: &str, is_digit: impl Fn(u8) -> bool) -> usize {
    let (bytes, mut length) = (text.as_bytes(), 0);
    loop {
        match bytes[length..] {
            [digit, ..] if is_digit(digit) => length += 1,
            [b'_', digit, ..] if length > 0 && is_digit(digit) => length += 2,
            _ => return length,
        }
    }
}

fn decimal(text: &str) -> usize {
    digits(text, |byte| byte.is_ascii_digit())
}

pub fn float(text: &str) -> Option<(Value, usize)> {
    let whole = decimal(text);
    let mut length = whole;
    if let Some(fraction @ 1..) = text[length..].strip_prefix('.').map(decimal) {
        length += 1 + fraction;
    }
    if let Some(rest) = text[length..].strip_prefix(['e', 'E']) {
        let unsigned = rest.strip_prefix(['+', '-']).unwrap_or(rest);
        if let exponent @ 1.. = decimal(unsigned) {
            length = text.len() - unsigned.len() + exponent;
        }
    }
    let number = parse_float(&text[..length]).filter(|_| length > whole)?;
    Some((number.into(), length))
}

pub fn integer(text: &str) -> Option<(Value, usize)> {
    let prefixed = |radix| {
        let rest = text[2..].strip_prefix('_').unwrap_or(&text[2..]);
        match digits(rest, |byte| char::from(byte).is_digit(radix)) {
            0 => 1,
            length => text.len() - rest.len() + length,
        }
    };
    let length = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => prefixed(16),
        [b'0', b'o' | b'O', ..] => prefixed(8),
        [b'0', b'b' | b'B', ..] => prefixed(2),
        [b'0', ..] => digits(text, |byte| byte == b'0'),
        _ => decimal(text),
    };
    Some((parse_int(&text[..length], 0)?, length))
}

pub fn name(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The length of the string at the start, with its quotes.
pub fn string(text: &str) -> Option<usize> {
    let (bytes, mut length) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(length)? {
            b'\\' => length += 2,
            byte if byte == bytes[0] => return Some(length + 1),
            _ => length += 1,
        }
    }
}

/// Resolves Python's escapes. One that Python does not know keeps its backslash.
pub fn unescape(mut rest: &str) -> Result<String, String> {
    const LETTERS: &str = "abfnrtv\\'\"";
    const MEANINGS: &[u8] = b"\x07\x08\x0c\n\r\t\x0b\\'\"";
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        text += plain;
        let letter = escape.chars().next().unwrap_or('\\');
        let (radix, skipped, length) = match letter {
            'x' => (16, 1, 2),
            'u' => (16, 1, 4),
            'U' => (16, 1, 8),
            '0'..='7' => (
                8,
                0,
                escape.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count(),
            ),
            'N' => return Err(r"characters cannot be named with \N; use \u".into()),
            _ => {
                match LETTERS.find(letter) {
                    Some(index) => text.push(MEANINGS[index].into()),
                    None if letter == '\n' => {}
                    None => text.extend(['\\', letter]),
                }
                rest = escape.get(letter.len_utf8()..).unwrap_or_default();
                continue;
            }
        };
        let code = escape.get(skipped..skipped + length).filter(|code| !code.starts_with('+'));
        let code = code.and_then(|code| u32::from_str_radix(code, radix).ok());
        text.push(code.and_then(char::from_u32).ok_or(format!("invalid \\{letter} escape"))?);
        rest = &escape[skipped + length..];
    }
    Ok(text + rest)
}
