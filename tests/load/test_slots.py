"""What bounds running jobs, waiting jobs and their returns."""

from functools import partial
from pathlib import Path

import msgpack
import psutil
import pytest

from agent.support import ask, blocked_on, install, mapped, wait_for_jobs
from harness import PinchMinion, wait_for
from harness.process import is_alive


@pytest.fixture(scope="module")
def single(master, tmp_path_factory):
    """An agent with one slot."""
    folder = tmp_path_factory.mktemp("modules")
    install(folder, "exec/probe")
    with PinchMinion(master, process_count_max=1, module_dirs=[folder]) as minion:
        yield minion.start()


def test_thirty_aliases_and_thirty_jobs_share_one_mapping(make_minion, master, tmp_path):
    aliases = {f"shell{number}": "cmdmod" for number in range(30)}
    minion = make_minion(master, providers=aliases, process_count_max=30).start()
    since, wait = master.events.mark(), blocked_on(tmp_path / "gate")
    calls = [(f"{alias}.run", [f"touch {tmp_path}/{alias}; {wait}"]) for alias in aliases]
    jids = master.publish_many(minion.id, calls)
    wait_for(lambda: len(list(tmp_path.glob("shell*"))) == 30, "all the jobs to run")
    maps = Path(f"/proc/{minion.pid}/maps").read_text().splitlines()
    assert len([line for line in maps if "cmdmod" in line and " r-xp " in line]) == 1
    (tmp_path / "gate").touch()
    assert all(each.success for each in master.events.await_returns(jids, since))


def test_a_waiting_job_maps_nothing_and_a_nested_call_needs_no_slot(single, tmp_path):
    single.publish("cmd.run", blocked_on(tmp_path / "gate"))
    nested = single.publish("probe.relay", "probe.relay", "state.single", "test.nop", name="x")
    wait_for_jobs(single, running=1, waiting=1)
    assert not mapped(single) & {"exec/probe", "exec/state"}
    assert single.run("pinch.status")["jobs"]["waiting"] == 1
    (tmp_path / "gate").touch()
    assert [state["result"] for state in nested.wait().value.values()] == [True]


def test_jobs_that_are_matched_by_grain_start_in_order(single, master, tmp_path):
    since = master.events.mark()
    # The first takes longest to match.
    targets = [f"G@id:{single.id} and E@{'.?' * 2000}", *[f"G@id:{single.id}"] * 5]
    commands = ([f"echo {number} >>{tmp_path}/log"] for number in range(6))
    publish = partial(master.publish, function="cmd.run", tgt_type="compound")
    jobs = [publish(target, args=args) for target, args in zip(targets, commands, strict=True)]
    master.events.await_returns([job.jid for job in jobs], since)
    assert (tmp_path / "log").read_text().split() == list("012345")


def test_killing_a_waiting_job_returns_it_with_the_slot_still_taken(single, tmp_path):
    running = single.publish("cmd.run", f"sleep 1000 & echo $! >{tmp_path}/pid; wait")
    waiting = single.publish("cmd.run", f"touch {tmp_path}/ran")
    wait_for_jobs(single, running=1, waiting=1)
    assert waiting.jid in single.run("saltutil.kill_job", waiting.jid)
    assert "killed" in waiting.wait().value
    assert not running.returns()

    pid = tmp_path / "pid"
    grandchild = psutil.Process(int(wait_for(lambda: pid.exists() and pid.read_text(), "its id")))
    single.run("saltutil.kill_job", running.jid)
    assert not running.wait().success
    wait_for(lambda: not is_alive(grandchild), "the whole process group to end")
    assert not (tmp_path / "ran").exists()
    assert single.process.family() == [psutil.Process(single.pid)]


def test_a_killed_state_run_stops_at_the_next_state(single, master, tmp_path):
    states = {
        "first": {"cmd.run": [{"name": f"touch {tmp_path}/first; sleep 1000"}]},
        "second": {"file.managed": [{"name": f"{tmp_path}/second"}]},
    }
    master.file_roots.write("interrupted.sls", states)
    job = single.publish("state.apply", "interrupted")
    wait_for((tmp_path / "first").exists, "the first state")
    single.run("saltutil.kill_job", job.jid)
    assert "killed" in job.wait().value
    assert not (tmp_path / "second").exists()
    assert single.run("state.running") == []


def test_past_the_budget_idle_modules_go_and_jobs_wait(make_minion, master, tmp_path):
    options = {"process_count_max": 4, "memory_budget": "1 MiB", "module_idle_timeout": 3600}
    minion = make_minion(master, **options).start()
    minion.run("grains.get", "id")
    first = minion.publish("cmd.run", blocked_on(tmp_path / "gate"))
    wait_for(lambda: mapped(minion) == {"exec/cmdmod"}, "only the module in use to stay")

    # A quarter of the budget may wait.
    fits, too_much = (minion.publish("test.echo", "x" * 200_000) for _ in range(2))
    assert "would pass 262144 bytes" in too_much.wait().value
    wait_for_jobs(minion, running=1, waiting=1)
    (tmp_path / "gate").touch()
    assert first.wait().success
    assert len(fits.wait().value) == 200_000


@pytest.mark.slow
def test_a_huge_return_is_cut_and_marked(single, master):
    answer = single.job("probe.lines", 4_000_000)
    assert answer.load["cut"] is True

    # The master trims what it puts on its bus, so read what it stores.
    def stored():
        paths = master.root.glob(f"var/cache/salt/master/jobs/*/*/{single.id}/return.p")
        return next((path for path in paths if path.stat().st_size > 1 << 20), None)

    text = msgpack.unpackb(wait_for(stored, "the stored return").read_bytes())["return"]
    assert 14 << 20 < len(text) < 15 << 20
    assert text.startswith("line\n")
    assert text.endswith("more bytes were dropped]")


def test_as_a_containers_first_process_it_reaps_orphans(make_minion, master):
    minion = make_minion(master, wrapper=["unshare", "--pid", "--fork", "--mount-proc"]).start()
    assert ask(minion, "status")["pid"] == 1
    minion.run("cmd.run", "sleep 0.2 >/dev/null 2>&1 &", python_shell=True)
    wait_for(lambda: len(minion.process.family()) == 2, "only unshare and the agent to be left")
