"""A name server that is slow or silent, in a network namespace of the device's own."""

import pytest
import yaml

from grains import devices
from grains.comparison import ask, common_grains
from grains.surroundings import Surroundings
from harness import wait_for

FQDN = "pump.plant.test"
PILLAR = "fqdn_seen: {{ grains['fqdn'] }}\n"

#: Its name is not in /etc/hosts, and its resolver outwaits any test.
PUMP = devices.PI_OS_64.but(
    hostname="pump",
    files={
        "etc/resolv.conf": devices.lines(
            "search plant.test", "nameserver 127.0.0.1", "options timeout:30 attempts:5"
        )
    },
)


@pytest.fixture
def dns(cleanup):
    return cleanup.enter_context(Surroundings({FQDN: "192.0.2.7"}))


@pytest.fixture
def start(master, build, cleanup):
    """Starts an agent whose pillar holds its `fqdn` grain, and gives its name server too."""

    def start(device, answering=False):
        dns = Surroundings({FQDN: "192.0.2.7"}, [master.port, master.publish_port])
        cleanup.enter_context(dns)
        if answering:
            dns.answer()
        minion = cleanup.enter_context(build(device.but(setup=dns.setup)).pinch(master, pillar={}))
        top = master.pillar_roots.files()["top.sls"]
        master.pillar_roots.write(f"{yaml.safe_load(top)['base'][minion.id][0]}.sls", PILLAR)
        minion.start()
        wait_for(lambda: dns.questions, "a question to the name server")
        return minion, dns

    return start


def test_a_name_from_dns_is_stock_salts(build, dns):
    dns.answer()
    grains = common_grains(build(PUMP.but(setup=dns.setup)))
    assert (grains["fqdn"], grains["fqdn_ip4"]) == (FQDN, ["192.0.2.7"])


def test_a_call_that_needs_no_name_asks_for_none(build, dns):
    with build(PUMP.but(setup=dns.setup)).pinch() as minion:
        assert ask(minion, "test.ping") is True
        assert ask(minion, "grains.get", "ipv4") == ["127.0.0.1", "192.0.2.7"]
    assert dns.questions == 0


def test_only_jobs_that_read_names_or_pillar_wait_for_a_slow_answer(start):
    minion, dns = start(PUMP)
    name = minion.publish("grains.get", "fqdn")
    pillar = minion.publish("pillar.get", "fqdn_seen", unmask=True)
    assert minion.run("test.ping") is True
    assert minion.run("grains.get", "os") == "Debian"
    # The bound on waiting counts from start-up, so nothing before this point has waited it out.
    assert not name.returns() and not pillar.returns()
    dns.answer()
    assert name.wait().value == FQDN
    assert pillar.wait().value == FQDN


@pytest.mark.slow
def test_the_wait_for_a_silent_server_ends_and_a_late_answer_still_counts(start):
    minion, dns = start(PUMP)
    name = minion.publish("grains.get", "fqdn")
    assert minion.run("pillar.get", "fqdn_seen", unmask=True) == "pump"
    assert name.wait().value == "pump"
    dns.answer()
    wait_for(lambda: minion.run("pillar.get", "fqdn_seen", unmask=True) == FQDN, "new pillar")
    assert minion.run("grains.get", "fqdn") == FQDN


@pytest.mark.parametrize("at_once", [True, False])
def test_an_answer_that_changes_nothing_fetches_no_pillar(master, start, at_once):
    since = master.events.mark()
    minion, dns = start(PUMP.but(hostname="raspberrypi"), answering=at_once)
    dns.answer()
    assert minion.run("pillar.get", "fqdn_seen", unmask=True) == "raspberrypi"
    assert len(master.events.matching(f"minion/refresh/{minion.id}", since)) == 1


def test_the_agent_stops_while_the_server_is_silent(start):
    minion, _ = start(PUMP)
    assert minion.stop() == 0
