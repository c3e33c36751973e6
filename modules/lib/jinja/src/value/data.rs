//! Crossing between a template's shared values and the plain data that modules exchange.

use pinch_sdk::{Map, Value as Data};

use super::{Class, Dict, Entries, Key, List, Object, Tripwire, Value, sort_by_keys};
use crate::error::{Result, fail};
use crate::limits::{self, Charge};

/// Makes template values from data.
pub struct Import<'a> {
    /// Tells which maps would be an `OrderedDict` in Salt.
    pub is_ordered: &'a dyn Fn(&Map) -> bool,
    pub tripwire: Option<&'a Tripwire>,
}

impl Import<'_> {
    pub const PLAIN: Import<'static> = Import { is_ordered: &|_| false, tripwire: None };
    pub const ORDERED: Import<'static> = Import { is_ordered: &|_| true, tripwire: None };

    pub fn value(&self, data: &Data) -> Result<Value> {
        self.nested(data, 0)
    }

    fn nested(&self, data: &Data, depth: usize) -> Result<Value> {
        let depth = limits::descend(depth)?;
        let tripwire = || self.tripwire.cloned();
        Ok(match data {
            Data::Null => Value::None,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) => Value::Int(*number),
            Data::Float(number) => Value::Float(*number),
            Data::Str(text) => text.as_str().into(),
            Data::Bytes(bytes) => bytes.as_slice().into(),
            Data::List(items) => {
                let items = items.iter().map(|item| self.nested(item, depth));
                Value::List(List::with(items.collect::<Result<_>>()?, Class::Plain, tripwire()))
            }
            Data::Map(map) => {
                let mut entries = Entries::with_capacity(map.len());
                for (key, value) in map {
                    entries.insert(self.key(key, depth)?, self.nested(value, depth)?);
                }
                let class = if (self.is_ordered)(map) { Class::Ordered } else { Class::Plain };
                Value::Dict(Dict::with(entries, class, tripwire()))
            }
        })
    }

    fn key(&self, key: &Data, depth: usize) -> Result<Key> {
        Key::new(match self.nested(key, depth)? {
            Value::List(items) => Value::Tuple(items),
            other => other,
        })
    }

    /// Makes `target` hold what a function left in its copy. The dicts inside it stay the same
    /// objects, so that other names for them see the change too.
    pub fn write_back(&self, target: &Value, data: &Data) -> Result<()> {
        match (target, data) {
            (Value::Dict(dict), Data::Map(map)) => {
                let mut entries = Entries::with_capacity(map.len());
                for (key, new) in map {
                    let key = self.key(key, 0)?;
                    let old = dict.read().get(&key).cloned();
                    entries.insert(key, self.reuse(old, new)?);
                }
                dict.edit(|content| *content = entries);
            }
            (Value::List(list), Data::List(items)) => {
                let items = items.iter().map(|item| self.value(item)).collect::<Result<_>>()?;
                list.edit(|content| *content = items);
            }
            _ => {}
        }
        Ok(())
    }

    fn reuse(&self, old: Option<Value>, new: &Data) -> Result<Value> {
        match (old, new) {
            (Some(old @ Value::Dict(_)), Data::Map(_)) => self.write_back(&old, new).map(|()| old),
            (Some(old), _) if Export::argument().data(&old)? == *new => Ok(old),
            _ => self.value(new),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Argument,
    Json,
    Yaml,
}

/// Makes data from template values. A list that is named twice is copied twice, so the copy
/// counts against the memory limit for as long as this lives.
pub struct Export {
    purpose: Purpose,
    charge: Charge,
    /// The keys of each `OrderedDict` met.
    ordered: Vec<Vec<Data>>,
}

impl Export {
    fn new(purpose: Purpose) -> Self {
        Self { purpose, charge: Charge::default(), ordered: Vec::new() }
    }

    pub fn argument() -> Self {
        Self::new(Purpose::Argument)
    }

    pub fn json() -> Self {
        Self::new(Purpose::Json)
    }

    pub fn yaml() -> Self {
        Self::new(Purpose::Yaml)
    }

    pub fn data(&mut self, value: &Value) -> Result<Data> {
        self.nested(value, 0)
    }

    /// Whether a map that a function returned looks like an `OrderedDict` that it was given.
    pub fn was_ordered(&self, map: &Map) -> bool {
        limits::scan(self.ordered.len() * size_of::<Data>());
        self.ordered.iter().any(|keys| keys.iter().eq(map.keys()))
    }

    fn nested(&mut self, value: &Value, depth: usize) -> Result<Data> {
        let depth = limits::descend(depth)?;
        self.charge.add(2 * size_of::<Data>() + value.as_str().map_or(0, str::len))?;
        value.check_strict()?;
        let is_argument = self.purpose == Purpose::Argument;
        Ok(match value {
            Value::None => Data::Null,
            Value::Bool(flag) => Data::Bool(*flag),
            Value::Int(number) => Data::Int(*number),
            Value::Float(number) => Data::Float(*number),
            Value::Str(text) | Value::Markup(text) => Data::from(&**text),
            Value::Bytes(bytes) => {
                self.charge.add(bytes.len())?;
                Data::Bytes(bytes.to_vec())
            }
            Value::Big(_) => self.nested(&value.to_string_value()?, depth)?,
            Value::Dict(dict) => Data::Map(self.map(dict, depth)?),
            Value::Undefined(_) if is_argument => Data::from(""),
            Value::Undefined(_) if self.purpose == Purpose::Yaml => Data::Null,
            _ if value.is_iterable() && !value.is_undefined() => {
                let items = value.iter()?.map(|item| self.nested(&item?, depth));
                Data::List(items.collect::<Result<_>>()?)
            }
            _ if is_argument && matches!(value.as_object(), Some(Object::Module { .. })) => {
                self.nested(&value.to_string_value()?, depth)?
            }
            _ => return value.check_defined().and_then(|()| self.refuse(value)),
        })
    }

    fn refuse(&self, value: &Value) -> Result<Data> {
        let name = value.type_name();
        match self.purpose {
            Purpose::Argument => fail!("an object of type {name} cannot be passed to a function"),
            _ => fail!("Object of type {name} is not serializable"),
        }
    }

    fn map(&mut self, dict: &Dict, depth: usize) -> Result<Map> {
        let keys = dict.keys();
        let keys = match self.purpose {
            // PyYAML leaves the order alone where keys cannot be compared.
            Purpose::Yaml if dict.class == Class::Plain => {
                sort_by_keys(keys.clone(), &keys, false).unwrap_or(keys)
            }
            _ => keys,
        };
        let mut map = Map::new();
        for key in keys {
            let value = dict.get(&key)?.unwrap_or_default();
            map.insert(self.nested(&key, depth)?, self.nested(&value, depth)?);
        }
        if self.purpose == Purpose::Argument && dict.class == Class::Ordered {
            self.ordered.push(map.keys().cloned().collect());
        }
        Ok(map)
    }
}
