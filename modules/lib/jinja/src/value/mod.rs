//! Python's values, as far as a template can tell.

mod arithmetic;
mod compare;
mod containers;
mod data;
pub mod heap;
mod index;
mod iterate;
mod number;
mod object;
mod print;

pub use arithmetic::Operator;
pub use compare::{Comparison, sort_by_keys};
pub use containers::{Class, Dict, Entries, Key, List, Tripwire};
pub use data::{Export, Import};
use heap::{Counted, Shared, Text};
pub use iterate::{Iter, Yield};
pub use number::{Big, parse_float, parse_int};
pub use object::{Object, Range, View};
pub use print::{double_quoted, escape_html};

use crate::error::{Error, Kind, Result, fail};
use crate::limits::Buffer;

#[derive(Clone, Default)]
pub enum Value {
    Undefined(Undefined),
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only for what `Int` cannot hold.
    Big(Big),
    Float(f64),
    Str(Text),
    /// Text that escapes whatever is added to it. Salt's `json` and `yaml` filters return this.
    Markup(Text),
    Bytes(Counted<[u8]>),
    List(List),
    Tuple(List),
    Dict(Dict),
    /// The keys are the members.
    Set(Dict),
    Object(Shared<Object>),
}

/// Stands for something that is missing, until it is used.
#[derive(Clone)]
pub struct Undefined {
    pub reason: Text,
    /// Whether printing, testing, comparing and iterating fail too.
    pub strict: bool,
}

impl Undefined {
    pub fn error(&self) -> Error {
        Error::new(Kind::Undefined, &*self.reason)
    }
}

impl Value {
    pub fn tuple(items: Vec<Value>) -> Self {
        Self::Tuple(List::of(items))
    }

    pub fn pair(first: Value, second: Value) -> Self {
        Self::tuple(vec![first, second])
    }

    pub fn markup(text: &str) -> Self {
        Self::Markup(text.into())
    }

    pub fn dict(pairs: Vec<(Value, Value)>) -> Result<Self> {
        Self::dict_of_class(pairs, Class::Plain)
    }

    pub fn dict_of_class(pairs: Vec<(Value, Value)>, class: Class) -> Result<Self> {
        let mut entries = Entries::with_capacity(pairs.len());
        for (key, value) in pairs {
            entries.insert(Key::new(key)?, value);
        }
        Ok(Self::Dict(Dict::with(entries, class, None)))
    }

    /// Python orders a set by hash, which for small numbers is their own order.
    pub fn set(mut members: Vec<Value>) -> Result<Self> {
        if members.iter().all(|member| member.as_int().is_some()) {
            members = sort_by_keys(members.clone(), &members, false)?;
        }
        let mut entries = Entries::new();
        for member in members {
            entries.insert(Key::new(member)?, Self::None);
        }
        Ok(Self::Set(Dict::of(entries)))
    }

    /// Text of the same class as this.
    pub fn like(&self, text: &str) -> Self {
        if self.is_markup() { Self::markup(text) } else { text.into() }
    }

    pub fn is_markup(&self) -> bool {
        matches!(self, Self::Markup(_))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// Fails for anything undefined.
    pub fn check_defined(&self) -> Result<()> {
        if let Self::Undefined(undefined) = self { Err(undefined.error()) } else { Ok(()) }
    }

    /// Fails for what is undefined, unless that is allowed to pass as empty.
    pub fn check_strict(&self) -> Result<()> {
        match self {
            Self::Undefined(undefined) if undefined.strict => Err(undefined.error()),
            _ => Ok(()),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) | Self::Markup(text) = self { Some(text) } else { None }
    }

    /// The items of a list or a tuple.
    pub fn as_sequence(&self) -> Option<&List> {
        if let Self::List(items) | Self::Tuple(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The error for a value that is not what was needed. It never quotes the value.
    pub fn mismatch(&self, expected: &str) -> Error {
        match self {
            Self::Undefined(undefined) => undefined.error(),
            _ => Error::runtime(format!("expected {expected}, got {}", self.type_name())),
        }
    }

    pub fn need_str(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.mismatch("a string"))
    }

    pub fn need_int(&self) -> Result<i64> {
        self.as_int().ok_or_else(|| self.mismatch("an integer of at most 64 bits"))
    }

    pub fn need_dict(&self) -> Result<&Dict> {
        if let Self::Dict(dict) = self { Ok(dict) } else { Err(self.mismatch("a dict")) }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "Undefined",
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Markup(_) => "Markup",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Set(_) => "set",
            Self::Object(object) => object.type_name(),
        }
    }

    pub fn truth(&self) -> Result<bool> {
        self.check_strict()?;
        Ok(match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) | Self::Markup(text) => !text.is_empty(),
            other => other.size() != Some(0),
        })
    }

    /// The length, for the types that have one.
    pub fn size(&self) -> Option<usize> {
        Some(match self {
            Self::Undefined(undefined) if !undefined.strict => 0,
            Self::Str(text) | Self::Markup(text) => text.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) | Self::Tuple(items) => items.read().len(),
            Self::Dict(entries) | Self::Set(entries) => entries.read().len(),
            _ => match self.as_object()? {
                Object::Range(range) => range.len(),
                Object::View(_, dict) => dict.read().len(),
                _ => return None,
            },
        })
    }

    pub fn length(&self) -> Result<usize> {
        self.check_strict()?;
        match self.size() {
            Some(length) => Ok(length),
            None => fail!("object of type '{}' has no len()", self.type_name()),
        }
    }
}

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
    _unit: () => Value::None,
    flag: bool => Value::Bool(flag),
    number: i64 => Value::Int(number),
    number: usize => Value::Int(number as i64),
    number: f64 => Value::Float(number),
    c: char => Value::from(&*c.encode_utf8(&mut [0; 4])),
    text: &str => Value::Str(text.into()),
    text: String => Value::from(text.as_str()),
    text: Buffer => Value::from(&*text),
    bytes: &[u8] => Value::Bytes(bytes.into()),
    items: Vec<Value> => Value::List(List::of(items)),
    object: Object => Value::Object(Shared::new(object)),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}
