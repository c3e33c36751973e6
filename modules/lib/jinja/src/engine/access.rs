//! `a.b`, `a[b]` and `b in a`. A dot tries an attribute and then an item; brackets go the other
//! way round.

use super::Engine;
use crate::builtins::{self, Builtin};
use crate::error::Result;
use crate::python;
use crate::value::{Class, Object, Value};

impl Engine<'_> {
    pub fn attribute(&self, subject: &Value, name: &str) -> Result<Value> {
        let found = match self.own_attribute(subject, name)? {
            None => self.own_item(subject, &name.into())?,
            found => found,
        };
        found.map_or_else(|| self.missing(subject, &name.into()), Ok)
    }

    pub fn item(&self, subject: &Value, key: &Value) -> Result<Value> {
        let found = match (self.own_item(subject, key)?, key.as_str()) {
            (None, Some(name)) => self.own_attribute(subject, name)?,
            (found, _) => found,
        };
        found.map_or_else(|| self.missing(subject, key), Ok)
    }

    pub fn contains(&self, container: &Value, item: &Value) -> Result<bool> {
        match container.as_object() {
            Some(Object::Tree(_) | Object::Salt) => Ok(self.own_item(container, item)?.is_some()),
            _ => container.contains(item),
        }
    }

    pub fn missing(&self, subject: &Value, key: &Value) -> Result<Value> {
        let owner = match (subject, subject.as_object()) {
            (Value::None, _) => "None".into(),
            (_, Some(Object::SaltModule(module))) => format!("salt.{}", &**module),
            (_, Some(Object::Salt)) => "salt".into(),
            _ => format!("{} object", subject.type_name()),
        };
        Ok(self.undefined(&match key.as_str() {
            Some(_) => format!("'{owner}' has no attribute {}", &*key.repr()?),
            None => format!("{owner} has no element {}", &*key.repr()?),
        }))
    }

    fn own_item(&self, subject: &Value, key: &Value) -> Result<Option<Value>> {
        subject.check_defined()?;
        match (subject.as_object(), key.as_str()) {
            (Some(Object::Tree(tree)), _) => self.tree_entry(*tree, key),
            (Some(Object::Salt), Some(name)) => self.salt_function(name),
            _ => subject.subscript(key),
        }
    }

    pub fn own_attribute(&self, subject: &Value, name: &str) -> Result<Option<Value>> {
        subject.check_defined()?;
        let method = |function: Builtin| Some(builtins::bound(name, function, subject));
        if let Some(function) = python::method(subject, name) {
            return Ok(method(function));
        }
        Ok(match (subject, subject.as_object(), name) {
            (Value::Tuple(group), _, "grouper" | "list") if group.class == Class::Group => {
                group.read().get(usize::from(name == "list")).cloned()
            }
            (_, Some(Object::Tree(_) | Object::Salt), "get") => method(|engine, subject, args| {
                let [key, default] = args.bind(["key", "default"])?;
                Ok(engine.own_item(subject, &key.value()?)?.unwrap_or(default.or(())))
            }),
            (_, Some(Object::Tree(_)), _) if python::dict_method(name).is_some() => {
                self.own_attribute(&self.force(subject.clone())?, name)?
            }
            (_, Some(Object::Loop(state)), _) => match state.method(name) {
                Some(function) => method(function),
                None => state.attribute(self, name)?,
            },
            (_, Some(Object::Cycler { items, position }), _) => match name {
                "current" => items.read().get(position.get()).cloned(),
                _ => builtins::cycler_method(name).and_then(method),
            },
            (_, Some(object), _) => self.object_attribute(object, name)?,
            _ => None,
        })
    }

    fn object_attribute(&self, object: &Object, name: &str) -> Result<Option<Value>> {
        Ok(match (object, name) {
            (Object::Namespace(names) | Object::Module { exports: names, .. }, _) => {
                names.field(name)
            }
            (Object::Salt, _) if !name.contains('.') && self.host.has_module(name)? => {
                Some(Object::SaltModule(name.into()).into())
            }
            (Object::SaltModule(module), _) => {
                self.salt_function(&format!("{}.{name}", &**module))?
            }
            (Object::Macro(closure), _) => closure.attribute(name),
            (Object::Blocks(frame), _) => frame.block(name, 0),
            (Object::Block { frame, name, level }, "super") => frame.block(name, level + 1),
            (Object::Range(range), "start") => Some(range.start.into()),
            (Object::Range(range), "stop") => Some(range.stop.into()),
            (Object::Range(range), "step") => Some(range.step.into()),
            _ => None,
        })
    }
}
