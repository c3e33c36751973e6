//! Going through the items of a value.

use std::cell::RefCell;

use super::{List, Object, Value, View, heap};
use crate::error::{Result, fail};
use crate::limits::{self, Charge};

/// Follows a list as it grows, as Python does. A dict is taken as it was at the start.
pub struct Iter {
    source: Value,
    position: usize,
}

impl Iter {
    pub fn over(items: Vec<Value>) -> Self {
        Self { source: Value::List(List::of(items)), position: 0 }
    }

    fn advance(&mut self) -> Result<Option<Value>> {
        limits::step()?;
        heap::collect();
        let (at, mut width) = (self.position, 1);
        let item = match (&self.source, self.source.as_object()) {
            (Value::Str(text) | Value::Markup(text), _) => text[at..].chars().next().map(|c| {
                width = c.len_utf8();
                c.into()
            }),
            (Value::Bytes(bytes), _) => bytes.get(at).map(|byte| i64::from(*byte).into()),
            (Value::List(items) | Value::Tuple(items), _) => items.read().get(at).cloned(),
            (_, Some(Object::Range(range))) => range.get(at).map(Value::Int),
            (_, Some(Object::Generator { items, failure })) => {
                match (items.borrow_mut().advance()?, failure) {
                    (None, Some(failure)) => return Err(failure.clone()),
                    (item, _) => item,
                }
            }
            _ => None,
        };
        if item.is_some() {
            self.position += width;
        }
        Ok(item)
    }
}

impl Iterator for Iter {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Result<Value>> {
        self.advance().transpose()
    }
}

impl Value {
    pub fn is_iterable(&self) -> bool {
        self.size().is_some() || matches!(self.as_object(), Some(Object::Generator { .. }))
    }

    pub fn iter(&self) -> Result<Iter> {
        self.check_strict()?;
        Ok(match (self, self.as_object()) {
            (Self::Dict(dict) | Self::Set(dict), _) | (_, Some(Object::View(View::Keys, dict))) => {
                Iter::over(dict.keys())
            }
            (_, Some(Object::View(View::Values, dict))) => {
                Iter::over(dict.read().values().cloned().collect())
            }
            (_, Some(Object::View(View::Items, dict))) => {
                limits::reserve(dict.read().len() * 8 * size_of::<Value>())?;
                Iter::over(dict.pairs().into_iter().map(|(k, v)| Self::pair(k, v)).collect())
            }
            _ if self.is_iterable() => Iter { source: self.clone(), position: 0 },
            _ => fail!("'{}' object is not iterable", self.type_name()),
        })
    }

    pub fn to_vec(&self) -> Result<Vec<Value>> {
        self.map_items(&mut Ok)
    }

    pub fn map_items(&self, map: &mut dyn FnMut(Value) -> Result<Value>) -> Result<Vec<Value>> {
        let (mut items, charge) = (Vec::new(), Charge::default());
        for item in self.iter()? {
            charge.add(size_of::<Value>())?;
            items.push(map(item?)?);
        }
        Ok(items)
    }

    /// Exactly `count` items, as for `a, b = value`.
    pub fn unpack(&self, count: usize) -> Result<Vec<Value>> {
        let items = self.iter()?.take(count + 1).collect::<Result<Vec<_>>>()?;
        match items.len() {
            got if got < count => {
                fail!("not enough values to unpack (expected {count}, got {got})")
            }
            got if got > count => fail!("too many values to unpack (expected {count})"),
            _ => Ok(items),
        }
    }

    /// The entries of a dict, or of a sequence of pairs.
    pub fn to_pairs(&self) -> Result<Vec<(Value, Value)>> {
        if let Self::Dict(dict) = self {
            return Ok(dict.pairs());
        }
        let pair = |item: Result<Value>| {
            let items = item?.unpack(2)?;
            Ok((items[0].clone(), items[1].clone()))
        };
        self.iter()?.map(pair).collect()
    }

    /// A generator of the items that `produce` yields.
    pub fn generator(produce: impl FnOnce(&mut Yield) -> Result<()>) -> Self {
        let mut output = Yield::default();
        let failure = produce(&mut output).err();
        Object::Generator { items: RefCell::new(Iter::over(output.items)), failure }.into()
    }
}

/// Collects items, within the limits.
#[derive(Default)]
pub struct Yield {
    items: Vec<Value>,
    charge: Charge,
}

impl Yield {
    pub fn push(&mut self, item: impl Into<Value>) -> Result<()> {
        limits::step()?;
        self.items.push(item.into());
        self.charge.add(size_of::<Value>())
    }

    pub fn into_list(self) -> Value {
        self.items.into()
    }
}
