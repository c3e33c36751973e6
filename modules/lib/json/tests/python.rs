//! Reading and writing agree with Python's `json`, and with each other.

use pinch_json::{DumpOptions, MAX_DEPTH, dump, load};
use pinch_sdk::{Map, Value, list, map};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn shown(text: &str) -> String {
    load(text).map_or_else(|error| error.to_string(), |value| value.repr().to_string())
}

#[test]
fn reads_what_python_reads() {
    for (text, expected) in [
        ("[1, -0, 1.0, 1e2, NaN, -Infinity]", "[1, 0, 1.0, 100.0, nan, -inf]"),
        (r#"{"a": 1, "b": null, "a": true}"#, "{'a': True, 'b': None}"),
        (r#""\u00e9\ud83d\ude00\ud83d\u0041\/\n""#, "'é😀\u{fffd}A/\\n'"),
        ("\u{feff} 18446744073709551616\r\n", "'18446744073709551616'"),
    ] {
        assert_eq!(shown(text), expected);
    }
}

#[test]
fn errors_tell_the_place_and_the_cause() {
    for (text, expected) in [
        ("", "line 1, column 1: expected a value"),
        ("[1,\n]", "line 2, column 1: expected a value"),
        ("[01]", "line 1, column 3: expected ',' or ']'"),
        ("{'a': 1}", "line 1, column 2: expected a key in double quotes"),
        ("\"é\t\"", "line 1, column 3: invalid control character"),
        (r#""\é""#, "line 1, column 2: invalid escape"),
        ("\"open", "line 1, column 6: unterminated string"),
        ("1 2", "line 1, column 3: extra data"),
    ] {
        assert_eq!(shown(text), expected);
    }
}

#[test]
fn depth_is_limited() {
    assert!(load(&("[".repeat(MAX_DEPTH) + &"]".repeat(MAX_DEPTH))).is_ok());
    assert!(shown(&"[".repeat(1_000_000)).ends_with("nested more than 100 levels deep"));
}

#[test]
fn writes_what_python_writes() {
    let usual = DumpOptions::default();
    let value = map! { 10 => list!["é😀\x7f", f64::NAN], 9 => Map::new(), true => 1e16 }.into();
    let expected = r#"{"10": ["\u00e9\ud83d\ude00\u007f", NaN], "9": {}, "true": 1e+16}"#;
    assert_eq!(dump(&value, usual).unwrap(), expected);

    let tidy = DumpOptions { indent: Some(1), sort_keys: true, ensure_ascii: false, ..usual };
    let expected = "{\n \"true\": 1e+16,\n \"9\": {},\n \"10\": [\n  \"é😀\x7f\",\n  NaN\n ]\n}";
    assert_eq!(dump(&value, tidy).unwrap(), expected);

    let tight = DumpOptions { separators: Some((",", ":")), ..usual };
    assert_eq!(dump(&map! { "a" => list![1, 2] }.into(), tight).unwrap(), r#"{"a":[1,2]}"#);
}

#[test]
fn refuses_what_python_refuses() {
    let (usual, bytes) = (DumpOptions::default(), Value::Bytes(vec![0xff]));
    assert_eq!(
        dump(&bytes, usual).unwrap_err().message,
        "Object of type bytes is not JSON serializable"
    );
    assert_eq!(
        dump(&bytes, DumpOptions { bytes_as_repr: true, ..usual }).unwrap(),
        r#""b'\\xff'""#
    );
    let mixed = map! { 1 => 1, "a" => 2 }.into();
    assert!(dump(&mixed, DumpOptions { sort_keys: true, ..usual }).is_err());
    assert!(dump(&mixed, DumpOptions { indent: Some(usize::MAX), ..usual }).is_err());
}

fn value() -> impl Strategy<Value = Value> {
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let scalar = prop_oneof![
        text().prop_map(Value::Str),
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::Int),
        any::<f64>().prop_map(Value::Float),
    ];
    scalar.prop_recursive(4, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec((text(), inner), 0..4).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_reads_back(
        value in value(),
        indent in proptest::option::of(0..5usize),
        (sort_keys, ensure_ascii) in any::<(bool, bool)>(),
    ) {
        let options = DumpOptions { indent, sort_keys, ensure_ascii, ..DumpOptions::default() };
        prop_assert_eq!(load(&dump(&value, options).unwrap()), Ok(value));
    }

    #[test]
    fn a_torn_document_is_an_error(value in value(), cut: prop::sample::Index) {
        let text = dump(&list![value].into(), DumpOptions::default()).unwrap();
        prop_assert!(load(&text[..cut.index(text.len())]).is_err());
    }
}
