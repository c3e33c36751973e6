//! Splits MessagePack into tokens.

use rmp::Marker;
use serde::de::value::Error;

pub type Result<T> = std::result::Result<T, Error>;

pub fn fail<T>(reason: &str) -> Result<T> {
    Err(serde::de::Error::custom(reason))
}

pub enum Token<'a> {
    Nil,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    /// Not always UTF-8: this is how the master sends ciphertext.
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    Ext(i8, &'a [u8]),
    /// So many items follow.
    Array(usize),
    /// So many keys follow, each with its value.
    Map(usize),
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn unsigned(&mut self, width: usize) -> Option<u64> {
        Some(self.take(width)?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    }

    fn length(&mut self, width: usize) -> Option<usize> {
        self.unsigned(width)?.try_into().ok()
    }

    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.length(width)?;
        self.take(length)
    }

    fn ext(&mut self, length: usize) -> Option<Token<'a>> {
        Some(Token::Ext(i8::from_be_bytes(self.array()?), self.take(length)?))
    }

    fn sized_ext(&mut self, width: usize) -> Option<Token<'a>> {
        let length = self.length(width)?;
        self.ext(length)
    }

    fn try_token(&mut self) -> Option<Token<'a>> {
        Some(match Marker::from_u8(*self.0.split_off_first()?) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(number) => Token::Unsigned(number.into()),
            Marker::U8 => Token::Unsigned(self.unsigned(1)?),
            Marker::U16 => Token::Unsigned(self.unsigned(2)?),
            Marker::U32 => Token::Unsigned(self.unsigned(4)?),
            Marker::U64 => Token::Unsigned(self.unsigned(8)?),
            Marker::FixNeg(number) => Token::Signed(number.into()),
            Marker::I8 => Token::Signed(i8::from_be_bytes(self.array()?).into()),
            Marker::I16 => Token::Signed(i16::from_be_bytes(self.array()?).into()),
            Marker::I32 => Token::Signed(i32::from_be_bytes(self.array()?).into()),
            Marker::I64 => Token::Signed(i64::from_be_bytes(self.array()?)),
            Marker::F32 => Token::Float(f32::from_be_bytes(self.array()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.array()?)),
            Marker::FixStr(length) => Token::Str(self.take(length.into())?),
            Marker::Str8 => Token::Str(self.sized(1)?),
            Marker::Str16 => Token::Str(self.sized(2)?),
            Marker::Str32 => Token::Str(self.sized(4)?),
            Marker::Bin8 => Token::Bytes(self.sized(1)?),
            Marker::Bin16 => Token::Bytes(self.sized(2)?),
            Marker::Bin32 => Token::Bytes(self.sized(4)?),
            Marker::FixArray(count) => Token::Array(count.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(count) => Token::Map(count.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.ext(1)?,
            Marker::FixExt2 => self.ext(2)?,
            Marker::FixExt4 => self.ext(4)?,
            Marker::FixExt8 => self.ext(8)?,
            Marker::FixExt16 => self.ext(16)?,
            Marker::Ext8 => self.sized_ext(1)?,
            Marker::Ext16 => self.sized_ext(2)?,
            Marker::Ext32 => self.sized_ext(4)?,
            Marker::Reserved => return None,
        })
    }

    pub fn token(&mut self) -> Result<Token<'a>> {
        self.try_token().map_or_else(|| fail("it is cut short, or has a reserved marker"), Ok)
    }

    /// Takes the next token if it is nil.
    pub fn take_nil(&mut self) -> bool {
        let is_nil = self.0.first() == Some(&Marker::Null.to_u8());
        self.0 = &self.0[usize::from(is_nil)..];
        is_nil
    }

    /// Passes over one value, however deep.
    pub fn skip(&mut self) -> Result<()> {
        let mut left = 1usize;
        while left > 0 {
            left = (left - 1).saturating_add(match self.token()? {
                Token::Array(count) => count,
                Token::Map(count) => count.saturating_mul(2),
                _ => 0,
            });
        }
        Ok(())
    }
}
