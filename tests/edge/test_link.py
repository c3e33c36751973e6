"""A real master that goes away, moves, or lies behind a bad link."""

import os

import pytest

from agent.support import blocked_on, usage, wait_for_jobs
from edge.support import HURRIED, cachedir, wait_for_link
from harness import wait_for
from harness.network import DEVICE, GATEWAY, GATEWAY_V6, SECOND_GATEWAY

pytestmark = pytest.mark.slow

ATTEMPTS = int(os.environ.get("PINCH_TEST_ATTEMPTS", "60"))


def test_a_link_that_only_acknowledges_is_replaced_within_45_s(make_minion, master, way):
    minion = make_minion(master, **way.options).start()
    way.requests.forget()
    way.publishes.forget()
    wait_for(lambda: way.publishes.connections > 1, "a new subscription", timeout=44)
    minion.wait_until_answers()


def test_the_master_moves_and_so_does_the_device(make_minion, master, network):
    ports = master.port, master.publish_port
    old = network.gateway.forward(GATEWAY, *ports)
    minion = make_minion(master, wrapper=network.wrapper, heartbeat_interval=2, retry_dns=0.2)
    minion.configure(master="head")
    minion.start(wait=False).wait_for_log("cannot resolve head")
    network.name(head=GATEWAY)
    minion.wait_until_answers()

    network.gateway.forward(GATEWAY_V6, *ports)
    network.name(head=GATEWAY_V6)
    for forward in old:
        forward.close()
    wait_for_link(minion, state="connected", address=f"[{GATEWAY_V6}]:{master.port}")

    network.gateway.forward(SECOND_GATEWAY, *ports)
    network.name(head=SECOND_GATEWAY)
    network.device.ip("address flush dev wire", "address add 192.0.2.77/24 dev wire")
    wait_for_link(minion, state="connected", address=f"{SECOND_GATEWAY}:{master.port}")
    minion.wait_until_answers()
    wait_for(lambda: minion.run("grains.get", "ipv4") == ["127.0.0.1", "192.0.2.77"], "the grain")

    def expected_at(address):
        return master.publish(f"L@{minion.id} and S@{address}", "test.ping", tgt_type="compound")

    def is_known_at(address):
        try:
            return minion.id in expected_at(address).minions
        except LookupError:
            return False

    wait_for(lambda: is_known_at("192.0.2.77"), "the master to know the address")
    assert not is_known_at(DEVICE)


def test_a_master_lost_in_mid_run_fails_the_run_and_the_next_resumes(
    make_minion, master, make_way, tmp_path
):
    way, content = make_way(master, bytes_per_second=2_000_000), os.urandom(4_000_000)
    master.file_roots.write("resumed/large", content)
    master.file_roots.write("resumed/small", "small")
    names = ["large", *(f"small{number}" for number in range(20))]
    states = {
        f"{tmp_path}/{name}": {"file.managed": [{"source": f"salt://resumed/{name[:5]}"}]}
        for name in names
    }
    master.file_roots.write("resumed/init.sls", states)
    minion = make_minion(master, request_channel_timeout=3, **way.options, **HURRIED).start()

    def fetched():
        return sum(file.stat().st_size for file in cachedir(minion).glob("files/*/*/.pinch-tmp*"))

    job = minion.publish("state.apply", "resumed")
    wait_for(lambda: fetched() > 2_000_000, "half of the download", interval=0.01)
    way.cut()
    # Were each state to have its own tries, this would take over two minutes.
    wait_for_jobs(minion, running=0, waiting=0)
    kept, before = fetched(), way.requests.carried
    way.mend()
    failed = job.wait().value.values()
    assert [(each["result"], "master" in each["comment"]) for each in failed] == [
        (False, True)
    ] * 21

    minion.wait_until_answers()
    minion.run("state.apply", "resumed")
    assert (tmp_path / "large").read_bytes() == content
    assert way.requests.carried - before < len(content) - kept + 500_000


def test_a_short_outage_in_mid_run_fails_nothing(make_minion, master, way, tmp_path):
    master.file_roots.write("outlasting.txt", "text")
    states = {
        "wait": {"cmd.run": [{"name": f"touch {tmp_path}/in; {blocked_on(tmp_path / 'gate')}"}]},
        f"{tmp_path}/file": {"file.managed": [{"source": "salt://outlasting.txt"}]},
    }
    master.file_roots.write("outlasting.sls", states)
    minion = make_minion(master, request_channel_timeout=3, **way.options, **HURRIED).start()
    job = minion.publish("state.apply", "outlasting")
    wait_for((tmp_path / "in").exists, "the first state")
    way.cut()
    wait_for_link(minion, state="unreachable")
    (tmp_path / "gate").touch()
    wait_for(lambda: not minion.process.family()[1:], "the first state to end")
    way.mend()
    assert job.wait().retcode == 0


def test_a_key_that_stays_pending_leaves_memory_and_log_flat(make_minion, master):
    since = master.events.mark()
    minion = make_minion(master, key="unaccepted", acceptance_wait_time=0.1).start(wait=False)

    def after(attempts):
        def count():
            return sum(
                it.data["id"] == minion.id for it in master.events.matching("salt/auth", since)
            )

        wait_for(lambda: count() >= attempts, f"{attempts} attempts", timeout=120 + attempts)
        readings = [usage(minion) for _ in range(50)]
        return {name: min(each[name] for each in readings) for name in readings[0]}, minion.log

    (early, early_log), (late, late_log) = after(15), after(ATTEMPTS)
    assert late_log == early_log
    assert late["anonymous_kib"] <= early["anonymous_kib"] + 64
    # The attempt that is under way holds some.
    assert late["descriptors"] <= early["descriptors"] + 4
    master.accept(minion.id)
    minion.wait_until_answers()
