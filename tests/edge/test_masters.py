"""Two real masters with one key, and a fleet on one of them."""

import os
import time

import pytest

from agent.support import ask, blocked_on, wait_for_jobs
from edge.support import HURRIED, cachedir, wait_for_link
from harness import Master, PinchMinion, wait_for
from harness.keys import shared_key

pytestmark = pytest.mark.slow

FLEET = int(os.environ.get("PINCH_TEST_FLEET", "10"))


@pytest.fixture(scope="module")
def second(master):
    with Master(request_server_ttl=600) as second:
        second.pki_dir.mkdir(parents=True, mode=0o700)
        for name in ("master.pem", "master.pub"):
            (second.pki_dir / name).write_bytes((master.pki_dir / name).read_bytes())
        yield second.start()


@pytest.fixture
def ways(master, second, make_way):
    return make_way(master), make_way(second)


@pytest.fixture
def make_agent(make_minion, master, second, ways):
    """Its requests go through relays, and its subscriptions do not."""

    def make(**options):
        minion = make_minion(master, **HURRIED, **options)
        minion.configure(master=[f"127.0.0.1:{way.requests.port}" for way in ways])
        second.preseed(minion.id, shared_key().public)
        return minion

    return make


def answers(master, minion):
    def ping():
        job = master.publish([minion.id], "test.ping", tgt_type="list")
        return master.events.find(f"salt/job/{job.jid}/ret/*", job.since, timeout=2)

    return wait_for(ping, f"an answer to {master.port}").data["return"]


def run(master, minion, *words):
    return master.publish([minion.id], words[0], words[1:], tgt_type="list")


def test_all_masters_of_a_list_are_served_and_each_gets_its_own(
    make_agent, master, second, ways, tmp_path
):
    minion = make_agent(request_channel_timeout=2, return_retry_tries=1).start()
    second.events.wait(f"salt/minion/{minion.id}/start")
    for each in (master, second):
        assert answers(each, minion)
        each.file_roots.write("whose", str(each.port))
        assert run(each, minion, "cp.get_file_str", "salt://whose").wait().value == str(each.port)
    assert [link["state"] for link in ask(minion, "status")["links"]] == ["connected"] * 2
    minion.run("event.send", f"to/all/{minion.id}")
    for each in (master, second):
        each.events.wait(f"to/all/{minion.id}")

    stranded = run(second, minion, "cmd.run", f"{blocked_on(tmp_path / 'gate')}; echo late")
    wait_for_jobs(minion, running=1, waiting=0)
    ways[1].cut()
    (tmp_path / "gate").touch()
    wait_for(lambda: ask(minion, "status")["outbox"]["stored"] == 1, "the return to be stored")
    assert minion.run("test.echo", "not held up") == "not held up"
    ways[1].mend()
    assert stranded.wait().value == "late"
    assert master.events.matching(f"salt/job/{stranded.jid}/ret/*") == []

    ways[1].cut()
    minion.run("event.send", f"orphan/{minion.id}")
    minion.stop()
    since = master.events.mark()
    minion.configure(master=minion.options["master"][:1])
    minion.start()
    master.events.wait(f"orphan/{minion.id}", since)
    assert not (cachedir(minion) / "pinch/outbox.2").exists()


def test_own_returns_reach_whichever_master_comes_back(make_agent, second, ways):
    for way in ways:
        way.cut()
    minion = make_agent(schedule={"own": {"function": "test.ping", "days": 1}}).start(wait=False)
    wait_for_link(minion, state="unreachable")
    wait_for(lambda: ask(minion, "status")["outbox"]["stored"] == 2, "the return to be stored")
    ways[1].mend()
    assert second.events.wait(f"salt/job/*/ret/{minion.id}").data["schedule"] == "own"


def test_failover_and_failback(make_agent, master, second, ways):
    ways[0].cut()
    minion = make_agent(master_type="failover", master_failback=True, master_alive_interval=1)
    minion.start(wait=False)
    assert answers(second, minion)
    ways[0].mend()
    assert answers(master, minion)
    assert "links" not in ask(minion, "status")
    wait_for_link(minion, state="connected", address=minion.options["master"][0])


def test_a_refusal_for_the_age_of_a_request_names_the_clock(make_minion, second, clock):
    clock.set("1970-01-02T00:00:00")
    minion = make_minion(second, env=clock.env).start(wait=False)
    minion.wait_for_log("the likely cause is that this device's clock is behind")
    job = run(second, minion, "test.echo", "kept")
    wait_for(lambda: ask(minion, "status")["outbox"]["stored"], "the return to be stored")
    clock.file.write_text("0")
    assert job.wait().value == "kept"


def test_it_is_back_within_10_s_of_a_restarted_master(make_minion, second):
    minion = make_minion(second, log_level="debug")
    minion.pki_dir.joinpath("minion.pub").write_text("")
    minion.start()
    second.stop()
    # Until the back-off is at its longest.
    wait_for(lambda: minion.log.count("Signing in at") >= 5, "some attempts")
    second.start()
    wait_for(lambda: minion.log.count("Joined the master") == 2, "it to join", timeout=10)
    assert answers(second, minion)


def test_a_fleet_rejoins_a_restarted_master(second, cleanup):
    fleet = [cleanup.enter_context(PinchMinion(second, log_level="info")) for _ in range(FLEET)]

    def wait_for_joins(count):
        times = []

        def all_have():
            joined = sum(each.log.count("Joined the master") >= count for each in fleet)
            times.extend([time.monotonic()] * (joined - len(times)))
            return joined == FLEET

        wait_for(all_have, "the fleet to join", timeout=120 + 3 * FLEET)
        return times

    for minion in fleet:
        minion.start(wait=False)
    wait_for_joins(1)
    second.restart()
    ready, times = time.monotonic(), wait_for_joins(2)
    print(f"first after {times[0] - ready:.1f} s, last after {times[-1] - ready:.1f} s")
    for minion in fleet:
        assert answers(second, minion)
    assert [each.id for each in fleet if each.log.count("Joined the master") != 2] == []
