//! Lists and dicts, which every name that holds one sees change.

use std::cell::{Cell, Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::{Equivalent, IndexMap};

use super::heap::{Clear, Shared, Text};
use super::{Object, Value};
use crate::error::{Result, fail};
use crate::limits::{self, Charge};

/// Set when a container that carries it is changed. All parts of grains or pillar share one.
pub type Tripwire = Rc<Cell<bool>>;

pub struct Container<T> {
    content: RefCell<T>,
    charge: Charge,
    pub class: Class,
    tripwire: Option<Tripwire>,
}

/// The subclasses that a template can tell from the plain type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Plain,
    /// An `OrderedDict`, whose keys the `yaml` filter does not sort.
    Ordered,
    /// A tuple from `groupby`, which has `grouper` and `list`.
    Group,
}

pub type Entries = IndexMap<Key, Value>;
pub type List = Shared<Container<Vec<Value>>>;
pub type Dict = Shared<Container<Entries>>;

pub trait Content: Default + 'static {
    fn weight(&self) -> usize;
}

impl Content for Vec<Value> {
    fn weight(&self) -> usize {
        self.capacity() * size_of::<Value>()
    }
}

impl Content for Entries {
    fn weight(&self) -> usize {
        self.capacity() * 3 * size_of::<Value>()
    }
}

impl<T: Content> Clear for Container<T> {
    fn clear(&self) {
        self.content.take();
    }
}

impl<T: Content> Shared<Container<T>> {
    pub fn of(content: T) -> Self {
        Self::with(content, Class::Plain, None)
    }

    pub fn with(content: T, class: Class, tripwire: Option<Tripwire>) -> Self {
        let charge = Charge::of(content.weight());
        Self::new(Container { content: RefCell::new(content), charge, class, tripwire })
    }

    /// Nothing that runs template code may be called while this is held.
    pub fn read(&self) -> Ref<'_, T> {
        self.content.borrow()
    }

    /// `change` must not look into any value, since that value may be this one.
    pub fn edit<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        if let Some(tripwire) = &self.tripwire {
            tripwire.set(true);
        }
        self.watch();
        let mut content = self.content.borrow_mut();
        let result = change(&mut content);
        self.charge.set(content.weight());
        result
    }
}

impl Dict {
    pub fn get(&self, key: &Value) -> Result<Option<Value>> {
        Ok(self.read().get(&Key::new(key.clone())?).cloned())
    }

    pub fn field(&self, name: &str) -> Option<Value> {
        self.read().get(name).cloned()
    }

    pub fn set(&self, key: Value, value: Value) -> Result<()> {
        let key = Key::new(key)?;
        self.edit(|entries| entries.insert(key, value));
        Ok(())
    }

    pub fn keys(&self) -> Vec<Value> {
        self.read().keys().map(|key| key.0.clone()).collect()
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        self.read().iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()
    }
}

/// A value that Python can hash. `1`, `1.0` and `True` are one key.
#[derive(Clone)]
pub struct Key(Value);

impl Key {
    pub fn new(value: Value) -> Result<Self> {
        check_hashable(&value, 0)?;
        Ok(Self(value))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<Text> for Key {
    fn from(name: Text) -> Self {
        Self(Value::Str(name))
    }
}

fn check_hashable(value: &Value, depth: usize) -> Result<()> {
    value.check_strict()?;
    if let Value::Tuple(items) = value {
        let depth = limits::descend(depth)?;
        return items.read().iter().try_for_each(|item| check_hashable(item, depth));
    }
    if !value.is_hashable() {
        fail!("unhashable type: '{}'", value.type_name());
    }
    Ok(())
}

impl Value {
    /// Whether the type has a hash, whatever this one holds.
    pub fn is_hashable(&self) -> bool {
        match self {
            Self::List(_) | Self::Dict(_) | Self::Set(_) => false,
            Self::Object(object) => {
                !matches!(**object, Object::View(super::View::Keys | super::View::Items, _))
            }
            _ => true,
        }
    }
}

fn hash_value<H: Hasher>(value: &Value, state: &mut H) {
    match value {
        Value::Str(text) | Value::Markup(text) => (**text).hash(state),
        Value::Bytes(bytes) => (**bytes).hash(state),
        Value::Tuple(items) => items.read().iter().for_each(|item| hash_value(item, state)),
        // Adding zero makes -0.0 into 0.0.
        other => other.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_value(&self.0, state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        // Only a limit can fail this, and the next step will report it.
        self.0.equals(&other.0).unwrap_or(false)
    }
}

impl Eq for Key {}

impl Equivalent<Key> for str {
    fn equivalent(&self, key: &Key) -> bool {
        key.0.as_str() == Some(self)
    }
}
