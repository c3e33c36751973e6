"""Templates that use other templates, and the variables that say where a template is."""

import pytest

from jinja.comparison import assert_same

WHERE = "{{ tpldir }} {{ tplfile }} [{{ tpldot }}] {{ sls }} [{{ slspath }}]"
FILES = {
    "lib/macros.jinja": (
        "{% set answer = 42 %}{% set _hidden = 1 %}{% set shared = [] %}"
        "{% if true %}{% set branch = 1 %}{% endif %}{% with %}{% set inner = 1 %}{% endwith %}"
        "{% macro greet(name) %}hi {{ name }} {{ answer }} {{ outer | d('-') }}{% endmacro %}text\n"
    ),
    "lib/again.jinja": (
        "{% from 'lib/macros.jinja' import answer, greet %}{% set greet = greet %}"
        "{% import_yaml 'lib/data.yaml' as data %}"
    ),
    "lib/data.yaml": "z: {{ grains.role }}\na: [{{ outer | d('none') }}]\n",
    "lib/data.json": '{"n": {{ 1 + 1 }}}',
    "lib/part.txt": "{{ outer | d('-') }}{% set outer = 'changed' %}\r\nend\n",
    "lib/relative.jinja": "{% from './macros.jinja' import answer %}{% set twice = answer * 2 %}",
    "lib/base.txt": (
        "<{% block head %}H{% endblock %}|{% block body %}B{% block in %}I{% endblock %}"
        "{% endblock %}|{{ title | d('-') }}>"
    ),
    "lib/middle.txt": "{% extends 'lib/base.txt' %}{% block body %}M{{ super() }}{% endblock %}",
    "lib/required.txt": "{% block need required %}{% endblock %}",
    "lib/broken.jinja": "{% macro m() %}\n\n{{ nope }}\n{% endmacro %}",
    "lib/endless.jinja": "{% include 'lib/endless.jinja' %}",
    "pump/sub/where.jinja": WHERE,
    "pump/near.jinja": WHERE,
    "other.jinja": WHERE,
}
TEMPLATES = [
    "{% import 'lib/macros.jinja' as m %}{{ m.greet('a') }} {{ m['answer'] }} [{{ m }}]",
    "{% import 'lib/macros.jinja' as m %}"
    "{{ [m._hidden is defined, m.branch is defined, m.inner is defined] }}",
    "{% set outer = 1 %}{% from 'lib/macros.jinja' import greet as g, nope %}"
    "{{ g('a') }} {{ nope is defined }}",
    "{% set outer = 1 %}{% from 'lib/macros.jinja' import greet with context %}"
    "{% set outer = 2 %}{{ greet('a') }}",
    "{% for outer in [1, 2] %}{% import 'lib/macros.jinja' as m with context %}{{ m.greet(0) }}"
    "{% endfor %}",
    "{% import 'lib/macros.jinja' as a %}{% import 'lib/macros.jinja' as b without context %}"
    "{% import 'lib/macros.jinja' as c with context %}{% do a.shared.append(1) %}"
    "{{ b.shared }} {{ c.shared }}",
    "{% import 'lib/again.jinja' as m %}{{ m.answer is defined }} {{ m.greet(1) }} {{ m.data }}",
    "{% set outer = 1 %}{% import_yaml 'lib/data.yaml' as a %}{% do a.update(k=1) %}"
    "{% import_yaml 'lib/' ~ 'data.yaml' as b %}{% import_yaml 'lib/data.yaml' as c with context %}"
    "{{ a }} {{ b | yaml }} {{ c }}",
    "{% import_json 'lib/data.json' as j %}{% import_text 'lib/part.txt' as t %}{{ j }} {{ [t] }}",
    "{% set outer = 1 %}{% include 'lib/part.txt' %} {{ outer }} "
    "{% include 'lib/part.txt' without context %}",
    "{% macro m(outer) %}{% include 'lib/part.txt' %}{% endmacro %}{{ m(5) | indent }}",
    "{% include 'nope' ignore missing %}{% include ['nope', 'lib/data.json'] %}"
    "{% include ['nope'] ignore missing with context %}",
    "{% from 'lib/relative.jinja' import twice %}{{ twice }}",
    "{% extends 'lib/base.txt' %}lost{% set title = 'T' %}"
    "{% block head %}h{{ title }}{% endblock %}",
    "kept{% extends 'lib/middle.txt' %}{% block in %}i{{ super() }}{% endblock %}"
    "{% block body %}[{{ super() }}{{ super.super() }}{{ self.head() }}]{% endblock %}",
    "{% if false %}{% extends 'lib/base.txt' %}{% endif %}a{% block head %}h{% endblock %}",
    "{% extends 'lib/required.txt' %}{% block need %}given{% endblock %}",
    '#jinja2: {"variable_start_string": "<<"}\n{% include "lib/data.json" %}',
]


