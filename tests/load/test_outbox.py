"""Returns that cannot be delivered, with a relay between the agent and a real master."""

import pytest

from agent.support import ask, blocked_on, wait_for_jobs
from harness import wait_for
from harness.relay import Relay

QUICK = {"recon_default": 100, "recon_max": 200, "random_reauth_delay": 0, "process_count_max": 1}


@pytest.fixture
def relays(master, cleanup):
    """For requests and for publishes."""
    relays = Relay(master.port), Relay(master.publish_port)
    for relay in relays:
        cleanup.callback(relay.close)
    return relays


@pytest.fixture
def strand(make_minion, master, relays, tmp_path):
    """Starts an agent, gives it jobs, and cuts the link before they run."""

    def strand(texts, prepare=lambda _: None, **options):
        ports = {"master_port": relays[0].port, "publish_port": relays[1].port}
        minion = make_minion(master, **ports, **QUICK, **options)
        prepare(minion)
        minion.start().publish("cmd.run", blocked_on(tmp_path / "gate"))
        since = master.events.mark()
        jids = master.publish_many(minion.id, [("test.echo", [text]) for text in texts])
        wait_for_jobs(minion, running=1, waiting=len(texts))
        cut(minion, relays)
        (tmp_path / "gate").touch()
        return minion, jids, since

    return strand


def cut(minion, relays):
    for relay in relays:
        relay.refusing = True
        relay.cut()
    wait_for(lambda: ask(minion, "status")["link"]["state"] != "connected", "the link to go")


def mend(relays):
    for relay in relays:
        relay.refusing = False


def folder(minion):
    return minion.root / "var/cache/salt/minion/pinch/outbox"


def test_returns_outlast_a_kill_and_arrive_in_order_around_a_damaged_one(strand, master, relays):
    minion, jids, since = strand(["one", "two", "three", "four"])
    wait_for_jobs(minion, running=0, waiting=0)
    assert ask(minion, "status")["outbox"]["stored"] == 5
    assert folder(minion).stat().st_mode & 0o077 == 0
    minion.kill()
    sorted(folder(minion).iterdir())[2].write_bytes(b"")
    mend(relays)
    minion.start()
    returns = master.events.await_returns([jids[0], *jids[2:]], since)
    assert [each.value for each in returns] == ["one", "three", "four"]
    told = master.events.wait(f"pinch/minion/{minion.id}/outbox/dropped", since)
    assert told.data["data"] == {"count": 1}
    wait_for(lambda: [path.name for path in folder(minion).iterdir()] == ["aside"], "an empty box")


def test_past_the_cap_the_oldest_go_and_the_master_is_told(strand, master, relays):
    minion, jids, since = strand([letter * 500 for letter in "abcde"], outbox_max_bytes=2600)
    wait_for_jobs(minion, running=0, waiting=0)
    mend(relays)
    told = master.events.wait(f"pinch/minion/{minion.id}/outbox/dropped", since)
    assert told.data["data"] == {"count": 4}
    assert [len(master.events.matching(f"salt/job/{jid}/ret/*")) for jid in jids] == [0, 0, 0, 1, 1]


def test_large_returns_that_end_together_are_all_stored(make_minion, master, relays, tmp_path):
    minion = make_minion(master, publish_port=relays[1].port, process_count_max=6).start()
    command = f"{blocked_on(tmp_path / 'gate')}; yes | head -c 900K"
    master.publish_many(minion.id, [("cmd.run", [command])] * 6)
    wait_for_jobs(minion, running=6, waiting=0)
    cut(minion, relays)
    (tmp_path / "gate").touch()
    wait_for_jobs(minion, running=0, waiting=0)
    assert ask(minion, "status")["outbox"]["stored"] == 6


def test_with_no_disk_to_use_returns_wait_in_memory(strand, master, relays):
    def block_the_folder(minion):
        folder(minion).parent.mkdir(parents=True)
        folder(minion).touch()

    minion, jids, since = strand(["one", "two"], block_the_folder)
    wait_for(lambda: ask(minion, "status")["outbox"]["in_memory"] == 3, "the jobs to end")
    minion.wait_for_log("cannot use the outbox")
    mend(relays)
    assert [each.value for each in master.events.await_returns(jids, since)] == ["one", "two"]


@pytest.mark.slow
def test_a_return_into_a_silent_link_is_stored_and_sent_later(make_minion, master, relays):
    options = {"return_retry_timer": 6, "return_retry_timer_max": 6}
    minion = make_minion(master, master_port=relays[0].port, **options).start()
    minion.run("test.echo", "the connection is open")
    relays[0].forget()
    job = minion.publish("test.echo", "late")
    wait_for(lambda: folder(minion).exists(), "the return to be stored")
    assert job.wait().value == "late"
    wait_for(lambda: not any(folder(minion).iterdir()), "its entry to be removed")
    assert len(job.returns()) == 1
