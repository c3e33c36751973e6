//! Integers of any size, and numbers read from text.

use std::ops::Deref;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::Value;
use crate::error::{Result, fail};
use crate::limits::{Charge, MAX_INTEGER_BITS};
use crate::python::is_space;

/// Templates turn a hash into a number to spread cron jobs, so 64 bits are not enough.
#[derive(Clone)]
pub struct Big(Rc<(BigInt, Charge)>);

impl Deref for Big {
    type Target = BigInt;

    fn deref(&self) -> &BigInt {
        &self.0.0
    }
}

impl Value {
    pub fn integer(number: BigInt) -> Result<Self> {
        if let Some(small) = number.to_i64() {
            return Ok(Self::Int(small));
        }
        if number.bits() > MAX_INTEGER_BITS {
            fail!("an integer would have more than {MAX_INTEGER_BITS} bits");
        }
        let charge = Charge::of(128 + number.bits() as usize / 8);
        Ok(Self::Big(Big(Rc::new((number, charge)))))
    }

    /// Python's `int()` of a float.
    pub fn truncated(number: f64) -> Result<Self> {
        match BigInt::from_f64(number) {
            Some(whole) => Self::integer(whole),
            None => fail!("cannot convert float {number} to integer"),
        }
    }

    /// An integer that fits 64 bits, or a bool as one.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Bool(flag) => Some(i64::from(*flag)),
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    /// Any integer.
    pub fn as_big(&self) -> Option<BigInt> {
        if let Self::Big(big) = self {
            Some((**big).clone())
        } else {
            self.as_int().map(Into::into)
        }
    }

    /// Any number.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            Self::Big(big) => big.to_f64(),
            other => other.as_int().map(|number| number as f64),
        }
    }
}

/// The text without its underscores, if each lies between two digits.
fn without_separators(text: &str, radix: u32) -> Option<String> {
    let is_digit = |c: char| c.is_digit(radix);
    let placed = |at: usize| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(|(at, _)| placed(at)).then(|| text.replace('_', ""))
}

/// Python's `int(text, base)`. Base 0 goes by the prefix.
pub fn parse_int(text: &str, base: u32) -> Option<Value> {
    let text = text.trim_matches(is_space);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefix = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, radix) = match prefix.filter(|radix| base == 0 || base == *radix) {
        Some(radix) => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), radix),
        None if base > 0 => (unsigned, base),
        None if unsigned.starts_with('0') && unsigned.contains(|c| c != '0' && c != '_') => {
            return None;
        }
        None => (unsigned, 10),
    };
    if !(2..=36).contains(&radix) || digits.len() as u64 > MAX_INTEGER_BITS {
        return None;
    }
    let digits = without_separators(digits, radix)?;
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    Value::integer(if text.starts_with('-') { -magnitude } else { magnitude }).ok()
}

/// Python's `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    without_separators(text.trim_matches(is_space), 10)?.parse().ok()
}
