//! MessagePack as Salt speaks it, for the wire and for the module ABI.

mod reader;
mod typed;

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Context, Map, Result, Value};
use reader::Reader;

/// The deepest nesting that any decoder accepts, which bounds recursion over decoded values.
pub const MAX_DEPTH: usize = 128;

/// Encodes in the shortest form, with 64-bit floats: what Python's encoder would write.
pub fn encode<T: Serialize + ?Sized>(message: &T) -> Vec<u8> {
    // Room for most requests between modules.
    let mut bytes = Vec::with_capacity(128);
    let mut serializer = rmp_serde::Serializer::new(&mut bytes).with_struct_map();
    message.serialize(&mut serializer).expect("writing to a vector cannot fail");
    bytes
}

/// Decodes a message from the other side of the module ABI.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    T::deserialize(&mut Reader(bytes)).context("cannot decode a message")
}

/// Decodes bytes from the network into at most `max_values` values: one byte of input can
/// become a whole [`Value`], so a limit on the input's size alone is too weak.
pub fn decode_value(bytes: &[u8], max_values: usize) -> Result<Value> {
    let seed = Bounded { depth: 0, values_left: &Cell::new(max_values) };
    seed.deserialize(&mut Reader(bytes)).context("bad MessagePack")
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Str(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Bounded { depth: 0, values_left: &Cell::new(usize::MAX) }.deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[derive(Clone, Copy)]
struct Bounded<'a> {
    depth: usize,
    values_left: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(de::Error::custom(format_args!("nested deeper than {MAX_DEPTH} levels")));
        }
        let left = self.values_left.get().checked_sub(1);
        self.values_left.set(left.ok_or_else(|| de::Error::custom("too many values"))?);
        deserializer.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::with_capacity(room_for(access.size_hint()));
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::with_capacity(room_for(access.size_hint()));
        while let Some((key, value)) = access.next_entry_seed(self, self)? {
            map.insert(key, value);
        }
        Ok(Value::Map(map))
    }
}

/// A count is the sender's word, so little is reserved on it.
fn room_for(count: Option<usize>) -> usize {
    count.unwrap_or(0).min(64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::{list, map};

    #[test]
    fn values_survive_a_round_trip_in_order() {
        let bytes = Value::Bytes(vec![0xff]);
        let value = Value::from(map! { "z" => list![(), true, -1, 1.5, bytes], 7 => "é" });
        let decoded = decode_value(&encode(&value), 100).unwrap();
        assert_eq!(decoded.to_string(), value.to_string());
    }

    #[test]
    fn a_str_that_is_not_utf8_is_bytes() {
        assert_eq!(decode_value(b"\xa2\xff\x00", 1).unwrap(), Value::Bytes(vec![0xff, 0]));
    }

    #[test]
    fn a_datetime_is_text() {
        let decoded = decode_value(b"\xc7\x18\x4e20200102T03:04:05.000000", 10).unwrap();
        assert_eq!(decoded, "2020-01-02 03:04:05".into());
    }

    #[test]
    fn depth_and_count_are_bounded() {
        let error = decode_value(&[0x91; 100_000], usize::MAX).unwrap_err();
        assert!(error.message.contains("deeper than 128"), "{error}");
        let error = decode_value(&encode(&vec![(); 11]), 10).unwrap_err();
        assert!(error.message.contains("too many values"), "{error}");
        assert!(decode_value(b"\xdd\xff\xff\xff\xff", usize::MAX).is_err());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 5000, ..Config::default() })]

        #[test]
        fn whatever_decodes_encodes_to_the_same_value(bytes: Vec<u8>) {
            if let Ok(value) = decode_value(&bytes, 1000) {
                prop_assert_eq!(decode_value(&encode(&value), 1000), Ok(value));
            }
        }

        #[test]
        fn each_marker_is_read_as_rmp_serde_reads_it(
            marker: u8,
            rest in prop::collection::vec(prop_oneof![Just(0), 0..3u8, any::<u8>()], 0..40),
        ) {
            let bytes = [&[marker], &rest[..]].concat();
            let (mut passed, mut read) = (Reader(&bytes), Reader(&bytes));
            let ours = Value::deserialize(&mut read);
            prop_assert_eq!(passed.skip().is_ok(), ours.is_ok());
            // It presents an ext value in a way of its own, and takes the reserved marker for nil.
            if let Ok(theirs) = rmp_serde::from_slice::<Value>(&bytes) && !bytes.contains(&0xc1) {
                prop_assert_eq!(ours, Ok(theirs));
                prop_assert_eq!(passed.0, read.0);
            }
        }
    }
}
