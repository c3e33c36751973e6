"""Shebangs, the options that change rendering, and what errors show."""

import pytest

from jinja.comparison import assert_same

BLOCKS = "#!jinja\n  {% if true %}\n  a {{ 1 }} [[ 2 ]]\n  {% endif %}\n"


@pytest.mark.parametrize(
    "text",
    [
        "a: {{ 1 + 1 }}\n",
        "#!yaml\na: '{{ kept }}'\n",
        "#!jinja | yaml\na: [{{ given }}]",
        "#!yaml_jinja\na: {{ given }}",
        '#!json\n{"a": "{{ kept }}"}',
        '#!jinja|json\n{"a": {{ given }}}',
        "#!jinja\r\na\r\n{{ given }}\r\n",
        "#!jinja|yaml\ra: {{ given }}\rb: 1\r",
        "\ufeffa: {{ given }}",
        "#!/bin/sh\na: {{ given }}",
        "{# nothing #}\n",
        "#!json\n",
        " \n",
        "[]",
    ],
)
def test_the_shebang_picks_the_renderers(pair, text):
    pair.same("slsutil.renderer", pair.file_roots.write("file.sls", text.encode()), given=5)


def test_context_overrides_keywords_and_built_in_variables(pair):
    path = pair.file_roots.write("file.sls", "[{{ a }}, {{ tpldir }}, {{ grains }}]")
    context = {"a": 2, "tpldir": "x", "grains": 3}
    assert pair.same("slsutil.renderer", path, a=1, context=context) == [2, "x", 3]


@pytest.mark.parametrize(
    "options",
    [
        {"jinja_trim_blocks": True, "jinja_lstrip_blocks": True},
        {
            "jinja_env": {"trim_blocks": True, "keep_trailing_newline": True},
            "jinja_sls_env": {"variable_start_string": "[[", "variable_end_string": "]]"},
        },
    ],
)
def test_the_options_for_syntax(make_oracle, pair, options):
    oracle = make_oracle(**options)
    path = oracle.file_roots.write("file.sls", BLOCKS)
    usual = pair.pinch("slsutil.renderer", path).value
    assert oracle.same("slsutil.renderer", path) != usual
    assert oracle.same("slsutil.renderer", path, sls="file") != usual


def test_allow_undefined(make_oracle):
    oracle = make_oracle(allow_undefined=True)
    templates = [
        "[{{ nope }}] [{{ pillar.nope }}] {{ 'y' if nope else 'n' }} {{ nope ~ 'a' }}",
        "{% for x in nope %}a{% else %}b{% endfor %} {{ nope | length }} {{ nope | list }}",
        "{{ nope == other }} {{ nope != 1 }} {{ 1 in nope }} {{ nope | upper }} {{ nope | yaml }}",
    ]
    assert_same(oracle, templates)
    path = oracle.file_roots.write("file.sls", "{{ nope.deeper }}")
    assert oracle.stock("slsutil.renderer", path).status != 0
    assert "'nope' is undefined" in oracle.pinch("slsutil.renderer", path).stderr


def test_a_disallowed_renderer_is_skipped(make_oracle):
    oracle = make_oracle(renderer_blacklist=["jinja"])
    path = oracle.file_roots.write("file.sls", "a: '{{ 1 }}'")
    assert oracle.same("slsutil.renderer", path) == {"a": "{{ 1 }}"}


