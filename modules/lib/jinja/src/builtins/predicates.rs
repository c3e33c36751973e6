//! What can follow `is`.

use super::{Args, Builtin, patterns, unary};
use crate::error::Result;
use crate::python::has_only_case;
use crate::value::{Comparison, Object, Operator, Value};

macro_rules! is {
    ($pattern:pat) => {
        unary!(|value| matches!(value, $pattern))
    };
}

macro_rules! compares {
    ($comparison:ident) => {
        |_, value, args| Ok(Comparison::$comparison.holds(value, &args.one("other")?)?.into())
    };
}

pub fn test(name: &str) -> Option<Builtin> {
    Some(match name {
        "boolean" => is!(Value::Bool(_)),
        "callable" => {
            unary!(
                |value| value.is_undefined() || value.as_object().is_some_and(Object::is_callable)
            )
        }
        "defined" => unary!(|value| !value.is_undefined()),
        "divisibleby" => |_, value, args| Ok(leaves(value, &args.one("num")?, 0)?.into()),
        "escaped" => is!(Value::Markup(_)),
        "even" => unary!(|value| leaves(value, &Value::Int(2), 0)?),
        "false" => is!(Value::Bool(false)),
        "filter" => unary!(|name| name.as_str().and_then(super::filter).is_some()),
        "float" => is!(Value::Float(_)),
        "in" => |engine, value, args| Ok(engine.contains(&args.one("seq")?, value)?.into()),
        "integer" => is!(Value::Int(_) | Value::Big(_)),
        "iterable" => unary!(|value| value.check_strict().map(|()| value.is_iterable())?),
        "list" => is!(Value::List(_)),
        "lower" => unary!(|value| has_only_case(&value.to_text()?, false)),
        "mapping" => is!(Value::Dict(_)),
        "match" => |_, value, args| matches(value, args),
        "none" => is!(Value::None),
        "number" => unary!(|value| value.as_float().is_some()),
        "odd" => unary!(|value| leaves(value, &Value::Int(2), 1)?),
        "sameas" => |_, value, args| Ok(value.is(&args.one("other")?).into()),
        "sequence" => unary!(|value| {
            let has_subscripts = !matches!(value, Value::Set(_))
                && !matches!(value.as_object(), Some(Object::View(..)));
            has_subscripts && value.size().is_some()
        }),
        "string" => is!(Value::Str(_) | Value::Markup(_)),
        "test" => unary!(|name| name.as_str().and_then(test).is_some()),
        "true" => is!(Value::Bool(true)),
        "undefined" => is!(Value::Undefined(_)),
        "upper" => unary!(|value| has_only_case(&value.to_text()?, true)),
        "==" | "eq" | "equalto" => compares!(Equal),
        "!=" | "ne" => compares!(NotEqual),
        ">" | "gt" | "greaterthan" => compares!(Greater),
        ">=" | "ge" => compares!(GreaterOrEqual),
        "<" | "lt" | "lessthan" => compares!(Less),
        "<=" | "le" => compares!(LessOrEqual),
        _ => return None,
    })
}

fn leaves(value: &Value, divisor: &Value, remainder: i64) -> Result<bool> {
    Operator::Remainder.apply(value, divisor)?.equals(&remainder.into())
}

fn matches(text: &Value, args: Args) -> Result<Value> {
    Ok(patterns::compile(args)?.match_start(text.need_str()?)?.is_some().into())
}
