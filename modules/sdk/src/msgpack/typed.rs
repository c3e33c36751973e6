//! Feeds tokens to `serde`, for the shapes that [`encode`](super::encode) writes.
//!
//! The decoder of `rmp-serde` repeats all of its cases for each type that it reads, which would be
//! an eighth of the agent's code.

use serde::de::value::{BorrowedStrDeserializer, Error};
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::reader::{Reader, Result, Token, fail};

const EXT_DATETIME: i8 = 78;

impl<'de> Reader<'de> {
    fn text(&mut self) -> Result<&'de str> {
        match self.token()? {
            Token::Str(bytes) => str::from_utf8(bytes).or_else(|_| fail("a text is not UTF-8")),
            _ => fail("expected text"),
        }
    }

    fn items(&mut self) -> Result<Items<'_, 'de>> {
        let Token::Array(left) = self.token()? else { return fail("expected a list") };
        Ok(Items { reader: self, left })
    }

    fn entries(&mut self) -> Result<Items<'_, 'de>> {
        let Token::Map(left) = self.token()? else { return fail("expected a map") };
        Ok(Items { reader: self, left })
    }

    /// A variant is its name, or a map from its name to its content.
    fn variant(&mut self) -> Result<Variant<'_, 'de>> {
        let start = self.0;
        let has_content = matches!(self.token()?, Token::Map(1));
        if !has_content {
            self.0 = start;
        }
        Ok(Variant { name: self.text()?, has_content, reader: self })
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::Nil => visitor.visit_unit(),
            Token::Bool(flag) => visitor.visit_bool(flag),
            Token::Signed(number) => visitor.visit_i64(number),
            Token::Unsigned(number) => visitor.visit_u64(number),
            Token::Float(number) => visitor.visit_f64(number),
            Token::Str(bytes) => match str::from_utf8(bytes) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(bytes),
            },
            Token::Bytes(bytes) => visitor.visit_bytes(bytes),
            Token::Ext(code, bytes) => match datetime(code, bytes) {
                Some(text) => visitor.visit_str(&text),
                None => visitor.visit_bytes(bytes),
            },
            Token::Array(left) => visitor.visit_seq(Items { reader: self, left }),
            Token::Map(left) => visitor.visit_map(Items { reader: self, left }),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.take_nil() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(self.items()?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        match self.items()? {
            items if items.left == length => visitor.visit_seq(items),
            _ => fail("a list has the wrong length"),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(self.entries()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self.variant()?)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.skip()?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct
        tuple_struct map
    }
}

/// The text that Python prints for a date and time.
fn datetime(code: i8, bytes: &[u8]) -> Option<String> {
    let stamp = str::from_utf8(bytes).ok()?;
    (code == EXT_DATETIME && stamp.is_ascii() && stamp.len() > 9).then(|| {
        let time = stamp[9..].trim_end_matches(".000000");
        format!("{}-{}-{} {time}", &stamp[..4], &stamp[4..6], &stamp[6..8])
    })
}

/// The rest of a list or of a map.
struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.reader)
    }

    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}

struct Variant<'a, 'de> {
    name: &'de str,
    has_content: bool,
    reader: &'a mut Reader<'de>,
}

impl<'a, 'de> Variant<'a, 'de> {
    fn content(self) -> Result<&'a mut Reader<'de>> {
        if self.has_content { Ok(self.reader) } else { fail("a variant lacks its content") }
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        if self.has_content { self.reader.skip() } else { Ok(()) }
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self.content()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.content()?.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _fields: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_map(self.content()?.entries()?)
    }
}
