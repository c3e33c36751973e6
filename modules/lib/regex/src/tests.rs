use pinch_sdk::{ErrorKind, Value, list};

use super::*;

/// What `cpython_table.py` writes for one case.
fn answer(pattern: &str, text: &str, replacement: &str) -> Result<Value> {
    let regex = Regex::new(pattern, Flags::NONE)?;
    let whole = |found: Option<Match>| Value::from(found.map(|found| found.as_str()));
    Ok(Value::from(list![
        whole(regex.match_start(text)?),
        whole(regex.full_match(text)?),
        whole(regex.search(text)?),
        regex.split(text, 0)?,
        regex.sub(replacement, text, 0)?.0,
    ]))
}

#[test]
fn agrees_with_cpython() {
    let unescape = |field: &str| {
        let nothing = Regex::new("", Flags::NONE).unwrap();
        nothing.sub(field, "", 0).unwrap().0
    };
    let mut differences = Vec::new();
    for line in include_str!("../cpython_table.tsv").lines() {
        let [pattern, text, replacement, expected] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("not four fields: {line}");
        };
        let actual = match answer(&unescape(pattern), &unescape(text), replacement) {
            Ok(value) => value.to_string(),
            Err(error) if error.kind == ErrorKind::Invalid => "error".into(),
            Err(error) => error.message,
        };
        if actual != expected {
            differences.push(format!("{line}\n    but got {actual}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn counts_limit_splits_and_substitutions() {
    let comma = Regex::new(",", Flags::NONE).unwrap();
    assert_eq!(comma.split("a,b,c", 1).unwrap(), [Some("a"), Some("b,c")]);
    assert_eq!(comma.sub(";", "a,b,c,d", 2).unwrap(), ("a;b;c,d".into(), 2));
}

#[test]
fn flags_are_numbers_names_or_lists() {
    let both = Flags::IGNORECASE | Flags::MULTILINE;
    assert_eq!(Value::from(10).parse(), Ok(both));
    assert_eq!(Value::from(list!["ignorecase", "M"]).parse(), Ok(both));
    assert!(Value::from("LOCALE").parse::<Flags>().is_err());
    assert!(Value::from(4).parse::<Flags>().is_err());
    assert!(Regex::new("^b$", both).unwrap().search("a\nB\nc").unwrap().is_some());
}

#[test]
fn escaped_text_matches_itself() {
    assert_eq!(escape("a.b c/é_-"), r"a\.b\ c/é_\-");
    let text: String = ('\0'..='\u{17f}').collect();
    let regex = Regex::new(&escape(&text), Flags::VERBOSE).unwrap();
    assert!(regex.full_match(&text).unwrap().is_some());
}

#[test]
fn errors_give_the_place_and_not_the_pattern() {
    let error = Regex::new("hunter2(", Flags::NONE).unwrap_err();
    let expected = "bad regular expression: missing ), unterminated subpattern near position 8";
    assert_eq!(error.message, expected);
}

#[test]
fn limits_are_errors() {
    let fault = |pattern: &str, text: &str| {
        let regex = Regex::new(pattern, Flags::NONE);
        regex.and_then(|regex| regex.sub(&r"\g<0>".repeat(9000), text, 0)).unwrap_err().message
    };
    assert!(fault(r"(a|aa)+\1(?!a)b", &"a".repeat(60)).contains("backtracks too much"));
    assert!(fault(&("(".repeat(9999) + &")".repeat(9999)), "").contains("groups deep"));
    assert!(fault("((a{999}){999}){999}", "").contains("over 10 MiB"));
    assert!(fault(&"a".repeat(300_000), "").contains("over 256 KiB"));
    assert!(fault(".+", &"a".repeat(9000)).contains("more than 64 MiB"));
}
