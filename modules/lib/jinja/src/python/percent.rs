//! `text % values`.

use super::number_format::{Spec, character, take_number, take_one_of};
use crate::error::{Error, Result, fail};
use crate::limits::{self, Buffer};
use crate::value::{Value, escape_html};

pub fn percent(template: &Value, values: &Value) -> Result<Value> {
    let (mut rest, mut out) = (template.need_str()?, Buffer::default());
    let mut unused =
        if let Value::Tuple(_) = values { values.to_vec()? } else { vec![values.clone()] };
    unused.reverse();
    let mut next =
        || unused.pop().ok_or_else(|| Error::runtime("not enough arguments for format string"));
    while let Some((plain, after)) = rest.split_once('%') {
        limits::step()?;
        out.push(plain)?;
        rest = after;
        if take_one_of(&mut rest, "%").is_some() {
            out.push("%")?;
            continue;
        }
        let named = take_named(&mut rest, values)?;
        let spec = take_spec(&mut rest, &mut next)?;
        let value = named.map_or_else(&mut next, Ok)?;
        let text = convert(spec, &value)?;
        if template.is_markup() && !value.is_markup() {
            out.push(&escape_html(&text)?)
        } else {
            out.push(&text)
        }?;
    }
    // Python takes anything that has subscripts for a mapping, which need not be used.
    if !unused.is_empty() && !matches!(values, Value::Dict(_) | Value::List(_)) {
        fail!("not all arguments converted during string formatting");
    }
    out.push(rest)?;
    Ok(template.like(&out))
}

fn take_named(rest: &mut &str, values: &Value) -> Result<Option<Value>> {
    let Some(inside) = rest.strip_prefix('(') else { return Ok(None) };
    let Some((name, after)) = inside.split_once(')') else { fail!("incomplete format key") };
    *rest = after;
    match values.need_dict()?.field(name) {
        None => fail!("there is no key '{name}' to format"),
        found => Ok(found),
    }
}

fn take_spec(rest: &mut &str, next: &mut dyn FnMut() -> Result<Value>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take_one_of(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take_one_of(rest, "*") {
        Some(_) => next()?.need_int(),
        None => Ok(i64::try_from(take_number(rest).unwrap_or(0)).unwrap_or(i64::MAX)),
    };
    let width = size(rest)?;
    let precision = take_one_of(rest, ".").map(|_| size(rest)).transpose()?;
    take_one_of(rest, "hlL");
    let Some(kind) = take_one_of(rest, "srcadiuoxXeEfFgG") else {
        match rest.chars().next() {
            Some(c) => fail!("unsupported format character {c:?}"),
            None => fail!("incomplete format"),
        }
    };
    let (fill, align) = match flags.contains('0') && !"srca".contains(kind) {
        _ if flags.contains('-') || width < 0 => (' ', '<'),
        true => ('0', '='),
        false => (' ', '>'),
    };
    let to_size = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
    Ok(Spec {
        fill: Some(fill),
        align: Some(align),
        sign: ["+", " ", ""].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default(),
        alternate: flags.contains('#'),
        width: to_size(width.unsigned_abs()),
        grouping: None,
        precision: precision.map(|precision| to_size(precision.max(0).unsigned_abs())),
        kind: Some(kind),
    })
}

/// Python's `ascii()`.
pub fn ascii(value: &Value) -> Result<Buffer> {
    let mut out = Buffer::default();
    for c in value.repr()?.chars() {
        match u32::from(c) {
            ..=0x7f => out.push_char(c),
            code @ ..=0xff => out.push(&format!("\\x{code:02x}")),
            code @ ..=0xffff => out.push(&format!("\\u{code:04x}")),
            code => out.push(&format!("\\U{code:08x}")),
        }?;
    }
    Ok(out)
}

fn convert(spec: Spec, value: &Value) -> Result<String> {
    let integer =
        |value: &Value| value.as_big().ok_or_else(|| value.mismatch("an integer to format"));
    match (spec.kind.unwrap_or('s'), value) {
        ('s', _) => spec.text(&value.to_text()?),
        ('r', _) => spec.text(&value.repr()?),
        ('a', _) => spec.text(&ascii(value)?),
        ('c', Value::Str(text)) if text.chars().count() == 1 => spec.text(text),
        ('c', _) => spec.text(&character(value.need_int()?)?.to_string()),
        ('d' | 'i' | 'u', Value::Float(number)) => {
            spec.integer(&integer(&Value::truncated(*number)?)?)
        }
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => spec.integer(&integer(value)?),
        _ => spec.float(value.as_float().ok_or_else(|| value.mismatch("a number to format"))?),
    }
}
