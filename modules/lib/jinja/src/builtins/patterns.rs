//! Filters that take regular expressions.

use pinch_regex::{Flags, Match, Regex};
use pinch_sdk::glob;

use super::{Arg, Args, Builtin, unary};
use crate::error::Result;
use crate::limits;
use crate::value::Value;

/// Compiling takes as long as about this many bytes of text do, so it counts as such.
const COMPILE_COST: usize = 64 << 10;

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "check_whitelist_blacklist" => |_, name, args| {
            let ([allowed, refused], name) =
                (args.bind(["whitelist", "blacklist"])?, name.need_str()?);
            Ok((is_listed(name, allowed)? != Some(false)
                && is_listed(name, refused)? != Some(true))
            .into())
        },
        "regex_escape" => unary!(|text| pinch_regex::escape(text.need_str()?)),
        "regex_match" => |_, text, args| Ok(groups(compile(args)?.match_start(text.need_str()?)?)),
        "regex_replace" => |_, text, args| {
            let [pattern, replacement, ignore_case, multiline] =
                args.bind(["rgx", "val", "ignorecase", "multiline"])?;
            let regex = build(pattern, ignore_case, multiline)?;
            let (replaced, _) = regex.sub(&replacement.text()?, text.need_str()?, 0)?;
            limits::check_text(replaced.len()).map(|()| replaced.into())
        },
        "regex_search" => |_, text, args| Ok(groups(compile(args)?.search(text.need_str()?)?)),
        _ => return None,
    })
}

pub fn compile(args: Args) -> Result<Regex> {
    let [pattern, ignore_case, multiline] = args.bind(["rgx", "ignorecase", "multiline"])?;
    build(pattern, ignore_case, multiline)
}

fn build(pattern: Arg, ignore_case: Arg, multiline: Arg) -> Result<Regex> {
    limits::scan(COMPILE_COST);
    let flags = Flags::NONE.with_if(Flags::IGNORECASE, ignore_case.flag()?);
    Ok(Regex::new(&pattern.text()?, flags.with_if(Flags::MULTILINE, multiline.flag()?))?)
}

/// The groups, or the whole match if the pattern has none.
fn groups(found: Option<Match>) -> Value {
    found.map_or(Value::None, |found| {
        let groups: Vec<Value> = found.groups().map(Value::from).collect();
        Value::tuple(if groups.is_empty() { vec![found.as_str().into()] } else { groups })
    })
}

/// Whether any entry matches, as a glob or as a regular expression. An empty list has no say.
fn is_listed(name: &str, list: Arg) -> Result<Option<bool>> {
    let entries = match list.or(()) {
        list if !list.truth()? => return Ok(None),
        single @ Value::Str(_) => vec![single],
        list => list.to_vec()?,
    };
    for entry in &entries {
        limits::scan(COMPILE_COST);
        limits::step()?;
        let entry = entry.need_str()?;
        let regex =
            || Regex::new(&format!(r"\A{entry}\Z"), Flags::NONE).ok()?.match_start(name).ok()?;
        if glob::matches(entry, name) || regex().is_some() {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}
