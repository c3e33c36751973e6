//! Filters that pick from, order and regroup sequences.

use super::{Arg, Args, Builtin, unary};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::limits;
use crate::value::{Class, Comparison, List, Object, Operator, Value, View, Yield, sort_by_keys};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "batch" => |_, items, args| batch(items, args),
        "count" | "length" => unary!(|items| items.length()?),
        "dictsort" => |_, dict, args| dict_sort(dict, args),
        "first" => |engine, items, args| {
            let first = args.none().and_then(|()| items.iter())?.next();
            first.unwrap_or_else(|| Ok(engine.undefined("No first item, sequence was empty.")))
        },
        "groupby" => group_by,
        "items" => unary!(|dict| Value::generator(|out| match dict {
            Value::Undefined(_) => Ok(()),
            _ => pairs(dict)?.iter()?.try_for_each(|pair| out.push(pair?)),
        })),
        "join" => |engine, items, args| {
            let [separator, attribute] = args.bind(["d", "attribute"])?;
            engine.join(&separator.or(""), &Path::of(attribute)?.follow_each(engine, items)?)
        },
        "last" => |engine, items, args| {
            let last = args.none().and_then(|()| items.to_vec())?.pop();
            Ok(last.unwrap_or_else(|| engine.undefined("No last item, sequence was empty.")))
        },
        "list" => unary!(|items| items.to_vec()?),
        "map" => map,
        "max" => unary!(|items| extreme(items, Comparison::Greater)?),
        "min" => unary!(|items| extreme(items, Comparison::Less)?),
        "reject" => |engine, items, args| select(engine, items, args, false, false),
        "rejectattr" => |engine, items, args| select(engine, items, args, true, false),
        "reverse" => unary!(|items| reverse(items)?),
        "select" => |engine, items, args| select(engine, items, args, false, true),
        "selectattr" => |engine, items, args| select(engine, items, args, true, true),
        "slice" => |_, items, args| columns(items, args),
        "sort" => sort,
        "sorted_ignorecase" => unary!(|items| {
            let items = items.to_vec()?;
            let lowered = items.iter().map(|item| Ok(item.need_str()?.to_lowercase().into()));
            let keys = lowered.collect::<Result<Vec<_>>>()?;
            sort_by_keys(items, &keys, false)?
        }),
        "sum" => |engine, items, args| {
            let [attribute, start] = args.bind(["attribute", "start"])?;
            sum(&Path::of(attribute)?.follow_each(engine, items)?, start.or(0_i64))
        },
        _ => return None,
    })
}

/// An `attribute` argument, such as `address.0.city`.
#[derive(Default)]
struct Path {
    steps: Vec<Value>,
    /// Stands in for any step that is undefined.
    default: Option<Value>,
}

impl Path {
    fn of(attribute: Arg) -> Result<Self> {
        attribute.given().map_or_else(|| Ok(Self::default()), |attribute| Self::parse(&attribute))
    }

    fn parse(attribute: &Value) -> Result<Self> {
        let Some(text) = attribute.as_str() else {
            return Ok(Self { steps: vec![attribute.clone()], default: None });
        };
        let step = |step: &str| {
            limits::step()?;
            Ok(step.parse::<u32>().map_or_else(|_| step.into(), |index| Value::Int(index.into())))
        };
        limits::reserve(text.len().saturating_mul(size_of::<Value>()))?;
        Ok(Self { steps: text.split('.').map(step).collect::<Result<_>>()?, default: None })
    }

    fn follow(&self, engine: &Engine, mut item: Value) -> Result<Value> {
        for step in &self.steps {
            limits::step()?;
            item = match (engine.item(&item, step)?, &self.default) {
                (Value::Undefined(_), Some(default)) => default.clone(),
                (found, _) => found,
            };
        }
        Ok(item)
    }

    fn follow_each(&self, engine: &Engine, items: &Value) -> Result<Vec<Value>> {
        items.map_items(&mut |item| self.follow(engine, item))
    }
}

fn sort_key(value: Value, case_sensitive: bool) -> Value {
    match value.as_str() {
        Some(text) if !case_sensitive => text.to_lowercase().into(),
        _ => value,
    }
}

fn pairs(dict: &Value) -> Result<Value> {
    Ok(Object::View(View::Items, dict.need_dict()?.clone()).into())
}

fn sort(engine: &Engine, items: &Value, args: Args) -> Result<Value> {
    let [reverse, case_sensitive, attribute] =
        args.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Path> = match attribute.given() {
        Some(Value::Str(list)) => list.split(',').map(|path| Path::parse(&path.into())).collect(),
        Some(attribute) => Path::parse(&attribute).map(|path| vec![path]),
        None => Ok(vec![Path::default()]),
    }?;
    let (items, case_sensitive) = (Value::from(items.to_vec()?), case_sensitive.flag()?);
    let keys = items.map_items(&mut |item| {
        let part = |path: &Path| Ok(sort_key(path.follow(engine, item.clone())?, case_sensitive));
        paths.iter().map(part).collect::<Result<Vec<_>>>().map(Value::from)
    })?;
    Ok(sort_by_keys(items.to_vec()?, &keys, reverse.flag()?)?.into())
}

