//! What the `user`, `group` and `shadow` modules share. They read the account files themselves,
//! and leave every write to the shadow suite's tools, which lock and replace them safely.
#![forbid(unsafe_code)]

mod database;
mod tool;

pub use database::Database;
use pinch_sdk::prelude::*;
pub use tool::{Tool, Verdict};

/// An argument that `None`, `False` and empty text all leave unset, as templates often give them.
#[derive(Clone, Default)]
pub struct Setting<T>(pub Option<T>);

impl<T: FromValue> FromValue for Setting<T> {
    fn from_value(value: Value) -> Result<Self> {
        let unset = value.is_null() || value.as_bool() == Some(false) || value.as_str() == Some("");
        Ok(Self(if unset { None } else { Some(value.parse()?) }))
    }
}

/// Names of users or groups: a list, or text with commas between them.
#[derive(Clone, Default)]
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    fn from_value(value: Value) -> Result<Self> {
        if value.as_list().is_none() {
            let text = String::from_value(value)?;
            return Ok(Self(split_names(&text)));
        }
        let names: Vec<String> = value.parse()?;
        // The tools take them joined by commas, where one name would become two.
        if names.iter().any(|name| name.contains(',')) {
            return Err(Error::invalid("a name in a list cannot hold a comma"));
        }
        Ok(Self(names))
    }
}

fn split_names(text: &str) -> Vec<String> {
    text.split(',').filter(|name| !name.is_empty()).map(String::from).collect()
}
