//! Salt's rules for reading YAML. Results are shown as Python prints them.

use pinch_yaml::{MAX_DEPTH, load, load_document};

fn shown(text: &str) -> String {
    load(text).map_or_else(|error| error.to_string(), |value| value.repr().to_string())
}

#[test]
fn scalars_follow_salt() {
    for (text, expected) in [
        ("[yes, On, FALSE, y, oN, 'yes']", "[True, True, False, 'y', 'oN', 'yes']"),
        ("[~, null, None, '']", "[None, None, 'None', '']"),
        ("[0644, 000, -0644, 089, 0x1f, 0b11, 0o17]", "[644, 0, -420, '089', 31, 3, '0o17']"),
        ("[1_000, 22:30, 22:60, 1:30.5]", "[1000, 1350, '22:60', 90.5]"),
        (
            "[3.10, 1., .5, -.5, 1e3, 1.0e3, 1.0e+3]",
            "[3.1, 1.0, 0.5, '-.5', '1e3', '1.0e3', 1000.0]",
        ),
        ("[-.inf, .NaN, 2024-01-02, 1.2.3]", "[-inf, nan, '2024-01-02', '1.2.3']"),
        (
            "[-9223372036854775808, 0x10000000000000000]",
            "[-9223372036854775808, '18446744073709551616']",
        ),
        ("[!!str 1, !!int '089', !!float 1, !!bool 'oN', !!null a]", "['1', 89, 1.0, True, None]"),
        ("[!!binary /w==, !!binary a1b2c3]", r"[b'\xff', b'kV\xf6s']"),
        ("[!!set {a, b}, !!omap [a: 1], {=: 1}]", "[['a', 'b'], [['a', 1]], {'=': 1}]"),
    ] {
        assert_eq!(shown(text), expected);
    }
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    assert_eq!(shown("\u{feff}a: 1\r\nb: |\r\n  x\r\n  y"), r"{'a': 1, 'b': 'x\ny'}");
    for empty in ["", "\u{feff}", "# nothing\n", "---\n...\n"] {
        assert_eq!(shown(empty), "None");
    }
}

#[test]
fn continuation_lines_need_no_indentation() {
    assert_eq!(shown("a:\n  b: [1,\n2]\n  c: 'x\ny'"), "{'a': {'b': [1, 2], 'c': 'x y'}}");
}

#[test]
fn merged_keys_come_first_and_give_way() {
    let text = "- &a {x: 1, y: 1}\n- &b {z: 2}\n- {w: 3, <<: [*a, *b], y: 3}";
    assert!(shown(text).ends_with("{'z': 2, 'x': 1, 'w': 3, 'y': 3}]"));
}

#[test]
fn errors_tell_the_place_and_the_cause() {
    for (text, expected) in [
        ("a: 1\nb: 2\na: 3", "line 3, column 1: found conflicting ID 'a'"),
        ("{1: a, yes: b}", "line 1, column 8: found conflicting ID 'True'"),
        ("<<: [{a: 1}, {a: 2}]", "line 1, column 1: found conflicting ID 'a'"),
        ("<<: 1", "line 1, column 1: expected a mapping or list of mappings"),
        ("a: {{ b }}", "line 1, column 5: found unacceptable key"),
        ("a: &x [*x]", "line 1, column 8: found undefined alias 'x'"),
        ("[&x 1, &x 2]", "line 1, column 8: found duplicate anchor 'x'"),
        ("a: !!python/object b", "line 1, column 4: the tag 'python/object' is unknown"),
        ("a: !!binary YQ==YQ==", "line 1, column 4: this is not a valid binary"),
        ("a: 1\n---\nb: 2", "line 2, column 1: expected a single document"),
        ("a: 1\né: \u{1}", "line 2, column 4: control characters are not allowed"),
        ("a: 1\nb: c: d", "line 2, column 5: mapping values are not allowed"),
    ] {
        assert!(shown(text).starts_with(expected), "{text}: {}", shown(text));
    }
    assert!(shown("a: 'open\nb: 2\n").ends_with("quoted scalar that starts on line 1"));
}

#[test]
fn depth_is_limited_also_through_aliases() {
    let nested = |depth, inner| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(load(&nested(MAX_DEPTH, "1")).is_ok());
    let through_alias = format!("a: &a {}\nb: {}", nested(60, "1"), nested(60, "*a"));
    for text in
        [nested(MAX_DEPTH + 1, "1"), "- ".repeat(1_000_000), "[".repeat(1_000_000), through_alias]
    {
        assert!(shown(&text).ends_with("nested more than 100 levels deep"));
    }
}

#[test]
fn an_alias_bomb_stops_at_the_limit() {
    let level = |n: usize| format!("- &{n} [{}]\n", format!("*{},", n - 1).repeat(10));
    let bomb = format!("- &0 boom\n{}", (1..30).map(level).collect::<String>());
    assert!(shown(&bomb).ends_with("aliases expand to more than 16 MiB"));
}

#[test]
fn the_outermost_keys_have_their_line_and_their_value_as_typed() {
    let keys = load_document("# note\nid: 007\nnested:\n  inner: 1\n<<: {port: 1}\n").unwrap().keys;
    let keys: Vec<_> = keys
        .iter()
        .map(|top| (top.key.as_str().unwrap(), top.line, top.typed.as_deref()))
        .collect();
    assert_eq!(keys, [("id", 2, Some("007")), ("nested", 3, None), ("port", 5, None)]);
}
