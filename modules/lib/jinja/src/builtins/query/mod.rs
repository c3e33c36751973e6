//! `json_query`, which takes a JMESPath expression.

mod parser;

use parser::Node;

use super::Args;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::value::{Comparison, Export, Object, Value, View, Yield, sort_by_keys};

pub fn json_query(engine: &Engine, data: &Value, args: Args) -> Result<Value> {
    data.check_defined()?;
    search(engine, &parser::parse(&args.optional("expr")?.text()?, engine.host)?, data)
}

/// Unlike Python, JMESPath takes zero for true.
fn is_true(value: &Value) -> Result<bool> {
    Ok(is_number(value) || value.truth()?)
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Big(_) | Value::Float(_))
}

fn search(engine: &Engine, node: &Node, here: &Value) -> Result<Value> {
    engine.tick()?;
    let of = |node: &Node| search(engine, node, here);
    Ok(match (node, here) {
        (Node::Current, _) => here.clone(),
        (Node::Literal(value), _) => value.clone(),
        (Node::Field(name), Value::Dict(dict)) => dict.field(name).into(),
        (Node::Values, Value::Dict(dict)) => {
            Value::from(Object::View(View::Values, dict.clone())).to_vec()?.into()
        }
        (Node::Index(index), Value::List(_)) => here.subscript(&Value::Int(*index))?.into(),
        (Node::Slice(bounds), Value::List(_)) => here.slice(*bounds)?,
        (Node::Flatten | Node::Filter(_) | Node::Each(_), Value::List(_)) => {
            over_items(engine, node, here)?
        }
        (Node::Chain(both), _) => search(engine, &both[1], &of(&both[0])?)?,
        (Node::Or(both) | Node::And(both), _) => match of(&both[0])? {
            left if is_true(&left)? == matches!(node, Node::Or(_)) => left,
            _ => of(&both[1])?,
        },
        (Node::Not(inner), _) => (!is_true(&of(inner)?)?).into(),
        (Node::Compare(comparison, both), _) => {
            compare(*comparison, &of(&both[0])?, &of(&both[1])?)?
        }
        (Node::Call(name, arguments), _) => call(engine, name, arguments, here)?,
        (_, Value::None) => Value::None,
        (Node::List(items), _) => items.iter().map(of).collect::<Result<Vec<_>>>()?.into(),
        (Node::Hash(fields), _) => {
            let pairs = fields.iter().map(|(name, node)| Ok((name.as_str().into(), of(node)?)));
            Value::dict(pairs.collect::<Result<_>>()?)?
        }
        _ => Value::None,
    })
}

fn over_items(engine: &Engine, node: &Node, items: &Value) -> Result<Value> {
    let mut out = Yield::default();
    for item in items.iter()? {
        match (node, item?) {
            (Node::Filter(condition), item) if !is_true(&search(engine, condition, &item)?)? => {}
            (Node::Each(steps), item) => match search(engine, steps, &item)? {
                Value::None => {}
                found => out.push(found)?,
            },
            (Node::Flatten, inner @ Value::List(_)) => {
                inner.iter()?.try_for_each(|item| out.push(item?))?
            }
            (_, item) => out.push(item)?,
        }
    }
    Ok(out.into_list())
}

fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<Value> {
    let is_orderable = |value: &Value| is_number(value) || value.as_str().is_some();
    Ok(match comparison {
        Comparison::Equal | Comparison::NotEqual => {
            let is_equal = is_number(left) == is_number(right) && left.equals(right)?;
            (is_equal == (comparison == Comparison::Equal)).into()
        }
        _ if is_orderable(left) && is_orderable(right) => comparison.holds(left, right)?.into(),
        _ => Value::None,
    })
}

fn call(engine: &Engine, name: &str, arguments: &[Node], here: &Value) -> Result<Value> {
    let (key, items) = match (name, arguments) {
        ("map", [Node::Reference(key), items]) | (_, [items, Node::Reference(key)]) => (key, items),
        _ => {
            let values = arguments.iter().map(|argument| search(engine, argument, here));
            return function(engine, name, &values.collect::<Result<Vec<_>>>()?);
        }
    };
    let items = search(engine, items, here)?;
    let keys = items.map_items(&mut |item| search(engine, key, &item))?;
    let sorted = |reverse| sort_by_keys(items.to_vec()?, &keys, reverse);
    Ok(match name {
        "map" => keys.into(),
        "sort_by" => sorted(false)?.into(),
        "min_by" | "max_by" => sorted(name == "max_by")?.into_iter().next().into(),
        _ => fail!("JMESPath's {name}() takes no expression"),
    })
}

fn function(engine: &Engine, name: &str, values: &[Value]) -> Result<Value> {
    let method = |receiver: &Value, name: &str, arguments: &[Value]| {
        engine.call(&engine.attribute(receiver, name)?, arguments.to_vec().into())
    };
    Ok(match (name, values) {
        ("avg" | "max" | "min", [items]) if items.size() == Some(0) => Value::None,
        ("abs" | "avg" | "length" | "max" | "min" | "sum", [value])
            if let Some(filter) = super::filter(name) =>
        {
            engine.invoke(filter, value, Args::default())?
        }
        ("ceil", [value]) if let Some(number) = value.as_float() => {
            Value::truncated(number.ceil())?
        }
        ("floor", [value]) if let Some(number) = value.as_float() => {
            Value::truncated(number.floor())?
        }
        ("contains", [subject, part]) => subject.contains(part)?.into(),
        ("starts_with" | "ends_with" | "join", [text, other]) => {
            method(text, &name.replace('_', ""), std::slice::from_ref(other))?
        }
        ("keys" | "values", [dict]) => method(dict, name, &[])?.to_vec()?.into(),
        ("merge", dicts) => {
            let merged = Value::dict(Vec::new())?;
            dicts.chunks(1).try_for_each(|dict| method(&merged, "update", dict).map(drop))?;
            merged
        }
        ("not_null", values) => values.iter().find(|value| !value.is_none()).cloned().into(),
        ("reverse", [items]) => items.slice([None, None, Some(-1)])?,
        ("sort", [items]) => sort_by_keys(items.to_vec()?, &items.to_vec()?, false)?.into(),
        ("to_array", [value @ Value::List(_)]) | ("to_string", [value @ Value::Str(_)]) => {
            value.clone()
        }
        ("to_array", [value]) => vec![value.clone()].into(),
        ("to_number", [value @ Value::Str(_)]) => {
            Some(super::numbers::to_number(value)?).filter(is_number).into()
        }
        ("to_number", [value]) => Some(value.clone()).filter(is_number).into(),
        ("to_string", [value]) => {
            let options =
                pinch_json::DumpOptions { separators: Some((",", ":")), ..Default::default() };
            pinch_json::dump(&Export::json().data(value)?, options)?.into()
        }
        ("type", [value]) => type_name(value).into(),
        _ => fail!("JMESPath has no function {name}() for such arguments"),
    })
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::None => "null",
        Value::Bool(_) => "boolean",
        Value::Str(_) | Value::Markup(_) => "string",
        Value::List(_) => "array",
        _ if is_number(value) => "number",
        _ => "object",
    }
}
