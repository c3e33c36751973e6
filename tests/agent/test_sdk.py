"""What the SDK and the agent give a module's author."""

import json

import pytest

from agent.support import call, install
from harness import PinchMinion


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    install(folder, "exec/probe")
    with PinchMinion(module_dirs=[str(folder)], whitelist_modules=["probe", "sys"]) as minion:
        yield minion


def test_doc_comments_become_the_documentation(local):
    assert call(local, "sys.doc", "probe.relay")["probe.relay"].strip() == (
        "Calls another function.\n\n"
        "function\n    The function to call.\n\n"
        "Example:\n\n    salt '*' probe.relay test.ping"
    )


def test_a_misfit_argument_is_named_with_the_usage(local):
    done = local.call("probe.deep", "many")
    assert done.returncode == 1
    assert "deep() argument 'levels': expected a whole number, got str" in done.stderr
    assert "Returns lists nested this deep." in done.stderr


def test_calls_nest_through_the_same_module(local):
    assert call(local, "probe.relay", "sonde.relay", "probe.relay", "test.echo", "text=hi") == "hi"


def test_a_query_cannot_reach_a_function_that_modifies(local):
    assert call(local, "probe.query", "test.echo", "hi") == "hi"
    done = local.call("probe.query", "probe.relay", "test.ping")
    assert "probe.relay changes the system, so it cannot be a query" in done.stderr


def test_a_template_sees_an_argument_changed_in_place(local):
    reply = call(local, "probe.for_template", "probe.stamp", "x", "{a: 1}")
    assert reply["changed"] == {"1": {"a": 1, "stamp": "x"}}


def test_only_the_outermost_return_code_is_the_jobs(local):
    assert call(local, "probe.for_template", "test.retcode", "7")["retcode"] == 7


def test_a_state_changes_nothing_until_its_plan_is_applied(local, tmp_path):
    marker = tmp_path / "marker"

    def run(*more):
        done = local.call(
            "--out=json", "probe.run_state", "marker.present", f"name={marker}", *more
        )
        result = json.loads(done.stdout)["local"]
        assert result.pop("name") == str(marker)
        return result

    assert run("test=True") == {"result": None, "comment": "It would be made", "changes": {}}
    assert not marker.exists()
    assert run()["changes"] == {"exists": {"old": False, "new": True}}
    assert run() == {"result": True, "comment": "It is there", "changes": {}}
    assert run("restart=True")["warnings"] == [
        "'restart' is not an argument of marker.present and was ignored"
    ]


def test_the_scratch_cache_lasts_for_one_job(make_minion, master, tmp_path):
    install(tmp_path, "exec/probe")
    minion = make_minion(master, module_dirs=[str(tmp_path)], multifunc_ordered=True).start()
    job = master.publish([minion.id], ["probe.remember"] * 2, [["a"], ["b"]], tgt_type="list")
    assert job.wait().value == [None, "a"]
    assert minion.run("probe.remember", "c") is None
