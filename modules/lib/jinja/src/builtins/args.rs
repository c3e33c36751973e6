//! The arguments of a call, and binding them as Python does.

use crate::error::{Error, Result, fail};
use crate::limits;
use crate::value::Value;
use crate::value::heap::Text;

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Text, Value)>,
}

impl From<Vec<Value>> for Args {
    fn from(positional: Vec<Value>) -> Self {
        Self { positional, keywords: Vec::new() }
    }
}

impl Args {
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.keywords.iter().find(|(keyword, _)| **keyword == *name).map(|(_, value)| value)
    }

    pub fn add_keyword(&mut self, name: &str, value: Value) -> Result<()> {
        limits::scan(self.keywords.len() * size_of::<Value>());
        limits::step()?;
        if self.keyword(name).is_some() {
            fail!("got multiple values for keyword argument '{name}'");
        }
        self.keywords.push((name.into(), value));
        Ok(())
    }

    pub fn take_keyword(&mut self, name: &str) -> Option<Value> {
        let index = self.keywords.iter().position(|(keyword, _)| **keyword == *name)?;
        Some(self.keywords.remove(index).1)
    }

    /// Takes the first positional argument.
    pub fn shift(&mut self) -> Option<Value> {
        (!self.positional.is_empty()).then(|| self.positional.remove(0))
    }

    /// These arguments after `first`.
    pub fn after(mut self, first: &Value) -> Self {
        self.positional.insert(0, first.clone());
        self
    }

    pub fn keyword_pairs(&self) -> Vec<(Value, Value)> {
        self.keywords
            .iter()
            .map(|(name, value)| (Value::Str(name.clone()), value.clone()))
            .collect()
    }

    pub fn bind<const N: usize>(self, names: [&'static str; N]) -> Result<[Arg; N]> {
        let mut bound = names.map(|name| Arg { name, value: None });
        self.fill(&mut bound)?;
        Ok(bound)
    }

    fn fill(self, bound: &mut [Arg]) -> Result<()> {
        if self.positional.len() > bound.len() {
            fail!("expected at most {} argument(s), got {}", bound.len(), self.positional.len());
        }
        for (arg, value) in bound.iter_mut().zip(self.positional) {
            arg.value = Some(value);
        }
        for (name, value) in self.keywords {
            match bound.iter_mut().find(|arg| arg.name == &*name) {
                Some(arg) if arg.value.is_none() => arg.value = Some(value),
                Some(arg) => fail!("got multiple values for argument '{}'", arg.name),
                None => fail!("got an unexpected keyword argument '{}'", &*name),
            }
        }
        Ok(())
    }

    pub fn none(self) -> Result<()> {
        self.fill(&mut [])
    }

    pub fn optional(self, name: &'static str) -> Result<Arg> {
        self.bind([name]).map(|[arg]| arg)
    }

    pub fn one(self, name: &'static str) -> Result<Value> {
        self.optional(name)?.value()
    }

    pub fn only_positional(mut self) -> Result<Vec<Value>> {
        let positional = std::mem::take(&mut self.positional);
        self.none().map(|()| positional)
    }
}

/// One parameter. The methods without a default insist that it was given.
pub struct Arg {
    name: &'static str,
    value: Option<Value>,
}

impl Arg {
    pub fn value(self) -> Result<Value> {
        self.value
            .ok_or_else(|| Error::runtime(format!("missing required argument '{}'", self.name)))
    }

    pub fn or(self, default: impl Into<Value>) -> Value {
        self.value.unwrap_or_else(|| default.into())
    }

    /// The value, unless it was omitted or is `None`.
    pub fn given(self) -> Option<Value> {
        self.value.filter(|value| !value.is_none())
    }

    pub fn text(self) -> Result<Text> {
        let value = self.value()?;
        value.need_str()?;
        value.to_text()
    }

    pub fn optional_text(self) -> Result<Option<Text>> {
        if matches!(self.value, None | Some(Value::None)) {
            Ok(None)
        } else {
            self.text().map(Some)
        }
    }

    pub fn text_or(self, default: &str) -> Result<Text> {
        Ok(self.optional_text()?.unwrap_or_else(|| default.into()))
    }

    pub fn int(self) -> Result<i64> {
        self.value()?.need_int()
    }

    pub fn optional_int(self) -> Result<Option<i64>> {
        self.given().map(|value| value.need_int()).transpose()
    }

    pub fn int_or(self, default: i64) -> Result<i64> {
        Ok(self.optional_int()?.unwrap_or(default))
    }

    /// A size or a count. Less than none is none.
    pub fn size(self) -> Result<usize> {
        Ok(usize::try_from(self.int()?.max(0)).unwrap_or(usize::MAX))
    }

    pub fn size_or(self, default: usize) -> Result<usize> {
        if matches!(self.value, None | Some(Value::None)) { Ok(default) } else { self.size() }
    }

    /// How often to do something. Less than none is without limit.
    pub fn limit(self) -> Result<usize> {
        Ok(usize::try_from(self.int_or(-1)?).unwrap_or(usize::MAX))
    }

    pub fn flag(self) -> Result<bool> {
        self.or(false).truth()
    }
}
