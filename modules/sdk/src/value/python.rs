//! Values as Python prints, compares and tests them. Targets and templates depend on the details.

use std::fmt::{self, Display, Formatter, Write};

use super::{Map, Value};

impl Value {
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    /// The name of the Python type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
        }
    }

    /// Python's `==`, under which `1`, `1.0` and `True` are equal.
    pub fn python_eq(&self, other: &Self) -> bool {
        let number = |value: &Self| value.as_bool().map(f64::from).or(value.as_float());
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.python_eq(b))
            }
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len()
                    && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| a.python_eq(b)))
            }
            _ => number(self).zip(number(other)).map_or_else(|| self == other, |(a, b)| a == b),
        }
    }

    /// Displays as Python's `repr()`.
    pub fn repr(&self) -> Repr<'_> {
        Repr(self)
    }
}

impl Map {
    /// The entries in the order of Python's `sorted`, or `None` if the keys cannot be compared.
    pub fn sorted(&self) -> Option<Vec<(&Value, &Value)>> {
        let number = |key: &Value| key.as_bool().map(f64::from).or(key.as_float());
        let mut entries: Vec<_> = self.iter().collect();
        if self.keys().all(|key| key.as_bytes().is_some()) {
            entries.sort_unstable_by_key(|(key, _)| key.as_bytes());
        } else if self.keys().all(|key| number(key).is_some()) {
            let rank = |key| number(key).unwrap_or_default();
            entries.sort_unstable_by(|(a, _), (b, _)| {
                rank(a).total_cmp(&rank(b)).then(a.as_int().cmp(&b.as_int()))
            });
        } else if self.len() > 1 {
            return None;
        }
        Some(entries)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.write_str(text),
            other => other.repr().fmt(f),
        }
    }
}

pub struct Repr<'a>(&'a Value);

impl Display for Repr<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self.0 {
            Value::Null => f.write_str("None"),
            Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Value::Int(number) => write!(f, "{number}"),
            Value::Float(number) => f.write_str(&float_repr(*number)),
            Value::Str(text) => write_quoted(f, text.chars(), is_printable),
            Value::Bytes(bytes) => {
                f.write_char('b')?;
                write_quoted(f, bytes.iter().copied().map(char::from), |c| matches!(c, ' '..='~'))
            }
            Value::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", comma(index), item.repr())?;
                }
                f.write_char(']')
            }
            Value::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", comma(index), key.repr(), value.repr())?;
                }
                f.write_char('}')
            }
        }
    }
}

/// `str.isprintable`, less the table of unassigned code points.
fn is_printable(c: char) -> bool {
    let invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || invisible)
}

fn write_quoted(
    f: &mut Formatter<'_>,
    chars: impl Iterator<Item = char> + Clone,
    printable: fn(char) -> bool,
) -> fmt::Result {
    let has = |wanted| chars.clone().any(|c| c == wanted);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in chars {
        match c {
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            _ if c == quote || c == '\\' => write!(f, "\\{c}")?,
            _ if printable(c) => f.write_char(c)?,
            '\0'..='\u{ff}' => write!(f, "\\x{:02x}", u32::from(c))?,
            _ => write!(f, "\\u{:04x}", u32::from(c))?,
        }
    }
    f.write_char(quote)
}

/// Python's `repr()` of a float: the shortest digits, with an exponent outside 1e-4 to 1e16.
pub fn float_repr(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    // Rust's `Debug` has the same digits and the same thresholds, but no padding in the exponent.
    let text = format!("{number:?}");
    match text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, list, map};

    #[test]
    fn prints_as_python_does() {
        let value = Value::from(list![
            true,
            (),
            "it's",
            "'\"\n\u{a0}é",
            Value::Bytes(b"a\xff".to_vec()),
            map! { 1 => list![1.0, 1e16, 1.5e-5, 0.0001, f64::NEG_INFINITY] },
        ]);
        let expected = r#"[True, None, "it's", '\'"\n\xa0é', b'a\xff', {1: [1.0, 1e+16, 1.5e-05, 0.0001, -inf]}]"#;
        assert_eq!(value.to_string(), expected);
    }

    #[test]
    fn numbers_of_different_types_are_equal_in_python_alone() {
        let (ints, others) = (Value::from(list![1, 0]), Value::from(list![1.0, false]));
        assert!(ints.python_eq(&others));
        assert_ne!(ints, others);
        assert!(!Value::from("1").python_eq(&1.into()));
    }
}
