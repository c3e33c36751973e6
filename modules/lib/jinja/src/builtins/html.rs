//! Filters for HTML, XML and URLs.

use pinch_regex::{Flags, Regex};

use super::{Args, Builtin, unary};
use crate::error::{Result, fail};
use crate::limits::{self, Buffer};
use crate::python::{self, is_space};
use crate::value::{Value, escape_html};

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "e" | "escape" => unary!(|value| Value::Markup(value.escaped()?)),
        "forceescape" => unary!(|value| Value::markup(&escape_html(&value.to_text()?)?)),
        "safe" => unary!(|value| Value::Markup(value.to_text()?)),
        "striptags" => unary!(|value| strip_tags(&value.to_text()?)?),
        "urlencode" => unary!(|value| url_encode(value)?),
        "urlize" => |_, text, args| link_addresses(&text.escaped()?, args),
        "xmlattr" => |engine, dict, args| {
            let text = attributes(dict)?;
            let text = if args.optional("autospace")?.or(true).truth()? {
                &*text
            } else {
                text.trim_start()
            };
            Ok(if engine.autoescape() { Value::markup(text) } else { text.into() })
        },
        _ => return None,
    })
}

fn remove_between(mut rest: &str, open: &str, close: &str) -> String {
    let mut kept = String::new();
    while let Some((start, end)) =
        rest.find(open).and_then(|start| Some((start, rest[start..].find(close)?)))
    {
        kept += &rest[..start];
        rest = &rest[start + end + close.len()..];
    }
    kept + rest
}

/// Numbers, and the few names that turn up outside web pages.
fn entity(name: &str) -> Option<char> {
    const NAMED: [(&str, char); 8] = [
        ("amp", '&'),
        ("lt", '<'),
        ("gt", '>'),
        ("quot", '"'),
        ("apos", '\''),
        ("nbsp", '\u{a0}'),
        ("copy", '©'),
        ("raquo", '»'),
    ];
    match name.strip_prefix('#') {
        None => NAMED.iter().find(|(known, _)| *known == name).map(|(_, c)| *c),
        Some(number) => char::from_u32(match number.strip_prefix(['x', 'X']) {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => number.parse().ok()?,
        }),
    }
}

fn strip_tags(text: &str) -> Result<Buffer> {
    let (text, mut out) =
        (remove_between(&remove_between(text, "<!--", "-->"), "<", ">"), Buffer::default());
    for word in text.split(is_space).filter(|word| !word.is_empty()) {
        out.push(if out.is_empty() { "" } else { " " })?;
        for (index, piece) in word.split('&').enumerate() {
            match piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
                _ if index == 0 => out.push(piece),
                Some((c, rest)) => out.push(&format!("{c}{rest}")),
                None => out.push(&format!("&{piece}")),
            }?;
        }
    }
    Ok(out)
}

fn url_quote(value: &Value, in_query: bool, out: &mut Buffer) -> Result<()> {
    let text = value.to_text()?;
    for &byte in if let Value::Bytes(bytes) = value { &**bytes } else { text.as_bytes() } {
        match char::from(byte) {
            c if c.is_ascii_alphanumeric() || "_.-~".contains(c) || c == '/' && !in_query => {
                out.push_char(c)
            }
            ' ' if in_query => out.push("+"),
            _ => out.push(&format!("%{byte:02X}")),
        }?;
    }
    Ok(())
}

fn url_encode(value: &Value) -> Result<Buffer> {
    let mut out = Buffer::default();
    if value.as_str().is_some() || !value.is_iterable() {
        return url_quote(value, false, &mut out).map(|()| out);
    }
    for (key, value) in value.to_pairs()? {
        out.push(if out.is_empty() { "" } else { "&" })?;
        url_quote(&key, true, &mut out)?;
        out.push("=")?;
        url_quote(&value, true, &mut out)?;
    }
    Ok(out)
}