fn dict_sort(dict: &Value, args: Args) -> Result<Value> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let view = match &*by.text_or("key")? {
        "key" => View::Keys,
        "value" => View::Values,
        _ => fail!(r#"You can only sort by either "key" or "value""#),
    };
    let (keys, case_sensitive) =
        (Object::View(view, dict.need_dict()?.clone()), case_sensitive.flag()?);
    let keys = Value::from(keys).map_items(&mut |key| Ok(sort_key(key, case_sensitive)))?;
    Ok(sort_by_keys(pairs(dict)?.to_vec()?, &keys, reverse.flag()?)?.into())
}

fn group_by(engine: &Engine, items: &Value, args: Args) -> Result<Value> {
    let [attribute, default, case_sensitive] =
        args.bind(["attribute", "default", "case_sensitive"])?;
    let path = Path { default: default.given(), ..Path::parse(&attribute.value()?)? };
    let (items, case_sensitive) = (Value::from(items.to_vec()?), case_sensitive.flag()?);
    let mut key_of = |item| Ok(sort_key(path.follow(engine, item)?, case_sensitive));
    let keys = items.map_items(&mut key_of)?;
    let mut groups: Vec<(Value, Vec<Value>)> = Vec::new();
    for item in sort_by_keys(items.to_vec()?, &keys, false)? {
        let key = key_of(item.clone())?;
        match groups.last_mut() {
            Some((last, members)) if last.equals(&key)? => members.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    let mut out = Yield::default();
    for (_, members) in groups {
        let fields = vec![path.follow(engine, members[0].clone())?, members.into()];
        out.push(Value::Tuple(List::with(fields, Class::Group, None)))?;
    }
    Ok(out.into_list())
}

fn map(engine: &Engine, items: &Value, mut args: Args) -> Result<Value> {
    Ok(Value::generator(|out| {
        if !items.truth()? {
            return Ok(());
        }
        let Some(name) = args.shift() else {
            let [attribute, default] = args.bind(["attribute", "default"])?;
            let path = Path { default: default.given(), ..Path::parse(&attribute.value()?)? };
            return items.iter()?.try_for_each(|item| out.push(path.follow(engine, item?)?));
        };
        let name = name.need_str()?;
        let Some(filter) = super::filter(name) else { fail!("No filter named '{name}'") };
        items
            .to_vec()?
            .iter()
            .try_for_each(|item| out.push(engine.invoke(filter, item, args.clone())?))
    }))
}

fn select(
    engine: &Engine,
    items: &Value,
    mut args: Args,
    by_attribute: bool,
    wanted: bool,
) -> Result<Value> {
    Ok(Value::generator(|out| {
        if !items.truth()? {
            return Ok(());
        }
        let path = match by_attribute.then(|| args.shift()) {
            Some(Some(attribute)) => Path::parse(&attribute)?,
            Some(None) => fail!("Missing parameter for attribute name"),
            None => Path::default(),
        };
        let test: Builtin = match args.shift().as_ref().map(Value::need_str).transpose()? {
            None => unary!(|item| item.truth()?),
            Some(name) if let Some(test) = super::test(name) => test,
            Some(name) => fail!("No test named '{name}'"),
        };
        for item in items.iter()? {
            let item = item?;
            if engine.invoke(test, &path.follow(engine, item.clone())?, args.clone())?.truth()?
                == wanted
            {
                out.push(item)?;
            }
        }
        Ok(())
    }))
}

fn extreme(items: &Value, beats: Comparison) -> Result<Value> {
    let mut items = items.iter()?;
    let Some(first) = items.next() else {
        fail!("an empty sequence has no least or greatest item")
    };
    items.try_fold(first?, |best, item| {
        item.and_then(|item| Ok(if beats.holds(&item, &best)? { item } else { best }))
    })
}

pub fn sum(items: &[Value], start: Value) -> Result<Value> {
    items.iter().try_fold(start, |total, item| {
        limits::step().and_then(|()| Operator::Add.apply(&total, item))
    })
}

fn reverse(items: &Value) -> Result<Value> {
    if items.as_str().is_some() {
        return items.slice([None, None, Some(-1)]);
    }
    let mut reversed = items.to_vec()?;
    reversed.reverse();
    // Jinja makes a list only of what Python cannot walk backwards.
    Ok(if items.size().is_none() || matches!(items, Value::Set(_)) {
        reversed.into()
    } else {
        Value::generator(|out| reversed.into_iter().try_for_each(|item| out.push(item)))
    })
}

fn batch(items: &Value, args: Args) -> Result<Value> {
    let [size, fill] = args.bind(["linecount", "fill_with"])?;
    let (size, fill) = (size.size()?.max(1), fill.given());
    Ok(Value::generator(|out| {
        for batch in items.to_vec()?.chunks(size) {
            let mut batch = batch.to_vec();
            if let Some(fill) = &fill {
                limits::reserve(size.saturating_mul(size_of::<Value>()))?;
                batch.resize(size, fill.clone());
            }
            out.push(batch)?;
        }
        Ok(())
    }))
}

fn columns(items: &Value, args: Args) -> Result<Value> {
    let [count, fill] = args.bind(["slices", "fill_with"])?;
    let (count, fill, items) = (count.size()?, fill.given(), items.to_vec()?);
    let Some(height) = items.len().checked_div(count) else {
        fail!("slices must be more than zero")
    };
    let (longer, mut items) = (items.len() % count, items.into_iter());
    Ok(Value::generator(|out| {
        (0..count).try_for_each(|index| {
            let mut column: Vec<_> =
                items.by_ref().take(height + usize::from(index < longer)).collect();
            column.extend(fill.clone().filter(|_| index >= longer));
            out.push(column)
        })
    }))
}
