"""The grains states."""

from states.twin_machines import state

# Each is changed by one state, since Salt's `changes` also show what later states do to a grain.
STORED = {
    "role": "pump",
    "plain": "one",
    "nothing": None,
    "spare": 1,
    "site": {"hall": 4},
    "rack": {"row": "b", "tags": ["x"]},
    "duties": ["a", "b"],
    "roles": ["a", "b", "c"],
    "kept": ["a"],
    "table": {"a": 1},
}


def grains(function, name, **arguments):
    return state(f"grains.{function}", name=name, **arguments)


def results(outcome):
    assert isinstance(outcome.value, dict), outcome
    return {
        key.split("_|-")[1]: {
            part: result[part] for part in ("name", "result", "comment", "changes")
        }
        for key, result in outcome.value.items()
    }


def stored(minion):
    return (minion.config.path / "grains").read_text()


def test_the_same_as_stock_salt(make_oracle):
    oracle = make_oracle()
    for minion in oracle.stock_minion, oracle.pinch_minion:
        minion.config.write("grains", STORED)
    oracle.file_roots.write("all.sls", {
        "exists": grains("exists", "site,hall", delimiter=","),
        "missing": grains("exists", "site:floor"),
        "same": grains("present", "role", value="pump"),
        "new": grains("present", "deep:er:est", value=[1, 2]),
        "changed": grains("present", "site/hall", value=5, delimiter="/"),
        "unforced": grains("present", "table", value=1),
        "forced": grains("present", "role", value=["a"], force=True),
        "listed": grains("list_present", "roles", value=["a", "d"]),
        "first": grains("list_present", "fresh:list", value="x"),
        "no-list": grains("list_present", "table", value="x"),
        "unlisted": grains("list_absent", "duties", value=["b", "z"]),
        "unknown": grains("list_absent", "unknown", value="b"),
        "emptied": grains("absent", "rack:row", force=True, destructive=True),
        "deleted": grains("absent", "nothing", destructive=True),
        "guarded": grains("absent", "kept"),
        "appended": grains("append", "rack:tags", value="y"),
        "converted": grains("append", "plain", value="two", convert=True),
        "unconverted": grains("append", "spare", value=2),
        "nowhere": grains("append", "unknown", value=2),
    })  # fmt: skip
    before = stored(oracle.pinch_minion)
    runs = []
    for test in True, False, False:
        runs.append(results(oracle.pinch("state.apply", "all", test=test)))
        assert runs[-1] == results(oracle.stock("state.apply", "all", test=test))
        assert (stored(oracle.pinch_minion) == before) is test
    assert sum(bool(result["changes"]) for result in runs[1].values()) == 10
    assert oracle.same("grains.item", *STORED)["rack"] == {"tags": ["x", "y"]}


def test_nested_names_and_repeats_settle(make_oracle):
    oracle = make_oracle()
    oracle.pinch_minion.config.write(
        "grains", {"a": {"plain": 1, "empty": [], "b": 2}, "l": [1, 1]}
    )
    oracle.file_roots.write("all.sls", {
        "converted": grains("append", "a:plain", value=2, convert=True),
        "several": grains("append", "a:empty", value=[1, 2]),
        "cleared": grains("absent", "a|b", delimiter="|"),
        "repeated": grains("list_absent", "l", value=1),
    })  # fmt: skip
    assert all(result["changes"] for result in results(oracle.pinch("state.apply", "all")).values())
    forecast = results(oracle.pinch("state.apply", "all", test=True))
    assert all(result["result"] is True for result in forecast.values())
    expected = {"a": {"plain": [1, 2], "empty": [1, 2], "b": None}, "l": []}
    assert oracle.pinch("grains.item", "a", "l").value == expected
