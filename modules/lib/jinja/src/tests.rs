//! The limits, and what must hold for any template. Agreement with Salt is tested in `tests/jinja`.

use std::cell::{Cell, RefCell};

use pinch_sdk::message::{Reply, Tree};
use pinch_sdk::{Args, Error, ErrorKind, Map, Result, Value, bail, map};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Host, Settings, limits, syntax};

/// Half of what a test's thread has.
const STACK: usize = 1 << 20;

#[derive(Default)]
struct Memory {
    files: Map,
    /// What was read of grains, pillar and options. `*` is a whole tree.
    reads: RefCell<Vec<String>>,
    is_cancelled: bool,
    stack_floor: Cell<usize>,
}

fn stack_pointer() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl Host for Memory {
    fn load(&self, path: &str) -> Result<Option<String>> {
        Ok(self.files.get_str(path).map(String::from))
    }

    fn call(&self, _: &str, args: Args) -> Result<Reply> {
        Ok(Reply { value: args.positional.into(), ..Reply::default() })
    }

    fn has_function(&self, function: &str) -> Result<bool> {
        Ok(function == "test.arg")
    }

    fn has_module(&self, name: &str) -> Result<bool> {
        Ok(name == "test")
    }

    fn filter(&self, name: &str, _: Args) -> Result<Value> {
        bail!("there is no device for {name}")
    }

    fn entry(&self, _: Tree, key: &str) -> Result<Option<Value>> {
        self.reads.borrow_mut().push(key.into());
        Ok((key == "os").then(|| "Debian".into()))
    }

    fn whole(&self, _: Tree) -> Result<Map> {
        self.reads.borrow_mut().push("*".into());
        Ok(map! { "os" => "Debian" })
    }

    fn overlay(&self, _: Tree, _: Map) -> Result<()> {
        Ok(())
    }

    fn check_stack(&self) -> Result<()> {
        if stack_pointer() < self.stack_floor.get() {
            bail!("recursion is too deep: the stack is used up");
        }
        Ok(())
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled { Err(Error::cancelled()) } else { Ok(()) }
    }

    fn warn(&self, _: &str) {}
}

impl Memory {
    /// Also checks that the rendering left nothing behind, however it ended.
    fn render(&self, source: &str) -> Result<String> {
        self.stack_floor.set(stack_pointer() - STACK);
        let result = crate::render(self, Settings::default(), "pump/main", source, &Map::new());
        syntax::forget_parsed();
        assert_eq!(limits::memory_in_use(), 0, "{source}");
        result
    }
}

fn render(source: &str) -> Result<String> {
    Memory::default().render(source)
}

#[track_caller]
fn assert_fails(source: &str, cause: &str) {
    let message = render(source).unwrap_err().message;
    assert!(message.contains(cause), "{source:.80}: {message}");
}

/// Sets `ns.v` to `step`, an expression of `ns.v`, so many times.
fn grown(step: &str, times: usize) -> String {
    format!(
        "{{% set ns = namespace(v='x') %}}{{% for i in range({times}) %}}{{% set ns.v = {step} %}}{{% endfor %}}"
    )
}

#[test]
fn grains_are_read_a_key_at_a_time_until_all_are_needed() {
    let host = Memory::default();
    let source = "{{ grains.os }}{{ grains['os'] }}{{ grains.get('a') }}{{ 'b' in grains }}{{ grains is defined }}";
    assert_eq!(host.render(source).unwrap(), "DebianDebianNoneFalseTrue");
    assert_eq!(host.reads.take(), ["os", "a", "b"]);
    assert_eq!(
        host.render("{{ grains }}{{ grains.keys() | list }}{{ grains.os }}").unwrap(),
        "{'os': 'Debian'}['os']Debian"
    );
    assert_eq!(host.reads.take(), ["*"]);
}

#[test]
fn a_template_without_tpldir_imports_from_its_own_folder() {
    let host = Memory { files: map! { "pump/near" => "near" }, ..Memory::default() };
    assert_eq!(
        host.render("{% include './near' %} {{ tpldir is defined }}").unwrap(),
        "near False"
    );
}

#[test]
fn a_template_is_parsed_once_unless_it_changes() {
    let (host, plain) = (Memory::default(), syntax::Syntax::default());
    let parse = |source| syntax::Template::parse("name", source, None, &plain, &host).ok().unwrap();
    assert!(std::rc::Rc::ptr_eq(&parse("{{ 1 }}"), &parse("{{ 1 }}")));
    assert!(!std::rc::Rc::ptr_eq(&parse("{{ 1 }}"), &parse("{{ 2 }}")));
}

#[test]
fn a_cancelled_job_stops_its_loop() {
    let host = Memory { is_cancelled: true, ..Memory::default() };
    let error = host.render("{% for i in range(99999) %}{% endfor %}").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Cancelled);
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    let source = "{% set l, s = [1], 'x' * 9000000 %}{% for i in l %}{% do l.append('x' in s) %}{% endfor %}";
    assert_fails(source, "more than 20000000 steps");
}

