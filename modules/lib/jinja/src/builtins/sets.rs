//! Salt's set filters. They give a list for lists, and a set for what Python can hash: tuples,
//! strings and generators.

use super::{Args, Builtin, unary};
use crate::error::Result;
use crate::value::{Operator, Value};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "difference" => |_, left, args| combine(left, args, |a, b| a.sifted(b, false)),
        "intersect" => |_, left, args| combine(left, args, |a, b| a.sifted(b, true)),
        "symmetric_difference" => |_, left, args| {
            combine(left, args, |a, b| Ok([a.sifted(b, false)?, b.sifted(a, false)?].concat()))
        },
        "union" => |_, left, args| {
            combine(left, args, |a, b| match a {
                Value::Set(_) => Ok([a.to_vec()?, b.to_vec()?].concat()),
                _ => Operator::Add.apply(a, b)?.to_vec(),
            })
        },
        "unique" => unary!(|items| match items.to_vec()? {
            all if items.is_hashable() => Value::set(all)?,
            all => without_repeats(all)?,
        }),
        _ => return None,
    })
}

fn combine(
    left: &Value,
    args: Args,
    pick: fn(&Value, &Value) -> Result<Vec<Value>>,
) -> Result<Value> {
    let right = args.one("lst2")?;
    if left.is_hashable() && right.is_hashable() {
        return Value::set(pick(&Value::set(left.to_vec()?)?, &Value::set(right.to_vec()?)?)?);
    }
    without_repeats(pick(left, &right)?)
}

fn without_repeats(items: Vec<Value>) -> Result<Value> {
    // Hashing is only the quick way: lists and dicts are compared one by one.
    if let Ok(Value::Dict(seen)) =
        Value::dict(items.iter().map(|item| (item.clone(), Value::None)).collect())
    {
        return Ok(seen.keys().into());
    }
    let kept = crate::value::List::of(Vec::new());
    for item in items {
        if !Value::List(kept.clone()).contains(&item)? {
            kept.edit(|kept| kept.push(item));
        }
    }
    Ok(Value::List(kept))
}
