//! The flags of `re`, with its bits and names.

use std::ops::BitOr;

use pinch_sdk::{Error, FromValue, Result, Value};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const UNICODE: Self = Self(32);
    pub const VERBOSE: Self = Self(64);
    pub const ASCII: Self = Self(256);

    const NAMES: [(Self, char, &str); 6] = [
        (Self::IGNORECASE, 'i', "ignorecase"),
        (Self::MULTILINE, 'm', "multiline"),
        (Self::DOTALL, 's', "dotall"),
        (Self::UNICODE, 'u', "unicode"),
        (Self::VERBOSE, 'x', "verbose"),
        (Self::ASCII, 'a', "ascii"),
    ];

    /// Refuses the bits that mean nothing for text, such as `re.LOCALE`.
    pub fn from_bits(bits: u32) -> Result<Self> {
        match Self::NAMES.iter().fold(bits, |rest, (flag, ..)| rest & !flag.0) {
            0 => Ok(Self(bits)),
            rest => Err(Error::invalid(format!("unsupported regular expression flag: {rest}"))),
        }
    }

    /// `MULTILINE` or `M`, in either case.
    pub fn from_name(name: &str) -> Result<Self> {
        let lower = name.to_ascii_lowercase();
        let found = Self::NAMES
            .iter()
            .find(|(_, letter, long)| lower == *long || lower.strip_prefix(*letter) == Some(""));
        let found = found.map(|(flag, ..)| *flag).or((lower == "noflag").then_some(Self::NONE));
        found.ok_or_else(|| Error::invalid(format!("Invalid re flag given: {name}")))
    }

    pub(crate) fn from_letter(wanted: char) -> Option<Self> {
        Self::NAMES.iter().find(|(_, letter, _)| *letter == wanted).map(|(flag, ..)| *flag)
    }

    /// Whether any of `flags` is set.
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    /// These flags, and `flags` too if `wanted`.
    pub fn with_if(self, flags: Self, wanted: bool) -> Self {
        if wanted { self | flags } else { self }
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A number, a name, or a list of either, as `file.replace` takes them.
impl FromValue for Flags {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self::NONE),
            Value::Str(name) if name.parse::<u32>().is_err() => Self::from_name(&name),
            Value::List(items) => {
                items.into_iter().try_fold(Self::NONE, |all, item| Ok(all | item.parse()?))
            }
            number => Self::from_bits(number.parse()?),
        }
    }
}
