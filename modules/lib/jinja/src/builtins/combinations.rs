//! The functions of Python's `itertools` that Salt offers as filters.

use super::{Args, Builtin};
use crate::error::{Result, fail};
use crate::limits;
use crate::value::{Iter, Value};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "combinations" => |_, items, args| {
            choose(items, args, |chosen, next| chosen.last().is_none_or(|last| next > *last))
        },
        "combinations_with_replacement" => |_, items, args| {
            choose(items, args, |chosen, next| chosen.last().is_none_or(|last| next >= *last))
        },
        "compress" => |_, items, args| {
            let mut pairs = items.iter()?.zip(args.one("selectors")?.iter()?);
            Ok(Value::generator(|out| {
                pairs.try_for_each(
                    |(item, keep)| if keep?.truth()? { out.push(item?) } else { Ok(()) },
                )
            }))
        },
        "permutations" => {
            |_, items, args| choose(items, args, |chosen, next| !chosen.contains(&next))
        }
        "product" => |_, first, args| product(args.after(first)),
        "zip" => |_, first, args| zip(&args.after(first).only_positional()?, None),
        "zip_longest" => |_, first, mut args| {
            let fill = args.take_keyword("fillvalue").unwrap_or_default();
            zip(&args.after(first).only_positional()?, Some(fill))
        },
        _ => return None,
    })
}

/// Whether an index may follow those already chosen.
type Rule = fn(&[usize], usize) -> bool;

/// The longest tuple to build. One this long has more arrangements than any template can use.
const MAX_PLACES: usize = 1000;

fn choose(items: &Value, args: Args, rule: Rule) -> Result<Value> {
    let items = items.to_vec()?;
    let places = args.optional("r")?.size_or(items.len())?;
    tuples(&[items], places, rule)
}

fn product(mut args: Args) -> Result<Value> {
    let pools = std::mem::take(&mut args.positional);
    let places = args.optional("repeat")?.size_or(1)?.saturating_mul(pools.len());
    let pools = Value::from(pools).map_items(&mut |pool| Ok(pool.to_vec()?.into()))?;
    tuples(&pools.iter().map(Value::to_vec).collect::<Result<Vec<_>>>()?, places, |_, _| true)
}

/// Every tuple that `rule` allows, in order. The pools take turns to fill the places.
fn tuples(pools: &[Vec<Value>], places: usize, rule: Rule) -> Result<Value> {
    if places > MAX_PLACES {
        fail!("cannot arrange more than {MAX_PLACES} items at a time");
    }
    let pool = |place: usize| &pools[place % pools.len()];
    Ok(Value::generator(|out| {
        let (mut chosen, mut next) = (Vec::<usize>::new(), 0);
        loop {
            limits::step()?;
            if chosen.len() == places {
                let items =
                    chosen.iter().enumerate().map(|(place, index)| pool(place)[*index].clone());
                out.push(Value::tuple(items.collect()))?;
            } else if next < pool(chosen.len()).len() {
                if rule(&chosen, next) {
                    chosen.push(std::mem::take(&mut next));
                } else {
                    next += 1;
                }
                continue;
            }
            let Some(last) = chosen.pop() else { return Ok(()) };
            next = last + 1;
        }
    }))
}

/// With `fill`, goes on until the longest sequence ends.
fn zip(sequences: &[Value], fill: Option<Value>) -> Result<Value> {
    let mut sequences = sequences.iter().map(Value::iter).collect::<Result<Vec<Iter>>>()?;
    Ok(Value::generator(|out| {
        loop {
            let row = sequences.iter_mut().map(|items| items.next().transpose());
            let row = row.collect::<Result<Vec<_>>>()?;
            let goes_on = row.iter().any(Option::is_some);
            let row = row.into_iter().map(|item| item.or_else(|| fill.clone()));
            let Some(row) = row.collect::<Option<_>>().filter(|_| goes_on) else { return Ok(()) };
            out.push(Value::tuple(row))?;
        }
    }))
}