@pytest.fixture(scope="module")
def tree(pair):
    for name, content in FILES.items():
        pair.file_roots.write(name, content.encode())
    return pair


def test_imports_includes_and_inheritance(tree):
    assert_same(tree, TEMPLATES)


@pytest.mark.parametrize(
    ("path", "sls"), [("pump/init.sls", "pump"), ("pump/main.sls", "pump.main")]
)
def test_where_each_template_thinks_it_is(tree, path, sls):
    lines = [
        WHERE + " {{ slsdotpath }} {{ slscolonpath }} {{ sls_path }}",
        "{{ tplpath.startswith(opts.cachedir) }} {{ tplpath.split('/files/')[-1] }}",
        "{% import './near.jinja' as m %}{{ m }}",
        "{% include './sub/where.jinja' %}",
        "{% import '../other.jinja' as m %}{{ m }}",
        "{% import 'pump/sub/where.jinja' as m %}{{ m }}",
        "{% import 'pump/sub/where.jinja' as m with context %}{{ m }}",
        # Relative to the template loaded last, and no longer to this one.
        "{% import './where.jinja' as m %}{{ m }}",
        "{% import 'other.jinja' as m %}{{ m }} {{ tpldir }}",
    ]
    tree.file_roots.write(path, "#!jinja\n" + "\n".join(lines))
    assert f"pump {path}" in tree.same("slsutil.renderer", f"salt://{path}", sls=sls)


@pytest.mark.parametrize("sls", ["", "a.b.c", "a/b/c", "unrelated"])
def test_the_variables_for_other_names(tree, sls):
    names = ["tpldir", "tplfile", "tpldot", "slspath", "slsdotpath", "slscolonpath", "sls_path"]
    tree.file_roots.write("a/b/c.sls", "\n".join(f"{n}: '{{{{ {n} | d(0) }}}}'" for n in names))
    tree.same("slsutil.renderer", "salt://a/b/c.sls", sls=f"'{sls}'")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% import 'nope.jinja' as m %}", "template not found: nope.jinja; line 2 of bad.sls"),
        ("{% include '../outside' %}", "template not found: ../outside"),
        ("{% include 'lib/required.txt' %}", "Required block 'need' not found"),
        ("{% include 'lib/endless.jinja' %}", "recursion is too deep"),
        ("{% extends 'bad.sls' %}", "recursion is too deep"),
        ("{% from 'lib/macros.jinja' import no %}{{ no }}", "not exported by lib/macros.jinja"),
        (
            "{% from 'lib/broken.jinja' import m %}\n{{ m() }}",
            "'nope' is undefined; line 3 of lib/broken.jinja, reached from line 3 of bad.sls",
        ),
    ],
)
def test_both_refuse(tree, template, cause):
    tree.file_roots.write("bad.sls", "#!jinja\n" + template)
    assert tree.stock("slsutil.renderer", "salt://bad.sls").status != 0
    assert cause in tree.pinch("slsutil.renderer", "salt://bad.sls").stderr
