"""Top files, environments, `include`, `extend` and `exclude`, against stock Salt."""

import textwrap

import pytest

from engine.compare import names_in_order, same_run
from harness import Oracle

TREE = {
    "base/top.sls": """
        include: [more_top]
        base:
          '*': [common, 'apps.*']
          'G@role:pump and not nobody': [web]
          'role:pu*': [{match: grain}, by.grain]
          'tier:gold': [{match: pillar}, by/pillar, {dev: tools}]
          '^ora': [{match: pcre}, common]
          '127.0.0.0/8': [{match: ipcidr}, {{ 'common' }}]
          nobody: [never]
        """,
    "base/more_top.sls": "base: {oracle: [empty]}",
    "base/other_top.sls": "base: {'*': [common]}",
    "base/empty.sls": "# nothing\n",
    "base/common.sls": """
        common: test.nop
        two-modules:
          test:
            - succeed_without_changes
            - comment: {{ salt['pillar.get']('tier') }} {{ saltenv }} {{ sls }}
        """,
    "base/apps/a.sls": "a: {test.nop: [require: [sls: web]]}",
    "base/apps/b/init.sls": "include: [..a, .c]\nb: {test.nop: [require_in: [sls: apps.a]]}",
    "base/apps/b/c.sls": '#!json\n{"c": {"test.nop": [{"names": ["c1", "c2"]}]}}',
    "base/web/init.sls": """
        include: [.parts, common, dev: tools]
        exclude: [id: unwanted]
        extend:
          part:
            test.succeed_with_changes: [comment: extended, require: [late]]
          renamed:
            test: [name: only]
        late: test.nop
        """,
    "base/web/parts.sls": """
        #!yaml
        part: {test.nop: [comment: plain, require: [common]]}
        renamed: {test.nop: [names: [one, two]]}
        unwanted: test.fail_without_changes
        """,
    "base/by/grain.sls": "\ufeffgrain: test.nop\r\n",
    "base/by/pillar.sls": "pillar: test.nop",
    "base/loop/a.sls": "include: [loop.b]\nla: test.nop",
    "base/loop/b.sls": "include: [loop.a]\nlb: test.nop",
    "base/bad/twice.sls": "include: [common]\ncommon: test.nop",
    "base/bad/include.sls": "include: [gone]",
    "base/bad/environment.sls": "include: [nowhere: x]",
    "base/bad/above.sls": "include: [....x]",
    "base/bad/list.sls": "- a",
    "base/bad/body.sls": "a: b",
    "base/bad/colon.sls": "a:\n  test.nop:\n",
    "base/bad/double.sls": "a: {test.nop: [], test.show_notification: []}",
    "base/bad/extend.sls": "extend: {gone: {test: [name: x]}}",
    "base/bad/jinja.sls": "ok: test.nop\n{{ nope }}\n",
    "base/bad/yaml.sls": "ok: test.nop\nok: test.nop\n",
    "base/bad/top.sls": "base:\n  '*': [{{ nope }}]\n",
    "dev/top.sls": "dev: {'*': [extra]}\nbase: {'*': [by.pillar]}",
    "dev/extra.sls": "extra: test.nop",
    "dev/tools.sls": "tool: {test.succeed_without_changes: [comment: {{ saltenv }}]}",
}


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for name, text in TREE.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"), newline="")
    roots = {name: [str(root / name)] for name in ("base", "dev")}
    return {"file_roots": roots, "grains": {"role": "pump"}, "pillar": {"tier": "gold"}}


@pytest.fixture(scope="module")
def tree(options):
    with Oracle(**options) as oracle:
        yield oracle


def test_a_highstate(tree):
    assert {"extra", "tool", "c2", "only", "grain"} < set(
        names_in_order(same_run(tree, "state.apply"))
    )


