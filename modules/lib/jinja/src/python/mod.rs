//! The parts of Python's library that templates reach: methods, formatting and a few helpers.

mod collections;
mod encoding;
mod format;
mod number_format;
mod percent;
mod pretty;
mod str_methods;
mod text;
mod wrap;

pub use collections::{dict_method, update};
pub use encoding::encode;
pub use percent::percent;
pub use pretty::pretty;
pub use text::{Align, capitalize, has_only_case, is_space, lines, normalize_path, pad, repeat};
pub use text::{replace, strip};
pub use wrap::Wrapping;

use crate::builtins::{Builtin, unary};
use crate::value::Value;

pub fn method(receiver: &Value, name: &str) -> Option<Builtin> {
    match (receiver, name) {
        (Value::Str(_) | Value::Markup(_), _) => str_methods::find(name),
        (Value::Bytes(_), _) => encoding::bytes_method(name),
        (Value::List(_), _) => collections::list_method(name),
        (Value::Tuple(_), "count" | "index") => collections::list_method(name),
        (Value::Dict(_), _) => dict_method(name),
        (Value::Set(_), _) => collections::set_method(name),
        (Value::Int(_) | Value::Big(_), "bit_length") => {
            Some(unary!(|number| number.as_big().map(|number| number.bits() as i64)))
        }
        (Value::Float(_), "is_integer") => {
            Some(unary!(|number| number.as_float().is_some_and(|number| number.fract() == 0.0)))
        }
        _ => None,
    }
}
