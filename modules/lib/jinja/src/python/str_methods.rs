//! The methods of `str`. On markup they give markup, and escape the text that they add.

use super::format::format;
use super::text::{self, Align, is_space};
use crate::builtins::{Args, Builtin, unary};
use crate::error::{Error, Result, fail};
use crate::limits::Buffer;
use crate::value::heap::Text;
use crate::value::{Value, Yield};

/// A method that takes no arguments and rewrites the text.
macro_rules! rewrite {
    ($rewrite:expr) => {
        unary!(|this| this.like(&$rewrite(this.need_str()?)))
    };
}

/// A method that asks whether there is text and all of it passes a test.
macro_rules! all {
    ($test:expr) => {
        unary!(|this| this.truth()? && this.need_str()?.chars().all($test))
    };
}

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "capitalize" => rewrite!(text::capitalize),
        "casefold" => rewrite!(|text: &str| text.to_lowercase().replace('ß', "ss")),
        "center" => |_, this, args| justify(this, args, Align::Center),
        "count" => |_, this, args| {
            let (part, window) = search_arguments(this, args)?;
            let part = part.need_str()?;
            Ok(window.map_or(0, |(_, text)| text.matches(part).count()).into())
        },
        "encode" => |_, this, args| super::encode(this.need_str()?, args),
        "endswith" => |_, this, args| has_affix(this, args, |text, end| text.ends_with(end)),
        "expandtabs" => |_, this, args| expand_tabs(this, args.optional("tabsize")?.size_or(8)?),
        "find" => |_, this, args| Ok(locate(this, args, false)?.unwrap_or(-1).into()),
        "format" => |engine, this, args| {
            format(engine, this, &args.positional, &Value::dict(args.keyword_pairs())?)
        },
        "format_map" => |engine, this, args| format(engine, this, &[], &args.one("mapping")?),
        "index" => |_, this, args| located(locate(this, args, false)?),
        "join" => |_, this, args| join(this, &args.one("iterable")?),
        "ljust" => |_, this, args| justify(this, args, Align::Left),
        "lower" => rewrite!(str::to_lowercase),
        "lstrip" => |_, this, args| strip(this, args, [true, false]),
        "maketrans" => |_, _, args| make_table(args),
        "partition" => |_, this, args| partition(this, args, false),
        "removeprefix" => {
            |_, this, args| remove(this, args, |text, start| text.strip_prefix(start))
        }
        "removesuffix" => |_, this, args| remove(this, args, |text, end| text.strip_suffix(end)),
        "replace" => |_, this, args| {
            let [old, new, count] = args.bind(["old", "new", "count"])?;
            let (old, new) = (old.text()?, addition(this, &new.value()?)?);
            Ok(this.like(&text::replace(this.need_str()?, &old, &new, count.limit()?)?))
        },
        "rfind" => |_, this, args| Ok(locate(this, args, true)?.unwrap_or(-1).into()),
        "rindex" => |_, this, args| located(locate(this, args, true)?),
        "rjust" => |_, this, args| justify(this, args, Align::Right),
        "rpartition" => |_, this, args| partition(this, args, true),
        "rsplit" => |_, this, args| split(this, args, true),
        "rstrip" => |_, this, args| strip(this, args, [false, true]),
        "split" => |_, this, args| split(this, args, false),
        "splitlines" => |_, this, args| {
            let keep_ends = args.optional("keepends")?.flag()?;
            pieces(this, &mut text::lines(this.need_str()?, keep_ends))
        },
        "startswith" => {
            |_, this, args| has_affix(this, args, |text, start| text.starts_with(start))
        }
        "strip" => |_, this, args| strip(this, args, [true, true]),
        "swapcase" => rewrite!(|text| recase(text, |_, c| c.is_lowercase())),
        "title" => rewrite!(title),
        "translate" => |_, this, args| translate(this, &args.one("table")?),
        "upper" => rewrite!(str::to_uppercase),
        "zfill" => |_, this, args| zero_fill(this, args.optional("width")?.size()?),
        _ => return predicate(name),
    })
}