@pytest.mark.parametrize(
    ("function", "args", "kwargs"),
    [
        ("state.show_top", [], {}),
        ("state.show_top", [], {"saltenv": "dev"}),
        ("state.show_lowstate", [], {}),
        ("state.show_states", [], {}),
        ("state.show_sls", ["web,loop.a"], {}),
        ("state.show_low_sls", ["loop.b"], {}),
        ("state.sls_exists", ["web"], {}),
        ("state.test", [], {}),
        ("state.highstate", [], {"whitelist": "common", "mock": True}),
        ("state.highstate", [], {"terse": True, "exclude": "by.*"}),
        ("state.top", ["other_top.sls"], {"saltenv": "base"}),
        ("state.top", ["gone.sls"], {}),
        ("state.apply", ["common"], {"pillar": {"tier": "tin"}}),
        ("state.apply", ["tools"], {"saltenv": "dev"}),
        ("state.apply", ["empty"], {}),
        ("state.sls", ["loop.a,common"], {"exclude": [{"id": "lb"}, {"sls": "common"}]}),
        ("state.sls_id", ["part", "web.parts,common"], {}),
    ],
)
def test_the_functions(tree, function, args, kwargs):
    same_run(tree, function, *args, **kwargs)


def test_show_highstate(tree):
    """Not the status: stock takes the list under `__exclude__` for a failed state."""
    assert tree.pinch("state.show_highstate").value == tree.stock("state.show_highstate").value


def test_templates_from_text_and_from_disk(tree, tmp_path):
    text = "{{ 'a' }}:\n  test.nop: []\n"
    (tmp_path / "own.sls").write_text(text)
    for call in (["state.template_str", text], ["state.template", tmp_path / "own"]):
        assert tree.pinch(*call).value["test_|-a_|-a_|-nop"]["result"] is True
    (tmp_path / "own.sls").write_text(f"{tmp_path}/made: file.touch")
    assert tree.pinch("state.template", tmp_path / "own", test=True).status == 0
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("strategy", ["same", "merge_all"])
def test_top_file_merging(make_oracle, options, strategy):
    oracle = make_oracle(**options, top_file_merging_strategy=strategy, env_order=["dev", "base"])
    assert "extra" in oracle.same("state.show_top")["dev"]


@pytest.mark.parametrize(
    "name", ["twice", "include", "environment", "above", "body", "colon", "double", "gone"]
)
def test_faults_are_worded_as_in_stock(tree, name):
    assert isinstance(same_run(tree, "state.apply", f"bad.{name}"), list)


@pytest.mark.parametrize(
    ("call", "parts"),
    [
        (["state.apply", "bad.list"], ["SLS bad.list does not render to a dictionary"]),
        (["state.apply", "bad.extend"], ["Cannot extend ID 'gone' in 'base:bad.extend'"]),
        (["state.apply", "bad.jinja"], ["SLS 'base:bad.jinja' failed", "line 2", "{{ nope }}"]),
        (["state.apply", "bad.yaml"], ["SLS 'base:bad.yaml' failed", "line 2", "onflicting ID"]),
        (["state.top", "bad/top.sls"], ["top file base:bad/top.sls", "line 2"]),
    ],
)
def test_a_fault_names_its_place_and_nothing_is_applied(tree, call, parts):
    outcome = tree.pinch(*call)
    (fault,) = outcome.value
    assert [part for part in parts if part not in fault] == []
    assert outcome.status == 1


def test_states_can_be_disabled_and_enabled(make_oracle, options):
    oracle = make_oracle(**options)
    oracle.same("state.disable", "highstate,loop.*,common")
    assert oracle.same("state.list_disabled") == ["highstate", "loop.*", "common"]
    assert oracle.same("state.apply")["comment"] == "Disabled"
    assert len(oracle.same("state.apply", "loop.a")) == len(oracle.same("state.apply", "common"))
    oracle.same("state.enable", "common,never")
    assert len(same_run(oracle, "state.apply", "common")) == 2


def test_disable_states_fails_the_state_with_the_setting(make_minion):
    done = make_minion(disable_states=["test"]).call("state.single", "test.nop", "a")
    assert (done.returncode, "disable_states" in done.stdout) == (1, True)
