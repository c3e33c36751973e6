//! Filters that look into, compare and reshape nested data.

use super::{Args, Builtin, numbers, record, unary};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::limits;
use crate::value::{Class, Import, Value, Yield, parse_int};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "append_dict_key_value" => {
            |engine, dict, args| change_at(engine, dict, args, Some("append"))
        }
        "attr" => |engine, value, args| {
            let name = args.one("name")?;
            let found = engine.own_attribute(value, name.need_str()?)?;
            found.map_or_else(|| engine.missing(value, &name), Ok)
        },
        "compare_dicts" => |_, old, args| compare_dicts(old, &args.one("new")?),
        "compare_lists" => |_, old, args| compare_lists(old, &args.one("new")?),
        "d" | "default" => |_, value, args| {
            let [default, boolean] = args.bind(["default_value", "boolean"])?;
            let is_lacking = value.is_undefined() || boolean.flag()? && !value.truth()?;
            Ok(if is_lacking { default.or("") } else { value.clone() })
        },
        "exactly_n_true" => {
            |_, items, args| Ok((count_true(items)? == args.optional("amount")?.size_or(1)?).into())
        }
        "exactly_one_true" => unary!(|items| count_true(items)? == 1),
        "extend_dict_key_value" => {
            |engine, dict, args| change_at(engine, dict, args, Some("extend"))
        }
        "flatten" => |_, items, args| {
            let ([levels, keep_nulls], mut out) =
                (args.bind(["levels", "preserve_nulls"])?, Yield::default());
            flatten(items, levels.size_or(usize::MAX)?, keep_nulls.flag()?, 0, &mut out)?;
            Ok(out.into_list())
        },
        "from_entries" => unary!(|entries| from_entries(entries)?),
        "is_iter" => unary!(|value| is_collection(value)?),
        "is_list" => unary!(|value| matches!(value, Value::List(_))),
        "json_decode_dict" | "json_encode_dict" | "json_decode_list" | "json_encode_list" => {
            unary!(|value| with_bytes(value, 0)?)
        }
        "json_query" => super::query::json_query,
        "method_call" => |engine, value, mut args| {
            let Some(name) = args.shift() else { fail!("missing required argument 'f_name'") };
            let method = engine.own_attribute(value, name.need_str()?)?;
            method.map_or(Ok(Value::None), |method| engine.call(&method, args))
        },
        "mysql_to_dict" => |_, lines, args| read_table(lines, &args.one("key")?),
        "sequence" => unary!(|value| match value {
            Value::List(_) | Value::Tuple(_) | Value::Set(_) | Value::Dict(_) => value.clone(),
            _ => vec![value.clone()].into(),
        }),
        "set_dict_key_value" => |engine, dict, args| change_at(engine, dict, args, None),
        "substring_in_list" => |_, part, args| {
            let found = args
                .one("list_to_search")?
                .map_items(&mut |item| Ok(item.contains(part)?.into()))?;
            Ok((count_true(&found.into())? > 0).into())
        },
        "to_entries" => unary!(|data| to_entries(data)?),
        "traverse" => |_, data, args| traverse(data, args),
        "update_dict_key_value" => {
            |engine, dict, args| change_at(engine, dict, args, Some("update"))
        }
        _ => return None,
    })
}

fn count_true(items: &Value) -> Result<usize> {
    items.iter()?.map(|item| Ok(usize::from(item?.truth()?))).sum()
}

fn is_collection(value: &Value) -> Result<bool> {
    value.check_strict()?;
    Ok(value.is_iterable() && value.as_str().is_none())
}

fn flatten(
    items: &Value,
    levels: usize,
    keep_nulls: bool,
    depth: usize,
    out: &mut Yield,
) -> Result<()> {
    let depth = limits::descend(depth)?;
    for item in items.iter()? {
        let item = item?;
        if levels > 0 && is_collection(&item)? {
            flatten(&item, levels - 1, keep_nulls, depth, out)?;
        } else if keep_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null")))
        {
            out.push(item)?;
        }
    }
    Ok(())
}

fn compare_dicts(old: &Value, new: &Value) -> Result<Value> {
    let (old, new, mut changes) = (old.need_dict()?, new.need_dict()?, Vec::new());
    for key in [new.keys(), old.keys()].concat() {
        let change = match (old.get(&key)?, new.get(&key)?) {
            (Some(old), Some(new)) if old.equals(&new)? => continue,
            (old, Some(new)) => [("old", old.unwrap_or("".into())), ("new", new)],
            (old, None) => [("new", "".into()), ("old", old.into())],
        };
        changes.push((key, record(change)?));
    }
    Value::dict(changes)
}

fn compare_lists(old: &Value, new: &Value) -> Result<Value> {
    let sides = [("new", new.sifted(old, false)?), ("old", old.sifted(new, false)?)];
    let sides = sides.into_iter().filter(|(_, items)| !items.is_empty());
    Value::dict(sides.map(|(side, items)| (side.into(), items.into())).collect())
}

fn to_entries(data: &Value) -> Result<Vec<Value>> {
    let keys = match data {
        Value::Dict(_) => data.clone(),
        Value::List(_) => (0..data.length()?).map(Value::from).collect::<Vec<_>>().into(),
        _ => fail!("Input data must be a dict or list"),
    };
    keys.map_items(&mut |key| {
        record([("key", key.clone()), ("value", data.subscript(&key)?.into())])
    })
}

