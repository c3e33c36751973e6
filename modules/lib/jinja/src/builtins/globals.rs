//! The functions that every template can call.

use std::cell::Cell;

use super::{Args, Builtin};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::limits::{self, MAX_RANGE};
use crate::python;
use crate::value::{Class, Dict, Entries, List, Object, Range, Value};

pub fn global(name: &str) -> Option<Builtin> {
    Some(match name {
        "cycler" => |_, _, args| match args.only_positional()? {
            items if items.is_empty() => fail!("at least one item has to be provided"),
            items => Ok(Object::Cycler { items: List::of(items), position: Cell::new(0) }.into()),
        },
        "dict" => |_, _, args| new_dict(args, Class::Plain).map(Value::Dict),
        "ifelse" => |engine, _, args| engine.call_salt("match.ifelse", args),
        "joiner" => |_, _, args| {
            let separator = args.optional("sep")?.or(", ");
            Ok(Object::Joiner { separator, used: Cell::new(false) }.into())
        },
        "namespace" => |_, _, args| Ok(Object::Namespace(new_dict(args, Class::Plain)?).into()),
        "odict" => |_, _, args| new_dict(args, Class::Ordered).map(Value::Dict),
        "raise" => |_, _, args| fail!("{}", &*args.one("msg")?.to_text()?),
        "range" => |_, _, args| range(&args.only_positional()?),
        "show_full_context" => {
            |engine, context, args| args.none().and_then(|()| simplified(engine, context, 0))
        }
        _ => return None,
    })
}

fn new_dict(args: Args, class: Class) -> Result<Dict> {
    let dict = Dict::with(Entries::new(), class, None);
    python::update(&dict, args).map(|()| dict)
}

fn range(bounds: &[Value]) -> Result<Value> {
    let range = match bounds.iter().map(Value::need_int).collect::<Result<Vec<_>>>()?[..] {
        [stop] => Range { start: 0, stop, step: 1 },
        [start, stop] => Range { start, stop, step: 1 },
        [_, _, 0] => fail!("range() arg 3 must not be zero"),
        [start, stop, step] => Range { start, stop, step },
        _ => fail!("range expected 1 to 3 arguments, got {}", bounds.len()),
    };
    if range.len() > MAX_RANGE {
        fail!("Range too big: a range cannot have more than {MAX_RANGE} items");
    }
    Ok(Object::Range(range).into())
}

pub fn cycler_method(name: &str) -> Option<Builtin> {
    fn turn(cycler: &Value, args: Args, next: fn(usize) -> usize) -> Result<Value> {
        args.none()?;
        let Some(Object::Cycler { items, position }) = cycler.as_object() else {
            return Err(cycler.mismatch("a cycler"));
        };
        let items = items.read();
        Ok(items[position.replace(next(position.get()) % items.len())].clone())
    }
    Some(match name {
        "next" => |_, cycler, args| turn(cycler, args, |position| position + 1),
        "reset" => |_, cycler, args| turn(cycler, args, |_| 0).map(|_| Value::None),
        _ => return None,
    })
}

/// A copy in which all that is not plain data is replaced by its `repr()`.
fn simplified(engine: &Engine, value: &Value, depth: usize) -> Result<Value> {
    let depth = limits::descend(depth)?;
    match engine.force(value.clone())? {
        Value::Dict(dict) => {
            let pair = |(key, value): (Value, Value)| Ok((key, simplified(engine, &value, depth)?));
            Value::dict(dict.pairs().into_iter().map(pair).collect::<Result<_>>()?)
        }
        items @ (Value::List(_) | Value::Tuple(_)) => {
            Ok(items.map_items(&mut |item| simplified(engine, &item, depth))?.into())
        }
        other @ (Value::Object(_) | Value::Set(_) | Value::Bytes(_) | Value::Undefined(_)) => {
            Ok(other.repr()?.into())
        }
        scalar => Ok(scalar),
    }
}
