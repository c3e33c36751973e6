//! Kinds of arguments that end up on a command line.

use std::ops::Deref;

use pinch_sdk::prelude::*;

/// A list, or text with commas between its items.
#[derive(Clone, Default)]
pub struct Commas(pub Vec<String>);

impl FromValue for Commas {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value {
            Value::Null | Value::Bool(false) => Vec::new(),
            Value::List(_) => value.parse()?,
            _ => {
                let text: String = value.parse()?;
                let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
                items.map(String::from).collect()
            }
        }))
    }
}

/// Text that a program will not take for an option.
#[derive(Clone)]
pub struct Word(String);

impl Word {
    pub fn new(text: &str) -> Result<Self> {
        if text.starts_with('-') && text != "-" {
            return Err(Error::invalid("a name cannot start with '-', as an option does"));
        }
        Ok(Self(text.into()))
    }
}

impl FromValue for Word {
    fn from_value(value: Value) -> Result<Self> {
        Self::new(&value.parse::<String>()?)
    }
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
