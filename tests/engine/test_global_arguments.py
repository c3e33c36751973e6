"""The arguments that every state takes, against stock Salt."""

import pytest

from engine.compare import same_run
from engine.test_requisites import declare

CONDITIONS = [
    {"onlyif": "true"},
    {"onlyif": "false"},
    {"onlyif": ["true", "exit 3"]},
    {"onlyif": "exit 3", "success_retcodes": [3]},
    {"onlyif": "test $PWD = /usr", "cwd": "/usr"},
    {"onlyif": "test $PWD = /usr", "cwd": "/usr", "cmd_opts_exclude": "cwd"},
    {"onlyif": "true", "cwd": "/no/such/folder"},
    {"onlyif": 'test "$A" = b', "env": [{"A": "b"}]},
    {"onlyif": [{"fun": "test.echo", "args": [""]}]},
    {"onlyif": [{"fun": "test.echo", "text": "x"}]},
    {"onlyif": [{"fun": "test.arg", "a": {"b": 0}, "get_return": "kwargs:a:b"}]},
    {"onlyif": "test $(id -un) = nobody", "runas": "nobody", "cwd": "/", "shell": "/bin/sh"},
    {"onlyif": "test $(umask) = 0057", "umask": "057"},
    {"onlyif": [{"fun": "file.grep", "args": ["/etc/passwd", "^ROOT:", "-i"]}]},
    {"onlyif": [{"fun": "file.grep", "args": ["/etc/passwd", "^ROOT:"]}]},
    {"unless": [{"fun": "file.grep", "args": ["/etc/passwd", "^ROOT:"]}]},
    {"onlyif": False},
    {"unless": "true"},
    {"unless": "false"},
    {"unless": ["true", "false"]},
    {"unless": ["true", {"fun": "test.true"}]},
    {"unless": [{"fun": "test.false"}]},
    {"unless": "false", "onlyif": "false"},
    {"unless": "true", "onlyif": "true", "creates": "/no/such/file"},
    {"creates": "/usr"},
    {"creates": ["/usr", "/etc"]},
    {"creates": ["/usr", "/no/such/file"]},
    {"check_cmd": "true"},
    {"check_cmd": ["true", "false"]},
    {"check_cmd": "false", "unless": "true"},
    {"unless": "true", "watch": ["changing"]},
    {"no_log": True},
    {"retry": {"attempts": 3, "interval": 0, "until": False}},
    {"retry": {"attempts": 3, "interval": 0}},
    {"retry": False},
    {"comment": "__slot__:salt:test.echo(hello) ~ ' there'"},
    {"comment": "__slot__:salt:test.arg(a, b='c d').kwargs.b"},
    {"comment": "__slot__:salt:no.such()"},
    {"reload_modules": True, "reload_grains": True, "reload_pillar": True},
]


@pytest.mark.parametrize("test", [False, True])
def test_conditions_retries_and_slots(oracle, test):
    tree = {"changing": declare("succeed_with_changes", order=1)}
    for number, arguments in enumerate(CONDITIONS):
        tree[f"s{number}"] = declare("succeed_with_changes", order=number + 2, **arguments)
    assert len(same_run(oracle, "state.high", tree, test=test)) == len(tree)


@pytest.mark.parametrize("test", [False, True])
def test_the_test_states(make_oracle, test):
    oracle = make_oracle(pillar={"word": "x", "number": 1})
    tree = {
        "a": declare("configurable_test_state", changes=False, warnings="careful"),
        "b": declare("configurable_test_state", result=False, comment="no"),
        "c": declare("configurable_test_state", result=False, allow_test_mode_failure=True),
        "d": declare("show_notification", text="hello"),
        "e": declare("check_pillar", present=["word", "gone"], integer="word", verbose=True),
        "f": declare("check_pillar", string="word", present=["number"]),
    }
    assert len(same_run(oracle, "state.high", tree, test=test)) == len(tree)


def test_check_pillar_sees_true_types(make_minion):
    """Stock checks the masked value, which is always text."""
    minion = make_minion(pillar={"number": 1})
    check = ["state.single", "test.check_pillar", "a"]
    assert minion.call(*check, "integer=number").returncode == 0
    assert minion.call(*check, "string=number").returncode == 1


def test_a_parallel_state_runs_in_sequence(oracle):
    (result,) = oracle.pinch("state.high", {"a": declare("nop", parallel=True)}).value.values()
    assert (result["result"], result["__parallel__"]) == (True, True)


def test_global_state_conditions(make_oracle):
    conditions = {"test.nop": "G@role:other", "test.show_notification": ["G@role:pump", "nobody"]}
    oracle = make_oracle(global_state_conditions=conditions, grains={"role": "pump"})
    tree = {"a": declare("nop"), "b": declare("show_notification", text="hi")}
    results = same_run(oracle, "state.high", tree)
    assert [result["result"] for result in results.values()] == [None, True]


def test_single_and_low(oracle):
    same_run(oracle, "state.single", "test.succeed_with_changes", name="a", comment="b")
    same_run(oracle, "state.single", "test.succeed_with_changes", "a", test=True)
    assert same_run(oracle, "state.single", "nodot", "a") == "Invalid function passed"
    assert "was not found" in oracle.pinch("state.single", "test.gone", "a").value[0]
    chunk = {"state": "test", "fun": "nop", "name": "a"}
    assert oracle.pinch("state.low", chunk).value["comment"] == "Success!"


def test_a_mistyped_keyword_applies_nothing(oracle):
    outcome = oracle.pinch("state.high", {"a": declare("nop")}, tets=True)
    assert (outcome.value, "tets=True" in outcome.stderr) == (None, True)
