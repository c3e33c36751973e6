"""State runs through a real master, and one run at a time."""

import json

import pytest

from agent.support import call, mapped
from engine.compare import comparable
from harness import PinchMinion, StockMinion, wait_for


@pytest.fixture(scope="module", autouse=True)
def tree(master):
    master.file_roots.write("engine/top.sls", "base: {'*': [engine.plain]}")
    master.file_roots.write(
        "engine/plain.sls",
        "rate: {test.succeed_with_changes: [comment: 'is {{ pillar.rate }}', fire_event: rated]}\n"
        "fails: {test.fail_without_changes: [watch: [rate]]}\n",
    )
    master.file_roots.write(
        "engine/slow.sls",
        "wait: {test.nop: [onlyif: 'touch {{ pillar.dir }}/in; "
        "until [ -e {{ pillar.dir }}/go ]; do sleep 0.1; done']}\n"
        "next: {test.nop: [onlyif: 'touch {{ pillar.dir }}/next']}\n",
    )


@pytest.fixture(scope="module")
def agent(master):
    with PinchMinion(master, pillar={"rate": 3}, module_idle_timeout=1) as minion:
        yield minion.start()


def start_slow_run(minion, folder):
    job = minion.publish("state.apply", "engine.slow", pillar={"dir": str(folder)})
    wait_for((folder / "in").exists, "the run to start")
    return job


def test_the_master_sees_what_it_would_from_stock(agent, master):
    def observe(minion):
        since = master.events.mark()
        answer = minion.job("state.apply", "engine.plain")
        event = master.events.wait(f"salt/state_result/{answer.jid}/{minion.id}/rated", since)
        comment = event.data["data"]["ret"]["comment"]
        assert comparable(minion.job("state.top", "engine/top.sls").value) == comparable(
            answer.value
        )
        return comparable(answer.value), answer.retcode, answer.load["out"], comment

    with StockMinion(master, pillar={"rate": 3}) as stock:
        assert observe(agent) == observe(stock.start())
    wait_for(lambda: not mapped(agent), "the engine and the renderer to be unmapped")


def test_pillar_is_fresh_for_each_run_and_an_override_does_not_last(agent, master):
    def comment(**kwargs):
        return next(iter(agent.job("state.apply", "engine.plain", **kwargs).value.values()))[
            "comment"
        ]

    assert comment(pillar={"rate": 9}) == "is 9"
    master.set_pillar(agent.id, {"rate": 4})
    assert comment() == "is 4"


def test_broken_pillar_stops_the_run(make_minion, master):
    minion = make_minion(master, pillar={"rate": 3}).start()
    master.set_pillar(minion.id, "{{ nope }}")
    answer = minion.job("state.apply", "engine.plain")
    assert (answer.retcode, "Pillar failed to render" in answer.value[0]) == (5, True)


def test_one_run_at_a_time_across_the_agent_and_calls(agent, tmp_path):
    slow = start_slow_run(agent, tmp_path)
    (running,) = agent.run("state.running")
    assert running.startswith(f'The function "state.apply" is running as PID {agent.pid} ')
    assert running.endswith(f"with jid {slow.jid}")
    refused = agent.job("state.single", "test.nop", "a")
    assert (refused.retcode, refused.value) == (1, [running])
    done = agent.call("--local", "--out=json", "state.single", "test.nop", "a")
    assert (done.returncode, json.loads(done.stdout)["local"]) == (1, [running])
    assert agent.job("state.single", "test.nop", "a", concurrent=True).retcode == 0

    check = f"test -e {tmp_path}/next"
    queued = agent.publish("state.single", "test.nop", "a", queue=True, check_cmd=check)
    assert agent.run("saltutil.find_job", queued.jid)
    (tmp_path / "go").touch()
    assert (slow.wait().retcode, queued.wait().retcode) == (0, 0)
    assert agent.run("state.running") == []


def test_a_killed_run_stops_at_the_next_state(agent, tmp_path):
    slow = start_slow_run(agent, tmp_path)
    agent.run("saltutil.kill_job", slow.jid)
    assert "killed" in slow.wait().value
    assert not (tmp_path / "next").exists()
    assert agent.run("state.running") == []


def test_kill_9_leaves_no_lock(make_minion, master, tmp_path):
    minion = make_minion(master).start()
    start_slow_run(minion, tmp_path)
    minion.process.send_signal(9)
    minion.process.wait()
    try:
        assert call(minion, "--local", "state.single", "test.nop", "a")
    finally:
        (tmp_path / "go").touch()
