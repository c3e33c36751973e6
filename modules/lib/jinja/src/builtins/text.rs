//! Filters on strings.

use super::{Args, Builtin, unary};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::limits::{self, Buffer};
use crate::python::{self, Align, Wrapping, is_space};
use crate::value::{Value, parse_int};

/// A filter that takes no arguments and rewrites the text of any value.
macro_rules! rewrite {
    ($rewrite:expr) => {
        unary!(|value| value.like(&$rewrite(&value.to_text()?)))
    };
}

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "capitalize" => rewrite!(python::capitalize),
        "center" => |_, value, args| {
            let width = args.optional("width")?.size_or(80)?;
            Ok(value.like(&python::pad(&value.to_text()?, width, ' ', Align::Center)?))
        },
        "contains_whitespace" => unary!(|text| text.need_str()?.contains(is_space)),
        "format" => |_, template, args| format(template, args),
        "indent" => |_, text, args| indent(text, args),
        "is_hex" => unary!(|text| text.as_str().and_then(|text| parse_int(text, 16)).is_some()),
        "lower" => rewrite!(str::to_lowercase),
        "path_join" => |_, first, args| join_path(args.after(first)),
        "quote" => {
            unary!(|word| if word.truth()? { shell_quote(word.need_str()?)? } else { "''".into() })
        }
        "replace" => |_, text, args| {
            let [old, new, count] = args.bind(["old", "new", "count"])?;
            let (old, new) = (old.value()?.to_text()?, new.value()?.to_text()?);
            Ok(python::replace(&text.to_text()?, &old, &new, count.limit()?)?.into())
        },
        "skip" => unary!(|_value| ""),
        "string" => unary!(|value| value.to_string_value()?),
        "title" => unary!(|text| title(&text.to_text()?)),
        "to_bytes" => |_, text, args| match text {
            Value::Bytes(_) => Ok(text.clone()),
            _ => python::encode(text.need_str()?, args),
        },
        "to_camelcase" => |_, text, args| {
            Ok(camel_case(text.need_str()?, args.optional("uppercamel")?.flag()?).into())
        },
        "to_snake_case" => unary!(|text| snake_case(text.need_str()?)),
        "trim" => |_, text, args| {
            let chars = args.optional("chars")?.optional_text()?;
            Ok(text.like(python::strip(&text.to_text()?, chars.as_deref(), [true, true])))
        },
        "truncate" => |_, text, args| truncate(text, args),
        "upper" => rewrite!(str::to_uppercase),
        "wordcount" => unary!(|text| {
            let text = text.to_text()?;
            text.split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
                .count()
        }),
        "wordwrap" => word_wrap,
        _ => return None,
    })
}

fn format(template: &Value, args: Args) -> Result<Value> {
    let values = match (args.positional.is_empty(), args.keywords.is_empty()) {
        (false, false) => fail!("can't handle positional and keyword arguments at the same time"),
        (_, true) => Value::tuple(args.positional),
        (_, false) => Value::dict(args.keyword_pairs())?,
    };
    python::percent(&template.to_string_value()?, &values)
}

fn indent(text: &Value, args: Args) -> Result<Value> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let margin = match width.or(4_i64) {
        Value::Str(margin) => margin.to_string(),
        width => {
            python::repeat(" ", usize::try_from(width.need_int()?.max(0)).unwrap_or(usize::MAX))?
        }
    };
    let (first, blank, mut out) = (first.flag()?, blank.flag()?, Buffer::default());
    for (index, line) in python::lines(&format!("{}\n", text.need_str()?), false).enumerate() {
        out.push(if index == 0 { "" } else { "\n" })?;
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.push(if is_indented { &margin } else { "" })?;
        out.push(line)?;
    }
    Ok(text.like(&out))
}

fn join_path(mut args: Args) -> Result<Value> {
    args.take_keyword("use_posixpath");
    let mut path = Buffer::default();
    for part in args.only_positional()? {
        let part = python::normalize_path(part.need_str()?);
        if path.is_empty() {
            path.push(&part)?;
        } else {
            path.push(if path.ends_with('/') { "" } else { "/" })?;
            path.push(part.trim_start_matches('/'))?;
        }
    }
    Ok(python::normalize_path(&path).into())
}

fn shell_quote(word: &str) -> Result<String> {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c)) {
        return Ok(word.into());
    }
    Ok(format!("'{}'", &*python::replace(word, "'", r#"'"'"'"#, usize::MAX)?))
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| is_space(c) || "-({[<".contains(c)).map(python::capitalize).collect()
}

fn camel_case(text: &str, upper_first: bool) -> String {
    let word = |(index, word): (usize, &str)| {
        if index > 0 || upper_first { python::capitalize(word) } else { word.into() }
    };
    text.split('_').enumerate().map(word).collect()
}

fn snake_case(text: &str) -> String {
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let beside_lower =
            before.ends_with(char::is_lowercase) || after.starts_with(char::is_lowercase);
        out.extend((at > 0 && c.is_uppercase() && beside_lower).then_some('_'));
        out.extend(c.to_lowercase());
    }
    out
}

fn truncate(text: &Value, args: Args) -> Result<Value> {
    let [length, kill_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.text_or("...")?);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        fail!("expected length >= {}, got {length}", end.chars().count());
    };
    if text.length()? <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(text.clone());
    }
    let kept: String = text.need_str()?.chars().take(room).collect();
    let words = if kill_words.flag()? { None } else { kept.rsplit_once(' ') };
    Ok(text.like(&[words.map_or(&*kept, |(words, _)| words), &end].concat()))
}

fn word_wrap(engine: &Engine, text: &Value, args: Args) -> Result<Value> {
    let [width, long_words, separator, hyphens] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let wrapping = Wrapping {
        width: width.size_or(79)?,
        break_long_words: long_words.or(true).truth()?,
        break_on_hyphens: hyphens.or(true).truth()?,
    };
    if wrapping.width == 0 {
        fail!("invalid width 0 (must be > 0)");
    }
    let (separator, mut out) = (separator.text_or(engine.newline())?, Buffer::default());
    for (index, paragraph) in python::lines(text.need_str()?, false).enumerate() {
        // At worst each character becomes a line.
        limits::reserve(paragraph.len().saturating_mul(64))?;
        out.push(if index == 0 { "" } else { &separator })?;
        for (index, line) in wrapping.lines(paragraph).iter().enumerate() {
            out.push(if index == 0 { "" } else { &separator })?;
            out.push(line)?;
        }
    }
    Ok(out.into())
}
