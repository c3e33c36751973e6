//! Filters, tests and global functions. Where Salt has one of the same name as Jinja, Salt's wins.

mod args;
mod combinations;
mod data;
mod device;
mod globals;
mod html;
mod network;
mod numbers;
mod patterns;
mod predicates;
mod query;
mod sequences;
mod serialize;
mod sets;
mod text;

pub use args::{Arg, Args};
pub use globals::{cycler_method, global};
pub use predicates::test;

use crate::engine::Engine;
use crate::error::Result;
use crate::value::{Object, Value};

/// A filter or a test with its subject, or a method with its receiver.
pub type Builtin = fn(&Engine, &Value, Args) -> Result<Value>;

/// A [`Builtin`] that takes no arguments. The body may use `?`, and gives anything that converts.
macro_rules! unary {
    (|$subject:ident| $body:expr) => {
        |_, $subject, args| {
            args.none()?;
            Ok($crate::value::Value::from($body))
        }
    };
}
pub(crate) use unary;

pub fn filter(name: &str) -> Option<Builtin> {
    let groups = [
        text::filter,
        sequences::filter,
        serialize::filter,
        numbers::filter,
        data::filter,
        sets::filter,
        patterns::filter,
        device::filter,
        network::filter,
        combinations::filter,
        html::filter,
    ];
    groups.iter().find_map(|find| find(name))
}

pub fn bound(name: &str, function: Builtin, receiver: &Value) -> Value {
    Object::Builtin { name: name.into(), function, receiver: receiver.clone() }.into()
}

/// A dict with fixed names for keys.
fn record<const N: usize>(fields: [(&str, Value); N]) -> Result<Value> {
    Value::dict(fields.map(|(name, value)| (name.into(), value)).into())
}