#[test]
fn text_is_bounded_before_it_is_made() {
    for expression in [
        "'x' * 10 ** 12",
        "'x'.center(10 ** 12)",
        "'1'.zfill(10 ** 12)",
        "'\t'.expandtabs(10 ** 12)",
        "'%9999999999999999999999s' % 1",
        "'{:0999999999999,d}'.format(1)",
        "'a\nb' | indent(10 ** 12)",
        "('x' * 9999) | replace('x', 'y' * 9999)",
        "(['x' * 9999] * 9999) | join",
        "'x'.encode() * 10 ** 12",
    ] {
        assert_fails(&format!("{{{{ {expression} }}}}"), "larger than 16 MiB");
    }
    assert_fails(&grown("ns.v + ns.v", 99), "larger than 16 MiB");
    assert_fails("{% for i in range(99) %}{{ 'x' * 999999 }}{% endfor %}", "larger than 16 MiB");
    assert_fails("{{ '%.9999f' % 1 }}", "precision cannot be more");
    assert_fails("{{ 9 ** 9999999 }}", "more than 16384 bits");
    assert_fails(&grown("(ns.v | int(2)) * (ns.v | int(2))", 99), "more than 16384 bits");
}

#[test]
fn memory_is_bounded_as_a_whole() {
    // Leaves 3 MiB, so that filling the rest an item at a time is quick.
    let ballast =
        "{% set ballast = ['x' * 16000000, 'x' * 16000000, 'x' * 16000000, 'x' * 16000000] %}";
    for source in [
        "{{ [1] * 10 ** 12 }}",
        "{{ [1] | batch(10 ** 12, 0) | list }}",
        "{{ ('x' * 900000) | list }}",
        "{{ 'fd00::/8' | network_hosts }}",
        "{% set l = [] %}{% for i in range(99) %}{% do l.append('x' * 900000) %}{% endfor %}",
        "{% set l = [1] %}{% for i in range(99) %}{% do l.extend(l) %}{% endfor %}",
        "{% macro m() %}{{ 'x' * 900000 }}{{ m() }}{% endmacro %}{{ m() }}",
        "{{ salt.test.arg(['x' * 900000] * 99) }}",
    ] {
        assert_fails(&format!("{ballast}{source}"), "more than 64 MiB of memory");
    }
}

#[test]
fn memory_that_is_freed_does_not_count() {
    assert_eq!(render(&grown("['x' * 9000000]", 20)).unwrap(), "");
}

#[test]
fn a_value_that_names_another_twice_cannot_be_expanded_without_end() {
    let doubled = "{% set ns = namespace(v='x' * 9999) %}{% for i in range(60) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}";
    assert_fails(&format!("{doubled}{{{{ salt.test.arg(ns.v) }}}}"), "64 MiB");
}

#[test]
fn deep_syntax_is_refused() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("-", ""),
        ("not ", ""),
        ("", "+1"),
        ("", ".a"),
        ("", "|d"),
        ("1 if 1 else ", ""),
    ] {
        assert_fails(
            &format!("{{{{ {}a{} }}}}", open.repeat(20_000), close.repeat(20_000)),
            "deep",
        );
    }
    assert_fails(&"{% if 1 %}".repeat(20_000), "deep");
    assert_fails(
        &format!("{{% set {}a = 1 %}}", "(".repeat(20_000) + "b" + &")".repeat(20_000)),
        "deep",
    );
    assert_fails(&format!("{{{{ [{}] }}}}", "(),".repeat(170_000)), "more than 500000 tokens");
}

#[test]
fn values_of_any_depth_are_freed_without_recursion() {
    for step in
        ["[ns.v]", "{'k': (ns.v,)}", "namespace(v=ns.v)", "[ns.v].append", "[ns.v] | select"]
    {
        assert_eq!(render(&grown(step, 8_000)).unwrap(), "");
    }
}

#[test]
fn deep_and_self_containing_values_cannot_be_walked() {
    let cyclic =
        "{% set ns = namespace(v=[], w=[]) %}{% do ns.v.append(ns.v), ns.w.append(ns.w) %}";
    let deep = grown("[ns.v]", 999)
        + "{% set ns.w = ns.v %}"
        + &grown("[ns.v]", 999).replace("{% set ns = namespace(v='x') %}", "");
    for walk in [
        "ns.v",
        "ns.v == ns.w",
        "ns.v < ns.w",
        "ns.v | yaml",
        "ns.v | json",
        "ns.v | flatten",
        "ns.v | pprint",
        "salt.test.arg(ns.v)",
    ] {
        for values in [cyclic, &deep] {
            assert_fails(&format!("{values}{{{{ {walk} }}}}"), "nested more than 100 deep");
        }
    }
    assert_fails(&(grown("(ns.v,)", 999) + "{{ {ns.v: 1} }}"), "nested more than 100 deep");
}

