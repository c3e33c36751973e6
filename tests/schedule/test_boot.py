"""What runs from boot, with a master and without, and what a restart keeps."""

from harness import wait_for
from harness.ports import free_port
from schedule.support import Tally, call, first_return, returns

STOCK_FILE = """\
schedule:
  __master_alive_salt.example:
    {enabled: true, function: status.master, jid_include: true, maxrunning: 1, seconds: 1}
  __mine_interval: {enabled: true, function: mine.update, jid_include: true, maxrunning: 2,
    minutes: 60, name: __mine_interval, return_job: false, run: true, run_on_start: true,
    splay: null}
  kept: {args: [PATH], days: 1, enabled: true, function: file.touch, jid_include: true,
    maxrunning: 1, name: kept, run: true, splay: null}
"""


def test_jobs_run_before_the_master_lets_the_minion_in(master, make_minion, tmp_path):
    tick = Tally(tmp_path / "tick")
    master.file_roots.write("at_start.sls", {"greeted": {"test.succeed_with_changes": []}})
    minion = make_minion(
        master,
        key="unaccepted",
        schedule={"tick": tick.job(seconds=1)},
        startup_states="sls",
        sls_list=["at_start"],
        mine_functions={"test.echo": ["mined"]},
        mine_return_job=True,
        whitelist_modules=["cmd", "state", "test"],
    )
    minion.start(wait=False)
    tick.wait_for(2)
    minion.wait_for_log("startup_states could not run without the master")

    made_offline = tick.count
    master.accept(minion.id)
    startup = first_return(minion, fun="state.sls")
    assert (startup["retcode"], startup["fun_args"]) == (0, [["at_start"]])
    assert [state["name"] for state in startup["return"].values()] == ["greeted"]
    assert len(returns(minion, schedule="tick", retcode=0)) >= made_offline - 1
    assert first_return(minion, schedule="__mine_interval")["return"] is True


def test_jobs_run_with_no_master_in_reach_but_states_do_not_run_without_pillar(
    make_minion, tmp_path
):
    tick = Tally(tmp_path / "tick")
    minion = make_minion(
        master_port=free_port(),
        auth_tries=1,
        use_master_when_local=True,
        schedule={"tick": tick.job(days=1)},
        startup_states="highstate",
    )
    minion.file_roots.write("top.sls", {"base": {"*": ["touch"]}})
    minion.file_roots.write("touch.sls", {str(tmp_path / "started"): {"file.managed": []}})
    minion.start()
    tick.wait_for(1)
    minion.wait_for_log("startup_states could not run without the master")
    assert not (tmp_path / "started").exists()


def test_a_masterless_minion_runs_its_top_file_its_mine_and_the_schedule_in_its_pillar(
    make_minion, tmp_path
):
    tick = Tally(tmp_path / "tick")
    pillar = {"schedule": {"job": tick.job(days=1)}, "mine_functions": {"cmd.run": ["date +%N"]}}
    minion = make_minion(
        pillar=pillar, startup_states="top", top_file="b.sls", mine_interval=1 / 60
    )
    minion.file_roots.write("b.sls", {"base": {"*": ["touch"]}})
    minion.file_roots.write("touch.sls", {str(tmp_path / "started"): {"file.managed": []}})
    minion.start()
    tick.wait_for(1)
    wait_for((tmp_path / "started").exists, "the states")
    first = wait_for(lambda: call(minion, "mine.get", "*", "cmd.run"), "the mine")
    wait_for(lambda: call(minion, "mine.get", "*", "cmd.run") != first, "the mine's next update")


def test_the_stock_minions_file_is_read_and_changes_outlast_a_restart(make_minion, tmp_path):
    touched, added = tmp_path / "touched", Tally(tmp_path / "added")
    text = STOCK_FILE.replace("PATH", str(touched))
    minion = make_minion(files={"minion.d/_schedule.conf": text}).start()
    saved = minion.config.path / "minion.d/_schedule.conf"
    wait_for(touched.exists, "the saved job")
    listed = call(minion, "schedule.list", "show_all=True", "return_yaml=False")
    assert set(listed) == {"kept", "__mine_interval"}
    assert saved.read_text() == text
    assert "scheduled job" not in minion.log

    job = ["function=cmd.run", f"job_args={added.job()['args']}", "days=1"]
    assert call(minion, "schedule.add", "added", *job)["result"]
    added.wait_for(1)
    assert call(minion, "schedule.delete", "kept", "persist=False")["result"]
    minion.stop()
    assert call(minion, "schedule.add", "while_off", "function=test.ping", "days=1")["result"]
    minion.start()
    added.wait_for(2)
    assert set(call(minion, "schedule.list", "return_yaml=False")) == {"kept", "added", "while_off"}


def test_a_change_that_cannot_be_saved_is_made_and_says_so(make_minion, tmp_path):
    tick = Tally(tmp_path / "tick")
    minion = make_minion(schedule={"tick": tick.job(days=1)}).start()
    tick.wait_for(1)
    (minion.config.path / "minion.d/_schedule.conf").mkdir(parents=True)
    done = minion.call("--local", "schedule.disable_job", "tick")
    assert done.returncode == 1
    assert "the change lasts only until the minion restarts: cannot write" in done.stderr
    assert call(minion, "schedule.is_enabled", "tick")["enabled"] is False


def test_a_bad_job_is_named_and_the_others_run(make_minion, tmp_path):
    good = Tally(tmp_path / "good")
    schedule = {
        "text": "test.ping",
        "late": {"function": "test.ping", "cron": "61 * * * *"},
        "typo": {"function": "test.ping", "second": 5},
        "good": good.job(days=1, returner="redis"),
    }
    minion = make_minion(schedule=schedule).start()
    good.wait_for(1)
    assert call(minion, "schedule.job_status", "late")["_error"] == "cron: '61' is no minute"
    for complaint in [
        "'text' in options is left out: expected a mapping",
        "'late' in options is left out: cron: '61' is no minute",
        "'typo' in options: second is ignored",
        "'typo' in options: it has no time",
        "'good' in options: returner is ignored",
    ]:
        assert minion.log.count(complaint) == 1
    refusal = call(minion, "schedule.add", "new", "function=test.ping", "cron=0 0 30 2 *")
    assert refusal == {"result": False, "comment": "Job new is invalid: cron: that day never comes"}
