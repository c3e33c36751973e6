//! The methods of `list`, `dict` and `set`.

use crate::builtins::{Args, Builtin, unary};
use crate::engine::Engine;
use crate::error::{Error, Result, fail};
use crate::limits;
use crate::value::{Dict, Key, List, Object, Range, Value, View, sort_by_keys};

fn list(this: &Value) -> Result<&List> {
    this.as_sequence().ok_or_else(|| this.mismatch("a list"))
}

/// Changes a list in a way that may move all of its items.
fn rearrange<R>(this: &Value, change: impl FnOnce(&mut Vec<Value>) -> R) -> Result<R> {
    limits::scan(list(this)?.read().len() * size_of::<Value>());
    Ok(list(this)?.edit(change))
}

pub fn list_method(name: &str) -> Option<Builtin> {
    Some(match name {
        "append" => |_, this, args| {
            let item = args.one("object")?;
            list(this)?.edit(|items| items.push(item));
            Ok(Value::None)
        },
        "clear" => unary!(|this| rearrange(this, Vec::clear)?),
        "copy" => unary!(|this| this.to_vec()?),
        "count" => {
            |_, this, args| Ok(this.sifted(&vec![args.one("value")?].into(), true)?.len().into())
        }
        "extend" => |_, this, args| {
            let more = args.one("iterable")?.to_vec()?;
            list(this)?.edit(|items| items.extend(more));
            Ok(Value::None)
        },
        "index" => |_, this, args| {
            let [item, start, stop] = args.bind(["value", "start", "stop"])?;
            let bounds = [start.optional_int()?, stop.optional_int()?, None];
            let skipped = Range::of_slice(bounds, this.length()?)?.start;
            Ok((skipped + position(&this.slice(bounds)?, &item.value()?)? as i64).into())
        },
        "insert" => |_, this, args| {
            let [index, item] = args.bind(["index", "object"])?;
            let index = Range::of_slice([Some(index.int()?), None, None], this.length()?)?.start;
            let item = item.value()?;
            rearrange(this, |items| items.insert(index as usize, item)).map(Value::from)
        },
        "pop" => |_, this, args| {
            let (index, length) = (args.optional("index")?.int_or(-1)?, this.length()? as i64);
            match if index < 0 { index + length } else { index } {
                _ if length == 0 => fail!("pop from empty list"),
                index if index == length - 1 => Ok(list(this)?.edit(Vec::pop).into()),
                index if (0..length).contains(&index) => {
                    rearrange(this, |items| items.remove(index as usize))
                }
                _ => fail!("pop index out of range"),
            }
        },
        "remove" => |_, this, args| {
            let index = position(this, &args.one("value")?)?;
            rearrange(this, |items| items.remove(index)).map(|_| Value::None)
        },
        "reverse" => unary!(|this| rearrange(this, |items| items.reverse())?),
        "sort" => sort,
        _ => return None,
    })
}

fn position(items: &Value, item: &Value) -> Result<usize> {
    items.position(item)?.ok_or_else(|| Error::runtime("the item is not in the list"))
}

fn sort(engine: &Engine, this: &Value, args: Args) -> Result<Value> {
    let [key, reverse] = args.bind(["key", "reverse"])?;
    let items = this.to_vec()?;
    let keys = match key.given() {
        Some(key) => Value::from(items.clone())
            .map_items(&mut |item| engine.call(&key, vec![item].into()))?,
        None => items.clone(),
    };
    let sorted = sort_by_keys(items, &keys, reverse.flag()?)?;
    list(this)?.edit(|items| *items = sorted);
    Ok(Value::None)
}

/// `dict.update`.
pub fn update(dict: &Dict, mut args: Args) -> Result<()> {
    let keywords = args.keyword_pairs();
    args.keywords.clear();
    let pairs = args.optional("other")?.or(Vec::new()).to_pairs()?;
    limits::scan(pairs.len() * 256);
    pairs.into_iter().chain(keywords).try_for_each(|(key, value)| dict.set(key, value))
}