fn attributes(dict: &Value) -> Result<Buffer> {
    let mut out = Buffer::default();
    for (name, value) in dict.need_dict()?.pairs() {
        if value.is_none() || value.is_undefined() {
            continue;
        }
        if name.need_str()?.contains(|c: char| c.is_ascii_whitespace() || "/>=".contains(c)) {
            fail!("Invalid character in attribute name: {}", &*name.repr()?);
        }
        out.push(&format!(r#" {}="{}""#, &*name.escaped()?, &*value.escaped()?))?;
    }
    Ok(out)
}

/// Splits off the brackets and punctuation around a word. A bracket that it opened stays with it.
fn without_punctuation(word: &str) -> [&str; 3] {
    let mut middle = word;
    while let Some(rest) = middle.strip_prefix('(').or_else(|| middle.strip_prefix("&lt;")) {
        middle = rest;
    }
    let (head, whole) = word.split_at(word.len() - middle.len());
    while let Some(rest) =
        middle.strip_suffix([')', '.', ',']).or_else(|| middle.strip_suffix("&gt;"))
    {
        middle = rest;
    }
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let opened = middle.matches(open).count();
        if opened > middle.matches(close).count()
            && let Some((at, _)) = whole[middle.len()..].match_indices(close).take(opened).last()
        {
            middle = &whole[..middle.len() + at + close.len()];
        }
    }
    [head, middle, &whole[middle.len()..]]
}

fn link_addresses(text: &str, args: Args) -> Result<Value> {
    const HOST: &str = r"(?:https?://|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})";
    const BARE_HOST: &str = r"(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)";
    const NUMBERS: &str = r"https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\])";
    let [length, no_follow, target, relation, schemes] =
        args.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let web = Regex::new(
        &format!(r"(?:{HOST}|{BARE_HOST}|{NUMBERS})(?::\d{{1,5}})?(?:[/?#]\S*)?"),
        Flags::IGNORECASE,
    )?;
    let mail = Regex::new(r"(?:mailto:)?(?!www\.|@)([^\s:]+@\w[\w.-]*\.\w+)", Flags::NONE)?;
    let relation = format!(
        "{} noopener{}",
        &*relation.text_or("")?,
        if no_follow.flag()? { " nofollow" } else { "" }
    );
    let relations = relation.split_whitespace().collect::<std::collections::BTreeSet<_>>();
    let relation = relations.into_iter().collect::<Vec<_>>().join(" ");
    let extras =
        attributes(&super::record([("rel", relation.into()), ("target", target.or(()))])?)?;
    let (length, schemes) =
        (length.size_or(usize::MAX)?, schemes.given().unwrap_or(Vec::new().into()).to_vec()?);
    let mut out = Buffer::default();
    for piece in text.split_inclusive(is_space) {
        limits::step()?;
        let word = piece.trim_end_matches(is_space);
        let [head, middle, tail] = without_punctuation(word);
        let has_scheme = |scheme: &Value| {
            scheme.as_str().is_some_and(|scheme| middle != scheme && middle.starts_with(scheme))
        };
        let link = if web.full_match(middle)?.is_some() {
            let scheme = if middle.starts_with("http://") || middle.starts_with("https://") {
                ""
            } else {
                "https://"
            };
            let shown = middle
                .char_indices()
                .nth(length)
                .map_or(middle.into(), |(end, _)| format!("{}...", &middle[..end]));
            format!(r#"<a href="{scheme}{middle}"{}>{shown}</a>"#, &*extras)
        } else if let Some(address) = mail.full_match(middle)?.and_then(|found| found.group(1)) {
            format!(r#"<a href="mailto:{address}">{address}</a>"#)
        } else if schemes.iter().any(has_scheme) {
            format!(r#"<a href="{middle}"{}>{middle}</a>"#, &*extras)
        } else {
            middle.into()
        };
        out.push(&[head, &link, tail, &piece[word.len()..]].concat())?;
    }
    Ok(out.into())
}

/// Salt's `xml` filter. In a dict, scalars become attributes and the rest become elements.
pub fn xml(value: &Value) -> Result<Value> {
    let Some((tag, content)) = value.need_dict()?.pairs().pop() else {
        fail!("there is no element to write")
    };
    let mut out = Buffer::default();
    out.push("<?xml version=\"1.0\" ?>\n")?;
    element(tag.need_str()?, &content, 0, &mut out)?;
    Ok(Value::markup(&out))
}

fn xml_text(value: &Value) -> Result<Buffer> {
    let escaped = python::replace(&escape_html(&value.to_text()?)?, "&#39;", "'", usize::MAX)?;
    python::replace(&escaped, "&#34;", "&quot;", usize::MAX)
}

fn element(tag: &str, content: &Value, depth: usize, out: &mut Buffer) -> Result<()> {
    let (inner, margin) = (limits::descend(depth)?, " ".repeat(depth));
    let entries = match content {
        Value::Dict(dict) => dict.pairs(),
        Value::List(_) => {
            return content.iter()?.try_for_each(|item| match item? {
                Value::List(_) => fail!("a list within a list cannot be written as XML"),
                item => element(tag, &item, depth, out),
            });
        }
        Value::None => fail!("Value is not a dict or list. Cannot render as XML"),
        _ if content.as_str() == Some("") => Vec::new(),
        _ => return out.push(&format!("{margin}<{tag}>{}</{tag}>\n", &*xml_text(content)?)),
    };
    let (children, attributes): (Vec<_>, Vec<_>) =
        entries.iter().partition(|(_, value)| matches!(value, Value::Dict(_) | Value::List(_)));
    out.push(&format!("{margin}<{tag}"))?;
    for (name, value) in attributes {
        out.push(&format!(r#" {}="{}""#, name.need_str()?, &*xml_text(value)?))?;
    }
    if children.is_empty() {
        return out.push("/>\n");
    }
    out.push(">\n")?;
    for (name, child) in children {
        element(name.need_str()?, child, inner, out)?;
    }
    out.push(&format!("{margin}</{tag}>\n"))
}
