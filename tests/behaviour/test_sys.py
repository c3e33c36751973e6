"""The `sys` module."""

import pytest

from agent.support import install


@pytest.mark.parametrize(
    "call",
    [
        ("sys.list_modules", "test", "cmd", "absent"),
        ("sys.list_modules", "saltut*"),
        ("sys.list_modules", "cmdmod"),
        ("sys.list_functions", "test.arg*", "test.ping", "test.ping"),
        ("sys.list_functions", "tes"),
        ("sys.doc", "absent"),
        ("sys.argspec",),
        ("sys.argspec", "test.arg*"),
        ("sys.argspec", "test.r[ae][nt]*"),
        ("sys.argspec", "test.exception"),
        ("sys.argspec", "test.try"),
        ("sys.argspec", "saltutil.*l_job*"),
    ],
    ids=" ".join,
)
def test_the_same_as_stock(oracle, call):
    oracle.same(*call)


def test_a_module_is_listed_by_its_alias(minion):
    modules = minion.run("sys.list_modules")
    assert modules == sorted(set(modules))
    assert {"cmd", "sys", "test"} <= set(modules) and not {"cmdmod", "sysmod"} & set(modules)


def test_documentation_is_chosen_by_module_name_or_glob(minion):
    assert sorted(minion.run("sys.doc", "cmd")) == minion.run("sys.list_functions", "cmd")
    docs = minion.run("sys.doc", "test.ping", "cmd.run_std*")
    assert sorted(docs) == ["cmd.run_stderr", "cmd.run_stdout", "test.ping"]
    assert all(name in text for name, text in docs.items())


def test_every_function_has_documentation_with_an_example(oracle):
    docs = oracle.pinch("sys.doc").value
    assert sorted(docs) == oracle.pinch("sys.list_functions").value
    assert [name for name, text in docs.items() if "\nExample:\n" not in text] == []


def test_states_are_listed_apart_from_functions(make_oracle, tmp_path):
    install(tmp_path, "exec/probe")
    ask = make_oracle(module_dirs=[str(tmp_path)]).pinch
    assert ask("sys.list_state_modules", "marker", "probe").value == ["marker"]
    assert ask("sys.list_modules", "marker", "probe").value == ["probe"]
    assert ask("sys.list_state_functions", "mark*").value == ["marker.present"]
    assert ask("sys.state_argspec", "marker").value["marker.present"]["args"] == ["name"]
    docs = ask("sys.state_doc", "marker.present").value
    assert sorted(docs) == ["marker", "marker.present"]
    assert "Makes sure that a file exists." in docs["marker.present"]


def test_a_disabled_module_is_left_out(make_minion):
    minion = make_minion(disable_modules=["cmdmod"])
    for function in ("sys.list_modules", "sys.list_functions", "sys.doc"):
        shown = minion.call("--local", "--out=json", function, "cmd", "saltutil").stdout
        assert '"saltutil' in shown and '"cmd' not in shown


def test_modules_work_after_a_reload(minion):
    assert minion.run("sys.reload_modules") is None
    assert minion.run("cmd.run", "echo again") == "again"
