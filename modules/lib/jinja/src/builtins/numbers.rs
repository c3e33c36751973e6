//! Filters that make or show numbers.

use super::{Args, Builtin, sequences, unary};
use crate::error::{Result, fail};
use crate::python::is_space;
use crate::value::{Comparison, Operator, Value, parse_float, parse_int};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "abs" => unary!(|number| match number {
            Value::Float(number) => number.abs().into(),
            _ if Comparison::Less.holds(number, &Value::Int(0))? => number.negated()?,
            _ => number.negated()?.negated()?,
        }),
        "avg" => unary!(|numbers| if numbers.is_hashable() {
            need_float(numbers)?.into()
        } else {
            let total = sequences::sum(&numbers.to_vec()?, Value::Int(0))?;
            Operator::Divide.apply(&total, &numbers.length()?.into())?
        }),
        "filesizeformat" => {
            |_, size, args| file_size(need_float(size)?, args.optional("binary")?.flag()?)
        }
        "float" => |_, value, args| {
            let default = args.optional("default")?.or(0.0);
            Ok(to_float(value)?.map_or(default, Value::Float))
        },
        "human_to_bytes" => |_, size, args| human_to_bytes(&size.to_text()?, args),
        "int" => |_, value, args| {
            let [default, base] = args.bind(["default", "base"])?;
            let base = u32::try_from(base.int_or(10)?).unwrap_or(u32::MAX);
            let whole = value.as_big().map(Value::integer).transpose()?;
            let whole = whole.or_else(|| parse_int(value.as_str()?, base));
            let rounded = to_float(value)?.and_then(|number| Value::truncated(number).ok());
            Ok(whole.or(rounded).unwrap_or(default.or(0_i64)))
        },
        "round" => |_, number, args| round(number, args),
        "str_to_num" | "to_num" => unary!(|value| to_number(value)?),
        "to_bool" => unary!(|value| match value {
            Value::Str(text) | Value::Markup(text) =>
                ["yes", "1", "true"].contains(&&*text.to_lowercase()),
            Value::Bool(_) | Value::Int(_) | Value::Big(_) => value.as_float() > Some(0.0),
            _ => !value.is_hashable() && value.truth()?,
        }),
        _ => return None,
    })
}

fn to_float(value: &Value) -> Result<Option<f64>> {
    value.check_defined()?;
    Ok(value.as_float().or_else(|| parse_float(value.as_str()?)))
}

fn need_float(value: &Value) -> Result<f64> {
    to_float(value)?.ok_or_else(|| value.mismatch("a number"))
}

/// A number if the value can be read as one. Other text stays as it is.
pub fn to_number(value: &Value) -> Result<Value> {
    match (value.as_str(), value.as_big()) {
        (Some(text), _) => {
            let number = parse_int(text, 10).or_else(|| parse_float(text).map(Value::Float));
            Ok(number.unwrap_or_else(|| value.clone()))
        }
        (_, Some(whole)) => Value::integer(whole),
        _ => Value::truncated(need_float(value)?),
    }
}

fn round(value: &Value, args: Args) -> Result<Value> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let number = value.as_float().ok_or_else(|| value.mismatch("a number"))?;
    let places = precision.int_or(0)?.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(places);
    let coarsely = || (number / 10_f64.powi(-places)).round_ties_even() * 10_f64.powi(-places);
    Ok(match (&*method.text_or("common")?, value.as_big()) {
        // Python's are integers on the way, which have no negative zero.
        ("ceil", _) => (((number * scale).ceil() + 0.0) / scale).into(),
        ("floor", _) => (((number * scale).floor() + 0.0) / scale).into(),
        ("common", Some(whole)) if places >= 0 => Value::integer(whole)?,
        ("common", Some(_)) => Value::truncated(coarsely())?,
        ("common", None) if places < 0 => coarsely().into(),
        // By way of decimal digits, which is exact where scaling is not.
        ("common", None) => parse_float(&format!("{number:.*}", places as usize)).into(),
        _ => fail!("method must be common, ceil or floor"),
    })
}

fn file_size(bytes: f64, binary: bool) -> Result<Value> {
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    if bytes < base {
        let unit = if bytes == 1.0 { "Byte" } else { "Bytes" };
        return Ok(format!("{} {unit}", &*Value::truncated(bytes)?.to_text()?).into());
    }
    let power = (1..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let prefix = char::from(if binary { b"KMGTPEZY" } else { b"kMGTPEZY" }[power as usize - 1]);
    let number = base * bytes / base.powi(power + 1);
    Ok(format!("{number:.1} {prefix}{}", if binary { "iB" } else { "B" }).into())
}

fn human_to_bytes(size: &str, args: Args) -> Result<Value> {
    let [default_unit, handle_metric] = args.bind(["default_unit", "handle_metric"])?;
    let (size, default_unit) = (size.trim_matches(is_space), default_unit.text_or("B")?);
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(size.len()));
    let unit = if unit.is_empty() { &default_unit } else { unit.trim_start_matches(is_space) }
        .to_lowercase();
    let number = to_number(&number.into())?;
    let power = unit.chars().next().and_then(|prefix| "bkmgtpezy".find(prefix));
    let (base, power): (i64, _) = match (power, unit.get(1..)) {
        _ if number.as_str().is_some() => return Ok(Value::Int(0)),
        (Some(power @ 1..), Some("b")) if handle_metric.flag()? => (1000, power),
        (Some(power @ 1..), Some("b" | "ib")) | (Some(power), Some("")) => (1024, power),
        _ => return Ok(Value::Int(0)),
    };
    let factor = Operator::Power.apply(&base.into(), &power.into())?;
    to_number(&Operator::Multiply.apply(&number, &factor)?)
}
