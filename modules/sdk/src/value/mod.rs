//! The dynamic value that arguments, returns, grains, pillar and options are made of.

mod convert;
mod map;
mod path;
mod python;

use std::hash::{Hash, Hasher};

pub use convert::{FromValue, OneOrMany};
pub use map::Map;
pub use python::{Repr, float_repr};

/// What Python's `None`, `bool`, `int`, `float`, `str`, `bytes`, `list` and `dict` become.
///
/// `Display` is Python's `str()`. `==` is strict, so `1`, `1.0` and `True` differ;
/// [`Value::python_eq`] is the lenient one.
#[derive(Debug, Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// Larger integers are decimal strings, as Salt sends those beyond 64 bits.
    Int(i64),
    Float(f64),
    Str(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Map),
}

impl Value {
    /// Text if the bytes are UTF-8, which is how Salt tells the two apart.
    pub fn text_or_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Str)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// A float, or an integer as one.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Bytes, or text as its bytes: binary data arrives as text when it happens to be UTF-8.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Str(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The entry under `key`, if this is a map that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A copy with each scalar changed.
    pub fn map_leaves(&self, change: &dyn Fn(&Value) -> Value) -> Value {
        match self {
            Self::List(items) => items.iter().map(|item| item.map_leaves(change)).collect(),
            Self::Map(map) => {
                Self::Map(map.iter().map(|(key, item)| (key, item.map_leaves(change))).collect())
            }
            leaf => change(leaf),
        }
    }

    /// A copy that is safe to show. As in Salt, empty values, zero and `False` stay visible.
    pub fn masked(&self) -> Value {
        const MASK: &str = "**********";
        self.map_leaves(&|leaf| match leaf {
            _ if !leaf.is_truthy() => leaf.clone(),
            Self::Bytes(_) => Self::Bytes(MASK.into()),
            _ => MASK.into(),
        })
    }

    /// Converts to a Rust type by the rules of argument binding.
    pub fn parse<T: FromValue>(self) -> crate::Result<T> {
        T::from_value(self)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            // By bits, so that a NaN can be a map key.
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Str(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.len().hash(state),
        }
    }
}

/// Builds a [`Map`]: `map! { "pid" => 7, "stdout" => text }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as ::std::iter::FromIterator<($crate::Value, $crate::Value)>>::from_iter([
            $(($crate::Value::from($key), $crate::Value::from($value))),*
        ])
    };
}

/// Builds a `Vec<Value>` from values of mixed types: `list!["eth0", 1500]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        ::std::vec::Vec::<$crate::Value>::from([$($crate::Value::from($item)),*])
    };
}