fn predicate(name: &str) -> Option<Builtin> {
    Some(match name {
        "isalnum" => all!(char::is_alphanumeric),
        "isalpha" => all!(char::is_alphabetic),
        "isascii" => unary!(|this| this.need_str()?.is_ascii()),
        "isdecimal" | "isdigit" => all!(|c| c.is_ascii_digit()),
        "isidentifier" => unary!(|this| {
            let text = this.need_str()?;
            text.starts_with(|c: char| !c.is_numeric())
                && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        }),
        "islower" => unary!(|this| text::has_only_case(this.need_str()?, false)),
        "isnumeric" => all!(char::is_numeric),
        "isprintable" => {
            unary!(|this| !this
                .need_str()?
                .contains(|c| c != ' ' && (is_space(c) || c.is_control())))
        }
        "isspace" => all!(is_space),
        "istitle" => unary!(|this| {
            let text = this.need_str()?;
            text.contains(is_cased) && title(text) == text
        }),
        "isupper" => unary!(|this| text::has_only_case(this.need_str()?, true)),
        _ => return None,
    })
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// `is_upper` is given the character before each one, too.
fn recase(text: &str, is_upper: fn(char, char) -> bool) -> String {
    let (mut out, mut before) = (String::new(), ' ');
    for c in text.chars() {
        if is_upper(before, c) {
            out.extend(c.to_uppercase())
        } else {
            out.extend(c.to_lowercase())
        }
        before = c;
    }
    out
}

fn title(text: &str) -> String {
    recase(text, |before, _| !is_cased(before))
}

/// Text that is about to become part of `this`.
fn addition(this: &Value, text: &Value) -> Result<Text> {
    if this.is_markup() { text.escaped() } else { text.need_str().and_then(|_| text.to_text()) }
}

fn join(this: &Value, parts: &Value) -> Result<Value> {
    let mut out = Buffer::default();
    for (index, part) in parts.iter()?.enumerate() {
        out.push(if index == 0 { "" } else { this.need_str()? })?;
        out.push(&addition(this, &part?)?)?;
    }
    Ok(this.like(&out))
}

fn justify(this: &Value, args: Args, align: Align) -> Result<Value> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let Ok(fill) = fill.text_or(" ")?.parse() else {
        fail!("The fill character must be exactly one character long");
    };
    Ok(this.like(&text::pad(this.need_str()?, width.size()?, fill, align)?))
}

fn zero_fill(this: &Value, width: usize) -> Result<Value> {
    let text = this.need_str()?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let digits = text::pad(digits, width.saturating_sub(sign.len()), '0', Align::Right)?;
    Ok(this.like(&(sign.to_owned() + &digits)))
}

fn strip(this: &Value, args: Args, ends: [bool; 2]) -> Result<Value> {
    let chars = args.optional("chars")?.optional_text()?;
    Ok(this.like(text::strip(this.need_str()?, chars.as_deref(), ends)))
}

fn remove(
    this: &Value,
    args: Args,
    without: for<'a> fn(&'a str, &str) -> Option<&'a str>,
) -> Result<Value> {
    let text = this.need_str()?;
    Ok(this.like(without(text, args.one("affix")?.need_str()?).unwrap_or(text)))
}

/// What to look for, and the piece to look in with its offset in characters, if there is one.
fn search_arguments(this: &Value, args: Args) -> Result<(Value, Option<(i64, &str)>)> {
    let [part, start, end] = args.bind(["sub", "start", "end"])?;
    let (text, start, end) = (this.need_str()?, start.int_or(0)?, end.optional_int()?);
    if start == 0 && end.is_none() {
        return Ok((part.value()?, Some((0, text))));
    }
    let length = text.chars().count() as i64;
    let place = |index: i64| if index < 0 { (index + length).max(0) } else { index };
    let (start, end) = (place(start), end.map_or(length, place).min(length));
    let byte =
        |index: i64| text.char_indices().nth(index as usize).map_or(text.len(), |(at, _)| at);
    Ok((part.value()?, (start <= end).then(|| (start, &text[byte(start)..byte(end)]))))
}

fn locate(this: &Value, args: Args, from_end: bool) -> Result<Option<i64>> {
    let (part, window) = search_arguments(this, args)?;
    let part = part.need_str()?;
    Ok(window.and_then(|(offset, text)| {
        let at = if from_end { text.rfind(part) } else { text.find(part) }?;
        Some(offset + text[..at].chars().count() as i64)
    }))
}

fn located(index: Option<i64>) -> Result<Value> {
    index.map(Value::Int).ok_or_else(|| Error::runtime("substring not found"))
}

