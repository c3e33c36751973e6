//! A file's `encoding`. It is edited as UTF-8, in which bad bytes pass through.

use pinch_sdk::prelude::*;

const MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
enum Units {
    Utf8,
    /// One byte for each character, up to this one.
    Narrow(u8),
    Utf16 {
        is_big_endian: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Charset {
    units: Units,
    /// Whether a byte order mark comes first.
    is_marked: bool,
}

impl FromValue for Charset {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        Self::named(&value.parse::<Option<String>>()?.unwrap_or_default())
    }
}

impl Charset {
    pub const UTF8: Self = Self { units: Units::Utf8, is_marked: false };

    /// Python overlooks case and punctuation in these names.
    pub fn named(name: &str) -> Result<Self> {
        let plain = name.to_ascii_lowercase().replace(['-', '_', ' '], "");
        let units = match plain.as_str() {
            "" | "utf8" | "utf8sig" => Units::Utf8,
            "latin1" | "iso88591" => Units::Narrow(0xff),
            "ascii" | "usascii" => Units::Narrow(0x7f),
            "utf16" | "utf16le" | "utf16be" => Units::Utf16 { is_big_endian: plain == "utf16be" },
            _ => bail!("Pinch does not support the encoding '{name}'"),
        };
        Ok(Self { units, is_marked: matches!(plain.as_str(), "utf8sig" | "utf16") })
    }

    /// Takes on the byte order and the mark of a file that is not empty.
    pub fn decode(&mut self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let mut text = match &mut self.units {
            Units::Utf8 if bytes.contains(&0) => bail!("it is binary, or in another encoding"),
            Units::Utf8 => bytes,
            Units::Narrow(highest) if bytes.iter().any(|byte| byte > highest) => {
                bail!("it is not ASCII")
            }
            Units::Narrow(_) => bytes.into_iter().map(char::from).collect::<String>().into(),
            Units::Utf16 { is_big_endian } => {
                *is_big_endian |= bytes.starts_with(&[0xfe, 0xff]);
                let unit = if *is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let (pairs, odd) = bytes.as_chunks();
                let units: Vec<_> = pairs.iter().copied().map(unit).collect();
                match String::from_utf16(&units) {
                    Ok(text) if odd.is_empty() => text.into(),
                    _ => bail!("it is not UTF-16"),
                }
            }
        };
        if !text.is_empty() {
            self.is_marked = text.starts_with(MARK);
            text.drain(..if self.is_marked { MARK.len() } else { 0 });
        }
        Ok(text)
    }

    /// `lacking` gets the position of each character that has no code, and gives what stands for it.
    pub fn encode(
        self,
        text: &[u8],
        lacking: &dyn Fn(usize) -> Result<Option<u8>>,
    ) -> Result<Vec<u8>> {
        let bytes = [if self.is_marked { MARK } else { &[] }, text].concat();
        match self.units {
            Units::Utf8 => Ok(bytes),
            Units::Narrow(highest) => {
                let mut narrow = Vec::with_capacity(text.len());
                for (position, character) in String::from_utf8_lossy(&bytes).chars().enumerate() {
                    match u8::try_from(character) {
                        Ok(byte) if byte <= highest => narrow.push(byte),
                        _ => narrow.extend(lacking(position)?),
                    }
                }
                Ok(narrow)
            }
            Units::Utf16 { is_big_endian } => {
                let pair = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Ok(String::from_utf8_lossy(&bytes).encode_utf16().flat_map(pair).collect())
            }
        }
    }
}
