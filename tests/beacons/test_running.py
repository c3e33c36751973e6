"""When a beacon is in memory, and what keeps it quiet."""

from contextlib import closing

from agent.support import ask, call, mapped, usage
from beacons.support import fired, wait_for_events
from edge.support import HURRIED, wait_for_link
from harness import wait_for
from harness.relay import Way

ALWAYS = [{"percent": 0}]


def loaded(minion):
    return {name for name in mapped(minion) if name.startswith("beacons/")}


def test_a_beacon_is_in_memory_only_while_it_is_configured(make_minion, master):
    minion = make_minion(master, module_idle_timeout=0, loop_interval=0.1, disable_beacons="load")
    minion.start()
    assert loaded(minion) == set()
    load = [{"averages": {"1m": [900, 999]}}]
    beacons = {"memusage": [*ALWAYS, {"colour": "red"}], "load": load, "inotify": [{"files": 3}]}
    master.set_pillar(minion.id, {"beacons": beacons})
    minion.run("saltutil.refresh_pillar")
    wait_for_events(minion, "memusage", 2)
    wait_for(lambda: loaded(minion) == {"beacons/memusage"}, "one beacon alone")
    assert "in pillar" in minion.job("beacons.delete", "memusage").value["comment"]
    for complaint in [
        "'load' is not run: 'load.watch' is not available. It is disabled",
        "'inotify' is not run: Configuration for inotify beacon has a bad files",
        "'memusage': colour is ignored",
    ]:
        assert minion.log.count(complaint) == 1

    master.set_pillar(minion.id, {})
    minion.run("saltutil.refresh_pillar")
    wait_for(lambda: not loaded(minion) and usage(minion)["threads"] == 2, "it to be gone")


def test_a_call_changes_the_running_agent_and_a_save_outlasts_it(make_minion, master):
    minion = make_minion(master, loop_interval=0.1).start()
    assert call(minion, "beacons.add", "memusage", "[percent: 0, run_once: True]")["result"]
    wait_for(lambda: "enabled: false" in minion.run("beacons.list"), "it to have run once")
    assert len(wait_for_events(minion, "memusage")) == 1
    call(minion, "beacons.modify", "memusage", "[percent: 0]")
    call(minion, "beacons.save")
    minion.stop()
    since = master.events.mark()
    wait_for_events(minion.start(), "memusage", 2, since)


def test_what_a_state_run_changes_is_passed_over(make_minion, master, tmp_path):
    settings = [{"files": {str(tmp_path): {"mask": ["moved_to", "close_write"]}}}]
    beacons = {"inotify": [*settings, {"disable_during_state_run": True}, {"coalesce": True}]}
    minion = make_minion(master, beacons=beacons).start()
    minion.run("state.single", "file.managed", f"{tmp_path}/managed", contents="x")
    wait_for(lambda: ask(minion, "status")["jobs"]["running"] == 0, "the run to be over")
    for _ in range(3):
        (tmp_path / "edited").write_text("x")
        (tmp_path / "other").write_text("x")
    names = [data["path"].rpartition("/")[2] for _, data in wait_for_events(minion, "inotify", 2)]
    assert names == ["edited", "other"]


def test_a_lasting_condition_is_stored_once_while_the_master_is_away(
    make_minion, master, cleanup, tmp_path
):
    way = cleanup.enter_context(closing(Way(master.port, master.publish_port)))
    way.cut()
    beacons = {"memusage": ALWAYS, "inotify": [{"files": {str(tmp_path): {"mask": ["create"]}}}]}
    minion = make_minion(master, beacons=beacons, loop_interval=0.2, **way.options, **HURRIED)
    wait_for_link(minion.start(wait=False), state="unreachable")
    wait_for(lambda: len(loaded(minion)) == 2 and ask(minion, "status")["outbox"]["stored"], "both")
    for count in range(2, 6):
        (tmp_path / str(count)).touch()
        wait_for(lambda n=count: ask(minion, "status")["outbox"]["stored"] >= n, "its event")
    call(minion, "--local", "beacons.disable")
    way.mend()
    assert [data["path"][-1] for _, data in wait_for_events(minion, "inotify", 4)] == list("2345")
    assert len(fired(minion, "memusage")) == 1
