//! Turns what an operator typed, or a master sent, into positional and keyword arguments.

use pinch_sdk::{Map, Value};

/// Marks a mapping as keyword arguments.
const KEYWORD_MARK: &str = "__kwarg__";

/// What `salt-call` makes of the words after the function's name.
pub fn parse_command_line(words: &[String]) -> (Vec<Value>, Map) {
    let (mut parsed, mut named) = (Vec::new(), Map::new());
    for word in words {
        match split_keyword(word) {
            Some((name, value)) => drop(named.insert(name, parse_word(value))),
            None => parsed.push(parse_word(word)),
        }
    }
    // As in Salt, the result is looked at again: `'"a=b"'` is a keyword too.
    let (positional, mut keywords) = from_publish(parsed);
    keywords.extend(named);
    (positional, keywords)
}

/// Takes the keywords out of a job's arguments: marked mappings, and texts like `name=value`.
pub fn from_publish(arguments: Vec<Value>) -> (Vec<Value>, Map) {
    let (mut positional, mut keywords) = (Vec::new(), Map::new());
    for argument in arguments {
        if let Some((name, value)) = argument.as_str().and_then(split_keyword) {
            keywords.insert(name, parse_word(value));
            continue;
        }
        match argument {
            Value::Map(mut map) if map.get(KEYWORD_MARK) == Some(&Value::Bool(true)) => {
                map.remove(KEYWORD_MARK);
                keywords.extend(map);
            }
            other => positional.push(other),
        }
    }
    (positional, keywords)
}

/// Reads a word as YAML where that is plainly meant, and otherwise leaves it as text.
pub fn parse_word(word: &str) -> Value {
    let bare = word.trim();
    let is_digit_groups = word.contains('_') && bare.chars().all(|c| matches!(c, '0'..='9' | '_'));
    if matches!(bare, "" | "---" | "...") || is_digit_groups || word.contains(['\t', '\r', '\n']) {
        return word.into();
    }
    match pinch_yaml::load(word) {
        _ if word == "None" => Value::Null,
        _ if matches!(word, "|" | "!") => word.into(),
        Err(_) | Ok(Value::Bytes(_)) => word.into(),
        // YAML would drop what follows a `#` as a comment.
        Ok(Value::Str(_) | Value::Null) if word.contains('#') => word.into(),
        // Salt takes `echo a: b # c` for a mapping, though not `echo a: b`. Both are text here.
        Ok(Value::Map(_)) if !word.starts_with('{') => word.into(),
        Ok(Value::List(_)) if !word.starts_with('[') => word.into(),
        Ok(value) => value,
    }
}

/// Splits `name=value`. A comparison such as `a==b` and a text of several lines are left whole.
fn split_keyword(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let value = value.strip_suffix('\n').unwrap_or(value);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'));
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{list, map};

    use super::*;

    #[test]
    fn words_that_look_like_values_become_values() {
        for (word, expected) in [
            ("007", Value::from(7)),
            ("yes", true.into()),
            ("None", Value::Null),
            ("1.5", 1.5.into()),
            ("'007'", "007".into()),
            ("[1, a]", list![1, "a"].into()),
            ("{a: b}", map! { "a" => "b" }.into()),
        ] {
            assert_eq!(parse_word(word), expected, "{word}");
        }
    }

    #[test]
    fn text_that_yaml_would_damage_stays_as_typed() {
        for word in [
            "",
            " ",
            "---",
            "|",
            "!",
            "*",
            "1_000",
            "a: b",
            "- a",
            "[a",
            "a # b",
            "#",
            "a\tb",
            "1\n",
            "echo a: b # c",
            "2020-01-02",
            "20201225053931123456",
        ] {
            assert_eq!(parse_word(word), word.into(), "{word}");
        }
    }

    #[test]
    fn the_command_line_has_keywords_anywhere() {
        let words = ["a.b-c=1", "x==y", "1=2", "echo a=b", "empty=", "a=b\nc"].map(String::from);
        let (positional, keywords) = parse_command_line(&words);
        assert_eq!(positional, list!["x==y", "1=2", "echo a=b", "a=b\nc"]);
        assert_eq!(keywords, map! { "a.b-c" => 1, "empty" => "" });
    }

    #[test]
    fn a_publish_is_parsed_only_where_it_holds_keywords() {
        let marked = map! { "__kwarg__" => true, "cwd" => "007", "timeout" => 1 };
        let (positional, keywords) =
            from_publish(list!["007", "timeout=5", map! { "a" => 1 }, marked]);
        assert_eq!(positional, list!["007", map! { "a" => 1 }]);
        assert_eq!(keywords, map! { "timeout" => 1, "cwd" => "007" });
    }
}
