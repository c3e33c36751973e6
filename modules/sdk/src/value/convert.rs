//! Conversions between Rust types and values.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Map, Value};
use crate::{Error, Result};

macro_rules! into_value {
    ($($name:ident: $from:ty => $value:expr),* $(,)?) => {$(
        impl From<$from> for Value {
            fn from($name: $from) -> Self {
                $value
            }
        }
    )*};
}

into_value! {
    _unit: () => Value::Null,
    flag: bool => Value::Bool(flag),
    number: f64 => Value::Float(number),
    text: String => Value::Str(text),
    text: &String => Value::Str(text.clone()),
    text: &str => Value::Str(text.to_owned()),
    path: &Path => Value::text_or_bytes(path.as_os_str().as_encoded_bytes().to_vec()),
    path: PathBuf => Value::from(path.as_path()),
    map: Map => Value::Map(map),
    value: &Value => value.clone(),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// A type that an argument or an option can be read as.
///
/// Salt parses what the operator types as YAML before anyone knows the wanted type, so the rules
/// are lenient: `007` serves as text, and `"7"` as a number.
pub trait FromValue: Sized {
    /// Whether an argument of this type may be omitted.
    const OPTIONAL: bool = false;

    /// The error says what was expected and never quotes the value, which may be a secret.
    fn from_value(value: Value) -> Result<Self>;

    /// What an omitted argument becomes, if the type is optional: by default the same as `None`.
    fn absent() -> Option<Self> {
        if Self::OPTIONAL { Self::from_value(Value::Null).ok() } else { None }
    }
}

impl Value {
    /// The error for a [`FromValue`] that cannot use this value.
    pub fn mismatch(&self, expected: &str) -> Error {
        Error::signature(format!("expected {expected}, got {}", self.type_name()))
    }
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) => Ok(text),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
            other => Err(other.mismatch("text")),
        }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: Value) -> Result<Self> {
        use std::os::unix::ffi::OsStringExt;
        match value {
            Value::Bytes(bytes) => Ok(std::ffi::OsString::from_vec(bytes).into()),
            other => String::from_value(other).map(Self::from),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match &value {
            Value::Null | Value::Bool(_) | Value::Int(_) => Ok(value.is_truthy()),
            Value::Str(text) => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Ok(true),
                // `None` is how a template prints a missing setting.
                "false" | "no" | "off" | "0" | "none" | "" => Ok(false),
                _ => Err(value.mismatch("True or False")),
            },
            _ => Err(value.mismatch("True or False")),
        }
    }
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl From<$int> for Value {
            fn from(number: $int) -> Self {
                i64::try_from(number).map_or_else(|_| Self::Str(number.to_string()), Self::Int)
            }
        }

        impl FromValue for $int {
            fn from_value(value: Value) -> Result<Self> {
                let number = match &value {
                    Value::Int(number) => Some(i128::from(*number)),
                    Value::Float(number) if number.fract() == 0.0 => Some(*number as i128),
                    Value::Str(text) => text.trim().parse().ok(),
                    _ => None,
                };
                let number = number.ok_or_else(|| value.mismatch("a whole number"))?;
                Self::try_from(number).map_err(|_| {
                    Error::signature(format!("expected a number from {} to {}", Self::MIN, Self::MAX))
                })
            }
        }
    )*};
}

// No `u8`: a `Vec<u8>` must not turn into a list of numbers by accident.
integers!(i32, i64, u16, u32, u64, usize);

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        let parsed = || value.as_str()?.trim().parse().ok();
        value.as_float().or_else(parsed).ok_or_else(|| value.mismatch("a number"))
    }
}

/// A number of seconds, capped at ten years so that adding it to the present cannot overflow.
impl FromValue for Duration {
    fn from_value(value: Value) -> Result<Self> {
        const TEN_YEARS: f64 = 10.0 * 365.0 * 86_400.0;
        match f64::from_value(value)? {
            seconds if seconds >= 0.0 => Ok(Self::from_secs_f64(seconds.min(TEN_YEARS))),
            _ => Err(Error::signature("expected a number of seconds, zero or more")),
        }
    }
}

impl FromValue for Map {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Map(map) => Ok(map),
            other => Err(other.mismatch("a mapping")),
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            other => Err(other.mismatch("a list")),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

/// A list, or a single item standing for a list of one. `None` is the empty list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: FromValue> FromValue for OneOrMany<T> {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self(Vec::new())),
            Value::List(_) => Vec::from_value(value).map(Self),
            single => Ok(Self(vec![T::from_value(single)?])),
        }
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_serve_as_text_and_text_as_numbers() {
        assert_eq!(Value::from(true).parse::<String>().unwrap(), "True");
        assert_eq!(Value::from(" 7").parse::<u16>().unwrap(), 7);
        assert!(!Value::from("Off").parse::<bool>().unwrap());
    }

    #[test]
    fn errors_name_the_type_and_not_the_value() {
        let error = Value::from("hunter2").parse::<i64>().unwrap_err();
        assert_eq!(error.message, "expected a whole number, got str");
        let error = Value::from(70_000).parse::<u16>().unwrap_err();
        assert_eq!(error.message, "expected a number from 0 to 65535");
    }

    #[test]
    fn durations_are_bounded_at_both_ends() {
        assert!(Value::from(-1).parse::<Duration>().is_err());
        assert!(Value::from(f64::NAN).parse::<Duration>().is_err());
        assert_eq!(Value::from(f64::INFINITY).parse::<Duration>().unwrap().as_secs(), 315_360_000);
    }
}
