//! Slots: `__slot__:salt:module.function(arguments).key ~ suffix`, evaluated when a state runs.

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

const MARK: &str = "__slot__:";

#[derive(Debug, PartialEq)]
struct Slot {
    function: String,
    /// All text, as in Salt.
    args: Args,
    path: Vec<String>,
    suffix: Option<String>,
}

/// Fills the slots among a state's arguments, down to the maps in a list.
pub fn fill(sys: &Inspect, args: &mut Map) -> Result<()> {
    args.iter_mut().try_for_each(|(_, value)| fill_value(sys, value, 2))
}

fn fill_value(sys: &Inspect, value: &mut Value, levels: u8) -> Result<()> {
    match value {
        Value::Str(text) if text.starts_with(MARK) => match parse(text) {
            Some(slot) if sys.exists(Role::Function, &slot.function)? => {
                *value = evaluate(sys, slot)?
            }
            _ => sys.warn("A slot is malformed or names no function, and stays as text"),
        },
        Value::Map(map) if levels > 0 => {
            map.iter_mut().try_for_each(|(_, inner)| fill_value(sys, inner, 0))?
        }
        Value::List(items) if levels > 1 => {
            items.iter_mut().try_for_each(|item| fill_value(sys, item, 1))?
        }
        _ => {}
    }
    Ok(())
}

fn evaluate(sys: &Inspect, slot: Slot) -> Result<Value> {
    let returned = sys.call_for_user(Caller::Module, &slot.function, slot.args)?.value;
    Ok(match (returned.traverse(&slot.path).cloned().unwrap_or_default(), slot.suffix) {
        (Value::Str(text), Some(suffix)) => (text + &suffix).into(),
        (other, Some(_)) => {
            sys.warn(format!(
                "The slot {} gave no text, so nothing is appended to it",
                slot.function
            ));
            other
        }
        (value, None) => value,
    })
}

fn parse(text: &str) -> Option<Slot> {
    let (function, rest) = text.strip_prefix(MARK)?.strip_prefix("salt:")?.split_once('(')?;
    let (args, rest) = parse_arguments(rest)?;
    let (path, suffix) =
        rest.split_once('~').map_or((rest, None), |(path, suffix)| (path, Some(suffix.trim())));
    let unquoted = |text: &str| {
        let inner =
            ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        inner.unwrap_or(text).to_owned()
    };
    let path = path.trim().split('.').skip(1).map(Into::into).collect();
    Some(Slot { function: function.trim().into(), args, path, suffix: suffix.map(unquoted) })
}

/// Reads up to the closing parenthesis, and returns what follows it too.
fn parse_arguments(text: &str) -> Option<(Args, &str)> {
    let (mut args, mut chars) = (Args::default(), text.chars());
    let (mut keyword, mut word, mut depth) = (None, None::<String>, 0usize);
    loop {
        match chars.next()? {
            quote @ ('"' | '\'') => read_quoted(&mut chars, quote, word.get_or_insert_default())?,
            '\\' => word.get_or_insert_default().push(chars.next()?),
            '=' if depth == 0 && keyword.is_none() => keyword = word.take(),
            end @ (',' | ')') if depth == 0 => {
                match keyword.take() {
                    Some(keyword) => {
                        drop(args.keywords.insert(keyword, word.take().unwrap_or_default()))
                    }
                    None => args.positional.extend(word.take().map(Value::Str)),
                }
                if end == ')' {
                    return Some((args, chars.as_str()));
                }
            }
            space if space.is_whitespace() => {}
            other => {
                depth = (depth + usize::from("([{".contains(other)))
                    .checked_sub(")]}".contains(other).into())?;
                word.get_or_insert_default().push(other);
            }
        }
    }
}

fn read_quoted(chars: &mut std::str::Chars, quote: char, word: &mut String) -> Option<()> {
    loop {
        match chars.next()? {
            '\\' if chars.as_str().starts_with([quote, '\\']) => word.push(chars.next()?),
            end if end == quote => return Some(()),
            other => word.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_arguments_path_and_suffix() {
        let slot =
            parse(r#"__slot__:salt:test.arg(/a/b, "x, \"y\"", k=[1, 2]).kwargs.k ~ " z""#).unwrap();
        assert_eq!(slot.args, Args::new(list!["/a/b", "x, \"y\""], map! { "k" => "[1,2]" }));
        assert_eq!((slot.function.as_str(), slot.suffix.as_deref()), ("test.arg", Some(" z")));
        assert_eq!(slot.path, ["kwargs", "k"]);
    }

    #[test]
    fn refuses_what_is_not_closed() {
        for text in ["salt:a.b(", "salt:a.b('x)", "salt:a.b(])", "runner:a.b()", "salt:a.b"] {
            assert_eq!(parse(&format!("{MARK}{text}")), None, "{text}");
        }
    }
}