#[test]
fn cycles_are_freed() {
    let source = "{% set d = {} %}{% do d.update(d=d) %}{% macro m() %}{{ m }}{% endmacro %}{% set s = self %}\
        {% set l = [1] %}{% for i in l %}{% do loop.changed(loop), l.append(loop) if loop.first %}{% endfor %}";
    assert_eq!(render(source).unwrap(), "");
}

const PIECES: &str = "{{ }} {% %} {# #} {%- -%} +%} {{- -}} raw endraw if elif else endif for in endfor \
    recursive set endset macro endmacro call endcall block endblock with endwith filter endfilter \
    import from as include extends do break load_yaml endload not is and ( ) [ ] { } , : . | = * ** - ~ \
    % ' \" \\ 'a' '\\x' 0 0x 1_ 1. 1e9 é a a loop \n \r #jinja2:";
const VALUES: &str = "0;1;-1;3;-9223372036854775807 - 1;2 ** 70;1.5;1e308 * 10;none;true;nope;'';'é a-b';\
    '%s%(a)5.2d%é';'{0[a]:é^5}{';'a:0';'::1/127';'upper';'a'|safe;'é'.encode();[];[1, 'a', none];[[1, 2], [3]];\
    ('a', 1);{};{'a': {'b': 1}, 2: []};range(3);[1]|select;{'a': 1}.items();(1, 2)|unique;dict";
const FILTERS: &str = "abs attr avg batch capitalize center check_whitelist_blacklist combinations \
    compare_dicts compare_lists compress default dict_to_sls_yaml_params dictsort difference e \
    exactly_n_true extend_dict_key_value filesizeformat filter_by_networks first flatten float format \
    from_entries groupby human_to_bytes indent int ip_host ipaddr ipwrap items join json last list \
    load_json load_yaml mac_str_to_bytes map max method_call mysql_to_dict network_hosts network_size \
    path_join permutations pprint product quote regex_replace regex_search replace reverse round select \
    selectattr set_dict_key_value slice sort striptags sum title to_bool to_bytes to_camelcase to_entries \
    to_num to_snake_case tojson traverse trim truncate union unique urlencode wordwrap xml xmlattr yaml \
    yaml_encode yaml_squote zip zip_longest";
const METHODS: &str = "center count decode encode endswith expandtabs extend find format fromkeys get index \
    insert join maketrans partition pop remove replace rfind rsplit setdefault sort split splitlines strip \
    translate union update zfill";

fn one_of(list: &'static str, separator: char) -> impl Strategy<Value = &'static str> + Clone {
    prop::sample::select(list.split(separator).collect::<Vec<_>>())
}

fn expression() -> impl Strategy<Value = String> {
    let value = one_of(VALUES, ';');
    let arguments = prop::collection::vec(value.clone(), 0..3).prop_map(|values| values.join(", "));
    let operator = one_of("+ - * / // % ** < == in ~", ' ');
    let rest = prop_oneof![
        4 => (one_of(FILTERS, ' '), arguments.clone()).prop_map(|(name, args)| format!(" | {name}({args})")),
        3 => (one_of(METHODS, ' '), arguments.clone()).prop_map(|(name, args)| format!(".{name}({args})")),
        1 => (operator, value.clone()).prop_map(|(operator, value)| format!(" {operator} ({value})")),
        1 => arguments.prop_map(|bounds| format!("[{}:]", bounds.replacen(", ", ":", 1))),
    ];
    (value, rest).prop_map(|(value, rest)| format!("{{{{ ({value}){rest} }}}}"))
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

fn assert_renders_or_says_where(source: &str) {
    if let Err(error) = render(source) {
        assert!(error.message.contains(" of pump/main"), "{source}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(5_000))]

    #[test]
    fn any_run_of_tokens_renders_or_says_where_it_fails(
        start in one_of("{{ {% a", ' '),
        pieces in prop::collection::vec((one_of(PIECES, ' '), one_of("; ", ';')), 0..14),
    ) {
        let rest: String = pieces.into_iter().flat_map(|(piece, gap)| [piece, gap]).collect();
        assert_renders_or_says_where(&format!("{start}{rest}"));
    }

    #[test]
    fn any_use_of_any_value_renders_or_says_where_it_fails(source in expression()) {
        assert_renders_or_says_where(&source);
    }

    #[test]
    fn any_query_renders_or_says_where_it_fails(
        pieces in prop::collection::vec(one_of("a é . * [ ] [? { } ( ) : , | & ! < = @ ` ' \" \\\\ -1 sort_by", ' '), 0..9),
    ) {
        let query = Value::from(pieces.concat());
        assert_renders_or_says_where(&format!("{{{{ {{'a': [1, {{}}]}} | json_query({}) }}}}", query.repr()));
    }

    #[test]
    fn text_without_tags_comes_out_as_it_went_in(text in "[a-cé %#}\n]{0,20}") {
        prop_assert_eq!(render(&text).unwrap(), text);
    }
}
