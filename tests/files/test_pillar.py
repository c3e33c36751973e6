"""Pillar from `pillar_roots`, beside stock Salt."""

import json
import shutil

import pytest

from harness import Oracle, Tree

TOP = """
include: [more_top]
base:
  'ora*': [{order: 2}, last]
  '*': [common, 'glob.*', app]
  'role:pump': [{match: grain}, {ignore_missing: true}, pump, absent]
  'G@role:fan or L@other': [never]
  'group': [{match: nodegroup}, grouped]
  '{{ grains.id }}': [{order: -1}, first]
dev:
  '*': [common]
"""
BASE = {
    "top.sls": TOP,
    "more_top.sls": "base: {'E@o.*e': [from_more_top]}",
    "from_more_top.sls": "more: true",
    "first.sls": "order: [first]\nnested: {first: 1}",
    "last.sls": "order: [last]\nnested: {last: 1}",
    "common.sls": "order: [common]\nnested: {common: 1, deep: {a: 1}}\nenv: {{ saltenv }}",
    "pump.sls": "#!json\n" + json.dumps({"pump": 1, "nested": {"deep": {"b": 2}}}),
    "never.sls": "never: true",
    "grouped.sls": "grouped: {{ salt['grains.get']('role') }}",
    "glob/a.sls": "glob: a",
    "glob/b/init.sls": "glob: b\nwhere: {{ [sls, tpldir, tplfile, slspath] | tojson }}",
    "glob/empty.sls": "",
    "macros.jinja": "{% macro twice(n) %}{{ n * 2 }}{% endmacro %}",
    "app/init.sls": """
{% import_yaml './values.yaml' as values %}
{% from 'macros.jinja' import twice %}
include:
  - .plain
  - app.user: {defaults: {name: ada}, key: 'users:admin'}
  - app.inherits
  - app.user: {key: again}
  - 'app/part_*'
app: {port: {{ twice(values.port) }}, own: true}
""",
    "app/values.yaml": "port: 40",
    "app/plain.sls": "include: [app, .part_1]\napp: {port: 1, plain: true}",
    "app/user.sls": "name: {{ name }}",
    "app/inherits.sls": "inherited: {{ name | default('nothing') }}",
    "app/part_1.sls": "parts: [1]",
    "app/part_2.sls": "parts: [2]",
}
DEV = {"top.sls": "dev: {'oracle': [own]}", "common.sls": "env: dev", "own.sls": "own: dev"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pillar")


@pytest.fixture(scope="module")
def shared(folder):
    with Oracle(grains={"role": "pump"}, nodegroups={"group": "L@oracle"}) as made:
        yield made


@pytest.fixture
def compare(shared, folder):
    """Compiles the trees on both sides, and gives the pillar that they agree on."""
    minions = shared.stock_minion, shared.pinch_minion

    def run(base, **options):
        shutil.rmtree(folder)
        for name, files in ("base", base), ("dev", DEV if base is BASE else {}):
            for path, content in files.items():
                Tree(folder / name).write(path, content)
        # Stock's caller starts anew when a file of its configuration changes.
        shared.stock_minion.config.write("trees", repr(base))
        roots = {"base": [folder / "base"], "dev": [folder / "dev"]}
        for minion in minions:
            minion.configure(**{"pillar_roots": roots, **options})
        try:
            pillar = shared.same("pillar.raw")
            assert json.dumps(shared.stock("pillar.raw").value) == json.dumps(pillar)
            return pillar
        finally:
            for minion in minions:
                minion.configure(**dict.fromkeys(options, ...))

    return run


def test_tops_includes_and_templates(compare):
    pillar = compare(BASE)
    assert "_errors" not in pillar
    assert pillar["app"] == {"port": 80, "plain": True, "own": True}
    assert pillar["users"] == {"admin": {"name": "ada"}}
    assert (pillar["order"], pillar["env"]) == (["last"], "dev")


@pytest.mark.parametrize(
    "options",
    [
        {"pillar_merge_lists": True, "pillar_includes_override_sls": True},
        {"pillar_source_merging_strategy": "overwrite", "env_order": ["dev", "base"]},
        {"pillar_source_merging_strategy": "none"},
        {"pillarenv": "dev"},
        {"saltenv": "dev", "pillarenv_from_saltenv": True},
        {"state_top": "more_top.sls"},
    ],
    ids=lambda options: "+".join(options),
)
def test_options(compare, options):
    assert compare(BASE, **options)


def test_any_environment(compare, folder):
    roots = {"__env__": [folder / "__env__"]}
    assert compare(BASE, pillar_roots=roots, pillarenv="dev") == {"own": "dev"}


def test_errors_leave_the_rest(compare):
    files = {
        "top.sls": "{base: {'*': [good, absent, jinja, yaml, list, include]}, lost: {'*': [a]}}",
        "good.sls": "include: [also_absent]\ngood: true",
        "jinja.sls": "secret: {{ undefined_name }}",
        "yaml.sls": "a: [",
        "list.sls": "[1]",
        "include.sls": "include: text",
    }
    pillar = compare(files)
    assert (pillar["good"], len(pillar["_errors"])) == (True, 7)


def test_a_malformed_top_file(compare):
    assert list(compare({"top.sls": "base: {'*': null}"})) == ["_errors"]


def call(minion, *words):
    done = minion.call("--out=json", *words)
    return json.loads(done.stdout)["local"], done.stderr


def test_an_error_is_logged_with_file_and_line(make_minion):
    minion = make_minion(pillar={})
    minion.pillar_roots.write("top.sls", "base: {'*': [bad]}")
    minion.pillar_roots.write("bad.sls", "a: 1\nb: {{ undefined_name }}")
    pillar, log = call(minion, "pillar.raw")
    assert "undefined_name" in log
    assert "line 2" in log
    assert "bad.sls" in log
    assert "undefined_name" not in pillar["_errors"][0]
    minion.configure(pillar_safe_render_error=False)
    assert "undefined_name" in call(minion, "pillar.raw")[0]["_errors"][0]
    minion.pillar_roots.write("bad.sls", "a: 1\nb: é".encode("latin-1"))
    assert "bad.sls, line 2: the file is not UTF-8" in call(minion, "pillar.raw")[1]


def test_an_override_and_a_state_run(make_oracle):
    oracle = make_oracle(pillar={"wifi": {"ssid": "plant", "psk": "old"}})
    merged = {"ssid": "plant", "psk": "new"}
    override = {"wifi": {"psk": "new"}}
    assert oracle.same("pillar.items", pillar=override, unmask=True) == {"wifi": merged}
    oracle.file_roots.write("show.sls", "{{ pillar.wifi.ssid }}-{{ pillar.wifi.psk }}: test.nop")
    assert list(oracle.pinch("state.show_sls", "show", pillar=override).value) == ["plant-new"]


def test_a_pillar_file_cannot_wait_for_itself(make_minion):
    minion = make_minion(pillar_safe_render_error=False)
    minion.pillar_roots.write("top.sls", "base: {'*': [refresh, recurse, slow, deep0]}")
    minion.pillar_roots.write("refresh.sls", "{% do salt.saltutil.refresh_pillar() %}a: 1")
    minion.pillar_roots.write("recurse.sls", "b: {{ salt.pillar.items() }}")
    minion.pillar_roots.write("slow.sls", "c: {{ grains.fqdn is string }}")
    for level in range(40):
        minion.pillar_roots.write(f"deep{level}.sls", f"include: [deep{level + 1}]")
    pillar, _ = call(minion, "pillar.raw")
    assert (pillar["a"], pillar["c"]) == (1, True)
    recursion, depth = pillar["_errors"]
    assert "cannot ask for pillar" in recursion
    assert "deeper than 32" in depth


def test_only_what_is_needed_is_loaded(make_minion):
    minion = make_minion()

    def loaded():
        log = minion.call("-l", "debug", "pillar.raw").stderr
        return {word for word in ("localpillar", "jinja", "grains/") if word in log}

    assert loaded() == set()
    minion.set_pillar("*", {"a": 1})
    assert loaded() == {"localpillar", "jinja"}
    minion.set_pillar("*", "a: {{ grains.os }}")
    assert loaded() == {"localpillar", "jinja", "grains/"}


def test_ext_pillar_gets_a_warning(make_minion):
    assert "ext_pillar" in make_minion(ext_pillar=[{"cmd_yaml": "true"}]).call("pillar.raw").stderr