@pytest.mark.parametrize(
    ("text", "cause", "line", "shown"),
    [
        ("a: 1\nb: {{ nope }}\n", "Jinja variable 'nope' is undefined", 2, "b: {{ nope }}"),
        ("a: {{ [1,\n  2 +] }}\n", "Jinja syntax error: expected an expression", 2, "  2 +] }}"),
        ("a: 1\n{% for x in y %}\nb\n", "the 'for' of line 2 is waiting", 2, "{% for x in y %}"),
        ("#jinja2: {}\n\n{{ 1 / 0 }}", "Jinja error: division by zero", 3, "{{ 1 / 0 }}"),
        ("{{ salt['no.such']() }}", "no attribute 'no.such'", 1, "{{ salt['no.such']() }}"),
        ("{{ salt.test.no() }}", "'salt.test' has no attribute 'no'", 1, "{{ salt.test.no() }}"),
        ("a: 1\r\n{{ 'b: c: d' }}\r\n", "Invalid YAML", 2, "b: c: d"),
        ("{% for x in 'aa' %}{{ x }}: 1\n{% endfor %}", "onflicting ID", 2, "a: 1"),
        ("a:\n\tb: 1\n", "not tabs", 2, "\tb: 1"),
        ('#!json\n{"a":\n nope}', "Invalid JSON", 3, " nope}"),
    ],
)
def test_an_error_names_file_line_and_cause_and_shows_the_line(pair, text, cause, line, shown):
    path = pair.file_roots.write("file.sls", text.encode())
    outcome = pair.pinch("slsutil.renderer", path)
    assert outcome.status != 0
    assert cause in outcome.stderr
    assert f"line {line} of {path}" in outcome.stderr
    assert f"\n{shown}    <===" in outcome.stderr


@pytest.mark.parametrize(("pipe", "cause"), [("pydsl", "'pydsl'"), ("jinja|mako|yaml", "'mako'")])
def test_a_renderer_that_pinch_lacks_is_refused_before_anything_runs(pair, tmp_path, pipe, cause):
    text = f"#!{pipe}\n{{{{ salt['cmd.run']('touch {tmp_path}/ran') }}}}"
    outcome = pair.pinch("slsutil.renderer", pair.file_roots.write("file.sls", text))
    assert f"file.sls needs the renderer {cause}" in outcome.stderr
    assert not (tmp_path / "ran").exists()


def test_a_byte_order_mark_does_not_hide_the_shebang(pair):
    path = pair.file_roots.write("file.sls", "\ufeff#!yaml\na: '{{ 1 }}'")
    assert pair.pinch("slsutil.renderer", path).value == {"a": "{{ 1 }}"}


def test_a_no_break_space_after_a_key_gets_a_warning(pair):
    path = pair.file_roots.write("file.sls", "- text: 'Prix:\xa0 3'\n- match:\xa0grain\n")
    assert (
        f"Line 2 of {path} as rendered has a no-break"
        in pair.pinch("slsutil.renderer", path).stderr
    )


def test_the_text_renderer_changes_nothing(pair):
    path = pair.file_roots.write("file.sls", "a: {{ b }}\n")
    assert pair.pinch("slsutil.renderer", path, default_renderer="text").value == "a: {{ b }}\n"


@pytest.mark.parametrize(
    "text",
    [
        "{{ salt.slsutil.renderer(tplpath) }}",
        "{% macro m() %}{{ " + "[" * 150 + "m()" + "]" * 150 + " }}{% endmacro %}{{ m() }}",
    ],
    ids=["through the agent", "within the module"],
)
def test_endless_recursion_fails_the_job_and_not_the_process(pair, text):
    outcome = pair.pinch("slsutil.renderer", pair.file_roots.write("file.sls", text))
    assert outcome.status == 1
    assert "deep" in outcome.stderr


def test_ifelse_takes_targets(pair):
    path = pair.file_roots.write("file.sls", "{{ ifelse('G@role:fan', 'a', 'oracle', 'b', 'c') }}")
    assert pair.pinch("slsutil.renderer", path).value == "b"


def test_changes_to_grains_and_pillar_outlast_the_template(pair):
    first = """
{% do grains.update(added=1), grains.racks.b.append(3), pillar.site.limits.update(soft=5) %}
include: [second]
first: {test.nop: [seen: {{ [salt.grains.get('added'), salt.grains.get('racks:b')] }}]}
"""
    pair.file_roots.write("first.sls", first)
    pair.file_roots.write("second.sls", "second: {test.nop: [seen: {{ pillar.site.limits }}]}")
    states = pair.same("state.show_sls", "first")
    assert states["first"]["test"][0] == {"seen": [1, [1, 2, 3]]}
    assert states["second"]["test"][0] == {"seen": {"soft": 5, "hard": 2}}