fn has_affix(this: &Value, args: Args, has: fn(&str, &str) -> bool) -> Result<Value> {
    let (affixes, window) = search_arguments(this, args)?;
    for affix in if let Value::Tuple(_) = affixes { affixes.to_vec()? } else { vec![affixes] } {
        let affix = affix.need_str()?;
        if window.is_some_and(|(_, text)| has(text, affix)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn partition(this: &Value, args: Args, from_end: bool) -> Result<Value> {
    let (text, separator) = (this.need_str()?, args.optional("sep")?.text()?);
    let separator = &*separator;
    let parts =
        match if from_end { text.rsplit_once(separator) } else { text.split_once(separator) } {
            _ if separator.is_empty() => fail!("empty separator"),
            Some((before, after)) => [before, separator, after],
            None if from_end => ["", "", text],
            None => [text, "", ""],
        };
    Ok(Value::tuple(parts.map(|part| this.like(part)).into()))
}

fn pieces(this: &Value, pieces: &mut dyn Iterator<Item = &str>) -> Result<Value> {
    let mut list = Yield::default();
    for piece in pieces {
        list.push(this.like(piece))?;
    }
    Ok(list.into_list())
}

fn split(this: &Value, args: Args, from_end: bool) -> Result<Value> {
    let [separator, limit] = args.bind(["sep", "maxsplit"])?;
    let (text, most) = (this.need_str()?, limit.limit()?.saturating_add(1));
    let list = match separator.optional_text()?.as_deref() {
        Some("") => fail!("empty separator"),
        Some(separator) if from_end => pieces(this, &mut text.rsplitn(most, separator)),
        Some(separator) => pieces(this, &mut text.splitn(most, separator)),
        None => pieces(this, &mut words(text, most, from_end)),
    }?;
    if from_end { list.slice([None, None, Some(-1)]) } else { Ok(list) }
}

fn words(mut rest: &str, mut most: usize, from_end: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let text = text::strip(rest, None, [!from_end, from_end]);
        most = most.checked_sub(1).filter(|_| !text.is_empty())?;
        let parts = match (most, from_end) {
            (0, _) => None,
            (_, true) => text.rsplit_once(is_space).map(|(rest, word)| (word, rest)),
            (_, false) => text.split_once(is_space),
        };
        let word;
        (word, rest) = parts.unwrap_or((text, ""));
        Some(word)
    })
}

fn expand_tabs(this: &Value, size: usize) -> Result<Value> {
    let (mut out, mut column) = (Buffer::default(), 0_usize);
    for c in this.need_str()?.chars() {
        if c == '\t' {
            out.push(&text::repeat(" ", size - column.checked_rem(size).unwrap_or(0))?)?;
        } else {
            out.push_char(c)?;
        }
        column = if matches!(c, '\t' | '\n' | '\r') { 0 } else { column + 1 };
    }
    Ok(this.like(&out))
}

fn code(c: char) -> Value {
    i64::from(u32::from(c)).into()
}

fn make_table(args: Args) -> Result<Value> {
    let [from, to, dropped] = args.bind(["x", "y", "z"])?;
    let Some(to) = to.optional_text()? else {
        let coded = |key: Value| key.as_str().and_then(|key| key.parse().ok()).map_or(key, code);
        let pairs = from.value()?.need_dict()?.pairs();
        return Value::dict(pairs.into_iter().map(|(key, value)| (coded(key), value)).collect());
    };
    let (from, dropped) = (from.text()?, dropped.text_or("")?);
    if from.chars().count() != to.chars().count() {
        fail!("the first two maketrans arguments must have equal length");
    }
    crate::limits::reserve((from.len() + dropped.len()).saturating_mul(5 * size_of::<Value>()))?;
    let mapped = from.chars().map(code).zip(to.chars().map(code));
    Value::dict(mapped.chain(dropped.chars().map(|c| (code(c), Value::None))).collect())
}

fn translate(this: &Value, table: &Value) -> Result<Value> {
    let mut out = Buffer::default();
    for c in this.need_str()?.chars() {
        match table.subscript(&code(c))? {
            None => out.push_char(c)?,
            Some(Value::None) => {}
            Some(Value::Int(code)) => out.push_char(super::number_format::character(code)?)?,
            Some(text) => out.push(text.need_str()?)?,
        }
    }
    Ok(this.like(&out))
}
