"""Order and requisites, against stock Salt."""

import random

import pytest

from engine.compare import names_in_order, same_run

FUNCTIONS = [
    "succeed_without_changes",
    "succeed_with_changes",
    "succeed_with_changes",
    "fail_without_changes",
    "fail_with_changes",
]
FORWARD = "require watch onchanges onfail require_any watch_any onchanges_any onfail_any onfail_all"
BACKWARD = "require_in watch_in onchanges_in onfail_in"


def declare(function, **arguments):
    entries = [function, *({name: value} for name, value in arguments.items())]
    return {"test": entries, "__sls__": "made", "__env__": "base"}


def random_tree(seed, size=60):
    """Requisites only ever point down a hidden ranking, so there is no cycle."""
    chance = random.Random(seed)
    ranking = [f"s{number}" for number in range(size)]
    chance.shuffle(ranking)
    tree = {}
    for number in range(size):
        name = f"s{number}"
        rank = ranking.index(name)
        arguments = {"order": chance.choice([10000 + number] * 12 + [1, 7, -2, "first", "last"])}
        for kinds, others in ((FORWARD, ranking[:rank]), (BACKWARD, ranking[rank + 1 :])):
            for kind in chance.sample(kinds.split(), chance.choice([0, 0, 1, 1, 2])):
                count = 1 if kinds == BACKWARD else chance.randint(1, 3)
                targets = chance.sample(others, min(count, len(others)))
                arguments[kind] = [chance.choice([one, {"test": one}]) for one in targets]
        if chance.random() < 0.1:
            arguments["names"] = [f"{name}-b", f"{name}-a"]
        if chance.random() < 0.1:
            arguments[chance.choice(["listen", "listen_in"])] = [{"test": chance.choice(ranking)}]
        tree[name] = declare(chance.choice(FUNCTIONS), **arguments)
    return tree


@pytest.mark.parametrize("seed", range(8))
def test_random_trees(oracle, seed):
    assert len(same_run(oracle, "state.high", random_tree(seed), test=seed % 4 == 3)) >= 60


def test_prereq_runs_ahead_of_a_change_and_only_then(oracle):
    tree = {
        "deploy": declare("succeed_with_changes", order=1, require=["fetch"]),
        "steady": declare("succeed_without_changes", order=2),
        "drain": declare("succeed_with_changes", order=3, prereq=["deploy", "steady"]),
        "idle": declare("succeed_with_changes", order=4, prereq=["steady"]),
        "warn": declare("succeed_with_changes", order=5, prereq=["drain"]),
        "fetch": declare("nop", order=6),
        "doomed": declare("fail_without_changes", order=7),
        "before": declare("nop", order=8),
        "after": declare("succeed_with_changes", order=9, prereq_in=["before"]),
        "held": declare("succeed_with_changes", order=10, onchanges=["fetch"]),
        "ahead": declare("succeed_with_changes", order=11, prereq=["held"]),
    }
    order = names_in_order(same_run(oracle, "state.high", tree))
    assert order.index("warn") < order.index("drain") < order.index("deploy")


def test_a_failed_prereq_fails_its_target(oracle):
    """Stock reports the target's forecast instead, so what requires it goes ahead."""
    tree = {
        "deploy": declare("succeed_with_changes"),
        "drain": declare("fail_without_changes", prereq=["deploy"]),
    }
    result = oracle.pinch("state.high", tree).value["test_|-deploy_|-deploy_|-succeed_with_changes"]
    assert (result["result"], result["comment"]) == (
        False,
        "One or more requisite failed: made.drain",
    )


def test_globs_names_and_use(oracle):
    tree = {
        "last": declare("nop", order=1, require=[{"test": "web-*"}, {"test": "by name"}]),
        "web-1": declare("succeed_without_changes", order=2, use=[{"test": "model"}]),
        "web-2": declare("succeed_without_changes", order=3, comment="own", use=["model"]),
        "named": declare("succeed_without_changes", order=4, name="by name"),
        "model": declare("nop", order=5, comment="copied", use_in=[{"test": "by name"}]),
        "many": declare("succeed_without_changes", names=["x", {"y": [{"comment": "y"}]}, "x"]),
    }
    results = same_run(oracle, "state.high", tree)
    assert [result["comment"] for result in results.values()].count("copied") == 2


@pytest.mark.parametrize("test", [False, True])
def test_failhard_stops_a_real_run(oracle, test):
    tree = {
        "first": declare("succeed_with_changes", order=1),
        "stop": declare("fail_without_changes", order=2, failhard=True),
        "never": declare("nop", order=3),
    }
    assert len(same_run(oracle, "state.high", tree, test=test)) == (3 if test else 2)


def test_a_handled_failure_leaves_the_return_code_at_zero(oracle):
    tree = {
        "try": declare("fail_without_changes"),
        "catch": declare("nop", onfail=[{"test": "try"}], onfail_stop=[]),
    }
    assert oracle.pinch("state.high", tree).status == 1
    tree["catch"] = declare("nop", onfail=[{"test": "try"}], onfail_stop=False)
    assert oracle.pinch("state.high", tree).status == 0


@pytest.mark.parametrize(
    "tree",
    [
        {"a": declare("nop", require=["b"]), "b": declare("nop", name="n", watch=["a"])},
        {"a": declare("nop", require=["a"])},
        {"a": declare("nop", require=[{"pkg": "gone"}])},
        {"a": declare("nop", require=[{"sls": "gone"}])},
        {"a": declare("nop", require=[{"test": 5}])},
        {"a": declare("nop", require=[{"test.nop": "a"}])},
        {"a": declare("nop", require="b")},
        {"a": declare("nop", names="b")},
        {"a": declare("nop", require=[["b"]])},
        {"a": declare("two words")},
        {"a": {"test": ["nop", "nop"], "__sls__": "made"}},
        {"a": {"test": [], "__sls__": "made"}},
        {"a": {"test.nop": None, "__sls__": "made"}},
    ],
)
def test_faults_are_named_and_nothing_runs(oracle, tree):
    assert isinstance(same_run(oracle, "state.high", tree), list)


def test_states_that_cannot_be_called_fail_alone(oracle):
    tree = {
        "a": declare("no_such_function", order=1),
        "b": declare("nop", order=2, names=[5]),
        "c": declare("nop", order=3, umask="abc"),
        "d": declare("nop", order=4, listen=[{"pkg": "gone"}]),
    }
    assert len(same_run(oracle, "state.high", tree)) == 5
