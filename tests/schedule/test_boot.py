"""What runs from boot, with a master and without."""

from harness import wait_for


def returns(master, minion, since, **wanted):
    events = master.events.matching(f"salt/job/*/ret/{minion.id}", since)
    return [event.data for event in events if wanted.items() <= event.data.items()]


def test_jobs_run_before_the_master_lets_the_minion_in(master, make_minion, tmp_path):
    ticks = tmp_path / "ticks"
    master.file_roots.write("at_start.sls", {"greeted": {"test.succeed_with_changes": []}})
    schedule = {
        "tick": {"function": "cmd.run", "args": [f"A=1 echo x >>{ticks}"], "seconds": 1},
    }
    minion = make_minion(
        master, key="unaccepted", schedule=schedule, startup_states="sls", sls_list=["at_start"]
    )
    since = master.events.mark()
    minion.start(wait=False)
    wait_for(lambda: ticks.exists() and len(ticks.read_text().split()) >= 2, "two runs")
    minion.wait_for_log("startup_states could not run without the master")

    master.accept(minion.id)
    [startup] = wait_for(lambda: returns(master, minion, since, fun="state.sls"), "the states")
    assert (startup["retcode"], startup["fun_args"]) == (0, [["at_start"]])
    assert [state["name"] for state in startup["return"].values()] == ["greeted"]
    made_offline = returns(master, minion, since, schedule="tick")
    assert made_offline[0]["retcode"] == 0


def test_a_masterless_minion_runs_its_top_file_and_the_schedule_in_its_pillar(
    make_minion, tmp_path
):
    job = {"function": "file.touch", "args": [str(tmp_path / "scheduled")], "days": 1}
    minion = make_minion(pillar={"schedule": {"job": job}}, startup_states="top", top_file="b.sls")
    minion.file_roots.write("b.sls", {"base": {"*": ["touch"]}})
    minion.file_roots.write("touch.sls", {str(tmp_path / "started"): {"file.managed": []}})
    minion.start()
    wait_for((tmp_path / "scheduled").exists, "the scheduled job")
    wait_for((tmp_path / "started").exists, "the states")
