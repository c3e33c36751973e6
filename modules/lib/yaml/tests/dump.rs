//! Output is what Salt's `safe_dump` gives, and reads back as what was written.

use pinch_sdk::{Map, Value, list, map};
use pinch_yaml::{DumpOptions, Flow, dump, load};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

fn dumped(value: impl Into<Value>, flow: Flow) -> String {
    dump(&value.into(), DumpOptions { flow, ..DumpOptions::default() })
}

#[test]
fn collections_are_inline_as_asked() {
    let value = map! { "b" => list![list![1], map! { "c" => () }], "a" => Map::new() };
    assert_eq!(dumped(value.clone(), Flow::Always), "{a: {}, b: [[1], {c: null}]}\n");
    assert_eq!(dumped(value.clone(), Flow::Auto), "a: {}\nb:\n- [1]\n- {c: null}\n");
    assert_eq!(dumped(value, Flow::Never), "a: {}\nb:\n- - 1\n- c: null\n");
}

#[test]
fn text_is_quoted_where_it_would_read_as_something_else() {
    let texts = list!["yes", "0644", "089", "2024-01-02", "", "a:b", "it's #1", "é", "\t", "😀"];
    let expected =
        r#"['yes', '0644', 089, '2024-01-02', '', 'a:b', 'it''s #1', é, "\t", "\U0001F600"]"#;
    assert_eq!(dumped(texts, Flow::Always).trim_end(), expected);
    assert_eq!(dumped(map! { "a" => "x\ny\n" }, Flow::Never), "a: 'x\n\n  y\n\n  '\n");
}

#[test]
fn floats_and_bytes_keep_their_type() {
    let value = list![1e20, f64::NEG_INFINITY, Value::Bytes(vec![0xff])];
    assert_eq!(dumped(value, Flow::Auto), "- 1.0e+20\n- -.inf\n- !!binary |\n  /w==\n");
}

#[test]
fn order_width_indent_and_escaping_can_be_set() {
    let value = map! { "z" => map! { "k" => "one two three" }, "a" => "é" }.into();
    let options = DumpOptions {
        flow: Flow::Never,
        sort_keys: false,
        width: 12,
        indent: 4,
        allow_unicode: false,
    };
    assert_eq!(dump(&value, options), "z:\n    k: one two\n        three\na: \"\\xE9\"\n");
}

fn text() -> impl Strategy<Value = String> {
    let pieces = "a|word| | |\n|\r|\t|:|#|'|\"|\\|-|?|,|[|]|{|}|&|*|!|<<|=|~|no|0|7|.|_|é|😀|\u{85}|\u{2028}";
    let piece = select(pieces.split('|').collect::<Vec<_>>());
    prop_oneof![vec(piece.clone(), 0..4), vec(piece, 0..120)].prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        4 => text().prop_map(Value::Str),
        1 => any::<Option<bool>>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::Int),
        1 => any::<f64>().prop_map(Value::Float),
        1 => vec(any::<u8>(), 0..80).prop_map(Value::Bytes),
    ];
    scalar.prop_recursive(4, 16, 4, |inner| {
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
        flow in select(&[Flow::Always, Flow::Never, Flow::Auto]),
        (sort_keys, allow_unicode) in any::<(bool, bool)>(),
        (width, indent) in (0..100usize, 0..12usize),
    ) {
        let options = DumpOptions { flow, sort_keys, width, indent, allow_unicode };
        prop_assert_eq!(load(&dump(&value, options)), Ok(value));
    }

    #[test]
    fn any_text_loads_or_names_a_line_that_it_has(text in text()) {
        if let Err(error) = load(&text) {
            let breaks = text.matches(['\n', '\r', '\u{85}', '\u{2028}']).count();
            prop_assert!((1..=breaks + 2).contains(&error.line));
        }
    }
}