fn from_entries(entries: &Value) -> Result<Value> {
    let mut pairs = Vec::new();
    for entry in entries.iter()? {
        let fields = entry?.to_pairs()?;
        let field = |name: &str| {
            let is_named =
                |key: &Value| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
            fields
                .iter()
                .rfind(|(key, _)| is_named(key))
                .map_or(Value::None, |(_, value)| value.clone())
        };
        let key = if field("key").truth()? { field("key") } else { field("name") };
        if key.truth()? {
            pairs.push((key, field("value")));
        }
    }
    Value::dict(pairs)
}

/// A copy with bytes for all text.
fn with_bytes(value: &Value, depth: usize) -> Result<Value> {
    let depth = limits::descend(depth)?;
    match value {
        Value::Str(text) | Value::Markup(text) => Ok(text.as_bytes().into()),
        Value::List(_) | Value::Tuple(_) => {
            Ok(value.map_items(&mut |item| with_bytes(&item, depth))?.into())
        }
        Value::Dict(dict) => {
            let pair = |(key, value)| Ok((with_bytes(&key, depth)?, with_bytes(&value, depth)?));
            Value::dict(dict.pairs().into_iter().map(pair).collect::<Result<_>>()?)
        }
        _ => Ok(value.clone()),
    }
}

/// Reads the table that the `mysql` client draws, as rows by their `key` column.
fn read_table(lines: &Value, key: &Value) -> Result<Value> {
    let (mut headers, mut rows) = (Vec::new(), Vec::new());
    for line in lines.iter()? {
        let line = line?;
        let line = line.need_str()?;
        let Some((inside, _)) = line.split_once('|').and_then(|(_, rest)| rest.rsplit_once('|'))
        else {
            continue;
        };
        limits::reserve(inside.len().saturating_mul(4 * size_of::<Value>()))?;
        let cells = inside.split('|').map(|cell| Value::from(cell.trim()));
        if headers.is_empty() {
            headers = cells.collect();
            continue;
        }
        let fields = headers
            .iter()
            .zip(cells)
            .map(|(name, cell)| Ok((name.clone(), numbers::to_number(&cell)?)));
        let row = Value::dict(fields.collect::<Result<_>>()?)?;
        let Some(name) = row.subscript(key)? else {
            fail!("the table has no column {}", &*key.repr()?)
        };
        rows.push((name, row));
    }
    Value::dict(rows)
}

fn path_steps(path: &str, delimiter: &str) -> Result<Vec<Value>> {
    if delimiter.is_empty() {
        fail!("empty separator");
    }
    let step = |(index, step): (usize, &str)| limits::descend(index).map(|_| step.into());
    path.split(delimiter).enumerate().map(step).collect()
}

fn traverse(data: &Value, args: Args) -> Result<Value> {
    let [key, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
    let steps = match key.value()? {
        Value::Str(path) | Value::Markup(path) => path_steps(&path, &delimiter.text_or(":")?)?,
        index @ Value::Int(_) => vec![index],
        steps => steps.to_vec()?,
    };
    let mut here = data.clone();
    for step in steps {
        let Some(next) = child(&here, &step)? else { return Ok(default.or(())) };
        here = next;
    }
    Ok(here)
}

fn child(parent: &Value, step: &Value) -> Result<Option<Value>> {
    parent.check_defined()?;
    if let Value::List(_) = parent {
        // The dicts in a list are searched before a number is tried as an index.
        let step =
            step.as_str().and_then(|step| parse_int(step, 10)).unwrap_or_else(|| step.clone());
        for item in parent.iter()? {
            if let Value::Dict(dict) = item?
                && let Some(found) = dict.get(&step)?
            {
                return Ok(Some(found));
            }
        }
        return parent.subscript(&step);
    }
    match (parent.subscript(step)?, parent, step.as_str()) {
        // A path is text, so a step also stands for the key that YAML would read it as.
        (None, Value::Dict(_), Some("None")) => parent.subscript(&Value::None),
        (None, Value::Dict(_), Some(text)) if !text.is_empty() => match pinch_yaml::load(text) {
            Ok(typed) => parent.subscript(&Import::PLAIN.value(&typed)?),
            Err(_) => Ok(None),
        },
        (found, ..) => Ok(found),
    }
}

/// Sets what is at a path, or calls a method of it. Dicts are made along the way.
fn change_at(engine: &Engine, root: &Value, args: Args, method: Option<&str>) -> Result<Value> {
    let [path, value, delimiter, ordered] =
        args.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let class = if ordered.flag()? { Class::Ordered } else { Class::Plain };
    let new_dict = || Value::dict_of_class(Vec::new(), class);
    let mut steps = path_steps(&path.text()?, &delimiter.text_or(":")?)?;
    let (last, mut here) = (steps.pop().unwrap_or_default(), root.need_dict()?.clone());
    for step in steps {
        if !matches!(here.get(&step)?, Some(Value::Dict(_))) {
            here.set(step.clone(), new_dict()?)?;
        }
        here = here.get(&step)?.unwrap_or_default().need_dict()?.clone();
    }
    let Some(method) = method else { return here.set(last, value.value()?).map(|()| root.clone()) };
    let mut target = here.get(&last)?.unwrap_or_default();
    if target.is_none() {
        target = if method == "update" { new_dict()? } else { Vec::new().into() };
        here.set(last, target.clone())?;
    }
    let Some(function) = engine.own_attribute(&target, method)? else {
        fail!("The last key contains a {}, which cannot {method}.", target.type_name());
    };
    engine.call(&function, vec![value.value()?].into()).map(|_| root.clone())
}