fn take(dict: &Dict, key: &Value) -> Result<Option<Value>> {
    let key = Key::new(key.clone())?;
    limits::scan(dict.read().len() * size_of::<Value>());
    Ok(dict.edit(|entries| entries.shift_remove(&key)))
}

fn key_error(key: &Value) -> Result<Value> {
    fail!("there is no key {}", &*key.repr()?)
}

pub fn dict_method(name: &str) -> Option<Builtin> {
    Some(match name {
        "clear" => unary!(|this| this.need_dict()?.edit(|entries| entries.clear())),
        "copy" => unary!(|this| {
            let dict = this.need_dict()?;
            Value::Dict(Dict::with(dict.read().clone(), dict.class, None))
        }),
        "fromkeys" => |_, _, args| {
            let [keys, value] = args.bind(["iterable", "value"])?;
            let (keys, value) = (keys.value()?.to_vec()?, value.or(()));
            Value::dict(keys.into_iter().map(|key| (key, value.clone())).collect())
        },
        "get" => |_, this, args| {
            let [key, default] = args.bind(["key", "default"])?;
            Ok(this.need_dict()?.get(&key.value()?)?.unwrap_or(default.or(())))
        },
        "items" => unary!(|this| Object::View(View::Items, this.need_dict()?.clone())),
        "keys" => unary!(|this| Object::View(View::Keys, this.need_dict()?.clone())),
        "pop" => |_, this, args| {
            let [key, default] = args.bind(["key", "default"])?;
            let key = key.value()?;
            take(this.need_dict()?, &key)?
                .or(default.value().ok())
                .map_or_else(|| key_error(&key), Ok)
        },
        "popitem" => unary!(|this| match this.need_dict()?.edit(|entries| entries.pop()) {
            Some((key, value)) => Value::pair(key.value().clone(), value),
            None => fail!("popitem(): dictionary is empty"),
        }),
        "setdefault" => |_, this, args| {
            let [key, default] = args.bind(["key", "default"])?;
            let (dict, key, default) = (this.need_dict()?, key.value()?, default.or(()));
            dict.get(&key)?.map_or_else(|| dict.set(key, default.clone()).map(|()| default), Ok)
        },
        "update" => |_, this, args| update(this.need_dict()?, args).map(Value::from),
        "values" => unary!(|this| Object::View(View::Values, this.need_dict()?.clone())),
        _ => return None,
    })
}

fn members(this: &Value) -> Result<&Dict> {
    if let Value::Set(members) = this { Ok(members) } else { Err(this.mismatch("a set")) }
}

fn other_set(args: Args) -> Result<Value> {
    Value::set(args.one("other")?.to_vec()?)
}

pub fn set_method(name: &str) -> Option<Builtin> {
    Some(match name {
        "add" => {
            |_, this, args| members(this)?.set(args.one("item")?, Value::None).map(Value::from)
        }
        "copy" => unary!(|this| Value::set(this.to_vec()?)?),
        "difference" => |_, this, args| Value::set(this.sifted(&other_set(args)?, false)?),
        "discard" => |_, this, args| take(members(this)?, &args.one("item")?).map(|_| Value::None),
        "intersection" => |_, this, args| Value::set(this.sifted(&other_set(args)?, true)?),
        "isdisjoint" => |_, this, args| Ok(this.sifted(&other_set(args)?, true)?.is_empty().into()),
        "issubset" => |_, this, args| Ok(this.sifted(&other_set(args)?, false)?.is_empty().into()),
        "issuperset" => |_, this, args| Ok(other_set(args)?.sifted(this, false)?.is_empty().into()),
        "remove" => |_, this, args| {
            let item = args.one("item")?;
            take(members(this)?, &item)?.map_or_else(|| key_error(&item), Ok)
        },
        "union" => {
            |_, this, args| Value::set([this.to_vec()?, other_set(args)?.to_vec()?].concat())
        }
        _ => return None,
    })
}
