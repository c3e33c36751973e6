//! `str.format`.

use super::number_format::{Spec, character, take_number, take_one_of};
use super::percent::ascii;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::limits::{self, Buffer};
use crate::value::{Value, escape_html};

struct Formatter<'a> {
    engine: &'a Engine<'a>,
    positional: &'a [Value],
    named: &'a Value,
    escapes: bool,
    /// The argument that the next `{}` takes.
    next: usize,
}

pub fn format(
    engine: &Engine,
    template: &Value,
    positional: &[Value],
    named: &Value,
) -> Result<Value> {
    let mut formatter =
        Formatter { engine, positional, named, escapes: template.is_markup(), next: 0 };
    Ok(template.like(&formatter.expand(template.need_str()?, 0)?))
}

impl Formatter<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<Buffer> {
        let mut out = Buffer::default();
        while let Some(at) = rest.find(['{', '}']) {
            limits::step()?;
            out.push(&rest[..at])?;
            let brace;
            (brace, rest) = rest[at..].split_at(1);
            if let Some(after) = rest.strip_prefix(brace) {
                out.push(brace)?;
                rest = after;
                continue;
            }
            let mut open = 1;
            let end = rest.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            });
            let Some(end) = end.filter(|_| brace == "{") else {
                fail!("Single '{brace}' encountered in format string");
            };
            if depth > 1 {
                fail!("Max string recursion exceeded");
            }
            out.push(&self.field(&rest[..end], depth)?)?;
            rest = &rest[end + 1..];
        }
        out.push(rest)?;
        Ok(out)
    }

    fn field(&mut self, field: &str, depth: usize) -> Result<String> {
        let (value, rest) = self.look_up(field)?;
        let (conversion, spec) = rest.split_once(':').unwrap_or((rest, ""));
        let value = match conversion {
            "" => value,
            "!s" => Value::Str(value.to_text()?),
            "!r" => value.repr()?.into(),
            "!a" => ascii(&value)?.into(),
            _ => fail!("Unknown conversion specifier {conversion}"),
        };
        let text = apply(&self.expand(spec, depth + 1)?, &value)?;
        Ok(if self.escapes && !value.is_markup() {
            escape_html(&text)?.into_string()
        } else {
            text
        })
    }

    /// Follows a path such as `0.name[key]`, and returns what is left of the field.
    fn look_up<'f>(&mut self, field: &'f str) -> Result<(Value, &'f str)> {
        let split =
            |text: &'f str| text.split_at(text.find(['.', '[', '!', ':']).unwrap_or(text.len()));
        let (first, mut rest) = split(field);
        let found = match first.parse::<usize>() {
            Ok(index) => self.positional.get(index).cloned(),
            Err(_) if first.is_empty() => {
                self.next += 1;
                self.positional.get(self.next - 1).cloned()
            }
            Err(_) => self.named.subscript(&first.into())?,
        };
        let Some(mut value) = found else {
            fail!("there is no argument for {{{first}}} to format")
        };
        while let Some(step) = take_one_of(&mut rest, ".[") {
            let name;
            if step == '.' {
                (name, rest) = split(rest);
                value = self.engine.attribute(&value, name)?;
            } else {
                let Some(parts) = rest.split_once(']') else {
                    fail!("Missing ']' in format string")
                };
                (name, rest) = parts;
                let key =
                    name.parse::<u32>().map_or_else(|_| name.into(), |at| Value::Int(at.into()));
                value = self.engine.item(&value, &key)?;
            }
        }
        Ok((value, rest))
    }
}

fn parse_spec(mut rest: &str, is_number: bool) -> Result<Spec> {
    let (whole, mut spec) = (rest, Spec::default());
    let mut chars = rest.chars();
    if let (fill, Some('<' | '>' | '^' | '=')) = (chars.next(), chars.clone().next()) {
        (spec.fill, rest) = (fill, chars.as_str());
    }
    spec.align = take_one_of(&mut rest, "<>^=");
    spec.sign = match take_one_of(&mut rest, "+- ") {
        Some('+') => "+",
        Some(' ') => " ",
        _ => "",
    };
    spec.alternate = take_one_of(&mut rest, "#").is_some();
    if take_one_of(&mut rest, "0").is_some() {
        spec.fill.get_or_insert('0');
        spec.align = spec.align.or(is_number.then_some('='));
    }
    spec.width = take_number(&mut rest).unwrap_or(0);
    spec.grouping = take_one_of(&mut rest, ",_");
    spec.precision = take_one_of(&mut rest, ".").and_then(|_| take_number(&mut rest));
    spec.kind = take_one_of(&mut rest, if is_number { "bcdeEfFgGnoxX%" } else { "s" });
    if !rest.is_empty() {
        fail!(
            "the format '{whole}' does not fit {}",
            if is_number { "a number" } else { "a string" }
        );
    }
    Ok(spec)
}

fn apply(spec: &str, value: &Value) -> Result<String> {
    if spec.is_empty() {
        return Ok(value.to_text()?.to_string());
    }
    let Some(number) = value.as_float() else {
        return parse_spec(spec, false)?.text(value.need_str()?);
    };
    let spec = parse_spec(spec, true)?;
    match (value.as_big(), spec.kind) {
        (Some(_), Some('c')) => spec.text(&character(value.need_int()?)?.to_string()),
        (None, _) | (_, Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => spec.float(number),
        _ if spec.precision.is_some() => fail!("Precision not allowed in integer format specifier"),
        (Some(integer), _) => spec.integer(&integer),
    }
}
