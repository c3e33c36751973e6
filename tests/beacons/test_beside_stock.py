"""The events of each beacon, and the module and states, beside a stock minion."""

from contextlib import ExitStack

import pytest

from beacons.support import fired, stock_libraries, wait_for_events
from harness import PinchMinion, StockMinion, wait_for
from harness.network import Namespace

pytestmark = pytest.mark.slow

IDLE = [{"percent": "200%"}, {"beacon_module": "memusage"}]
CHANGED = [{"percent": 300}, {"interval": 5}, {"beacon_module": "memusage"}]
CALLS = [
    ("add", ["new", IDLE], {"test": True}),
    ("add", ["new", IDLE], {}),
    ("add", ["new", IDLE], {}),
    ("add", ["none", [{"a": 1}]], {}),
    ("add", ["memusage", [{"interval": 1}]], {}),
    ("modify", ["new", CHANGED], {"test": True}),
    ("modify", ["new", CHANGED], {}),
    ("modify", ["new", CHANGED], {}),
    ("modify", ["none", IDLE], {}),
    ("list", [], {}),
    ("list", [], {"return_yaml": False}),
    ("disable_beacon", ["new"], {}),
    ("list", [], {"return_yaml": False, "include_pillar": False}),
    ("enable_beacon", ["new"], {}),
    ("enable_beacon", ["none"], {}),
    ("delete", ["new"], {"test": True}),
    ("delete", ["new"], {}),
    ("delete", ["none"], {}),
    ("disable", [], {}),
    ("enable", [], {"test": True}),
    ("enable", [], {}),
    ("list", [], {"return_yaml": False}),
    ("reset", [], {}),
    ("list", [], {}),
]
STATES = {
    "added": {"beacon.present": [{"name": "memusage"}, {"percent": 200}]},
    "same": {"beacon.present": [{"name": "memusage"}, {"percent": 200}]},
    "changed": {"beacon.present": [{"name": "memusage"}, {"percent": 300}, {"save": True}]},
    "off": {"beacon.disabled": [{"name": "memusage"}]},
    "on": {"beacon.enabled": [{"name": "memusage"}]},
    "unknown": {"beacon.enabled": [{"name": "none"}]},
    "removed": {"beacon.absent": [{"name": "memusage"}]},
    "gone": {"beacon.absent": [{"name": "memusage"}]},
}


@pytest.fixture(scope="module")
def scene(master, tmp_path_factory):
    """Both minions in a network namespace, which is theirs to watch."""
    folder = tmp_path_factory.mktemp("beacons")
    with ExitStack() as stack:
        space = Namespace(stack, folder / "log")
        space.forward("127.0.0.1", master.port, master.publish_port)
        space.ip("link add name left type veth peer name right")
        options = {"wrapper": space.wrapper, "env": stock_libraries(folder / "libraries")}
        pair = [stack.enter_context(kind(master, **options)) for kind in (PinchMinion, StockMinion)]
        yield space, [minion.start() for minion in pair]


@pytest.fixture
def pair(scene):
    yield scene[1]
    for minion in scene[1]:
        minion.run("beacons.reset")


def add(pair, name, *settings):
    for minion in pair:
        assert (
            minion.run("beacons.add", name, list(settings))["comment"] == f"Added beacon: {name}."
        )


def test_the_module(pair):
    for function, args, kwargs in CALLS:
        ours, theirs = (minion.job(f"beacons.{function}", *args, **kwargs) for minion in pair)
        assert (ours.value, ours.retcode) == (theirs.value, theirs.retcode), (function, args)
    ours, theirs = (set(each.run("beacons.list_available", return_yaml=False)) for each in pair)
    assert ours == {"diskusage", "inotify", "load", "memusage", "network_settings", "service"}
    assert ours <= theirs


def test_the_states(pair, master):
    master.file_roots.write("beacon_states.sls", STATES)

    def outcome(minion):
        results = minion.run("state.apply", "beacon_states").items()
        saved = (minion.config.path / "minion.d/beacons.conf").read_text()
        return {tag: (it["result"], it["comment"], it["changes"]) for tag, it in results}, saved

    for minion in pair:
        (minion.config.path / "minion.d").mkdir(exist_ok=True)
    assert outcome(pair[0]) == outcome(pair[1])


def test_readings(pair):
    add(pair, "memusage", {"percent": "0%"})
    add(pair, "diskusage", {"/": "0%"}, {"^/pro.": 0}, {"/sys": "101%"})
    add(pair, "load", {"averages": {"1m": [900, 999], "5m": [0, 999], "15m": [0, 999]}})
    for name, count, slack in [("memusage", 1, 10), ("diskusage", 2, 1), ("load", 1, 5)]:
        ours, theirs = (wait_for_events(minion, name, count)[:count] for minion in pair)
        assert ours == [(tag, pytest.approx(data, abs=slack)) for tag, data in theirs]


def test_inotify(pair, tmp_path):
    (tmp_path / "tree/old").mkdir(parents=True)
    rules = {
        f"{tmp_path}/tree": {
            "mask": ["create", "delete", "close_write", "moved_to"],
            "recurse": True,
            "auto_add": True,
            "exclude": [
                f"{tmp_path}/tree/skip",
                f"{tmp_path}/tree/*.swp",
                {r"\d$": {"regex": True}},
            ],
        },
        f"{tmp_path}/single": {"mask": ["modify", "delete_self"]},
    }
    add(pair, "inotify", {"files": rules})

    def step(act, count):
        since = pair[0].master.events.mark()
        act()
        ours, theirs = (wait_for_events(minion, "inotify", count, since) for minion in pair)
        assert ours == theirs

    def both_see(path):
        path.write_text("x")
        return all(any(it["path"] == str(path) for _, it in fired(m, "inotify")) for m in pair)

    wait_for(lambda: both_see(tmp_path / "single"), "the file to be watched", interval=1)
    (tmp_path / "tree/settled").mkdir()
    for minion in pair:
        wait_for(lambda m=minion: "settled" in str(fired(m, "inotify")), "the earlier events")
    for name in ("skipped", "a.swp", "b1"):
        (tmp_path / "tree" / name).touch()
    step((tmp_path / "tree/old/file").touch, 2)
    step(lambda: (tmp_path / "tree/old/file").rename(tmp_path / "tree/settled/é"), 1)
    step((tmp_path / "tree/old").rmdir, 2)
    step((tmp_path / "single").unlink, 2)


def test_network_settings(scene, pair):
    space, _ = scene
    watched = {"left": {"mtu": None, "ipaddr": None, "promiscuity": {"onvalue": 1}}}
    add(pair, "network_settings", {"interfaces": watched})
    sizes = iter(range(1300, 1500))

    def both_see():
        space.ip(f"link set left mtu {next(sizes)}")
        return all(fired(minion, "network_settings") for minion in pair)

    wait_for(both_see, "the interface to be watched", interval=1)
    for command, attribute, value in [
        ("link set left mtu 1280", "mtu", 1280),
        ("address add 192.0.2.5/24 dev left", "ipaddr", [["192.0.2.5", 24]]),
        ("link set left promisc on", "promiscuity", 1),
    ]:
        space.ip(command)
        expected = ("left", {"interface": "left", "change": {attribute: value}})
        for minion in pair:
            wait_for(lambda m=minion, e=expected: e in fired(m, "network_settings"), command)


def test_service(master, machine, cleanup):
    machine.write("/etc/systemd/system/pump.service", "[Service]\nExecStart=/bin/sleep infinity\n")
    machine.sh("systemctl start pump; touch /run/pump.pid")
    services = {"pump": {"onchangeonly": True, "uncleanshutdown": "/run/pump.pid"}}
    options = {"machine": machine, "beacons": {"service": [{"services": services}]}}
    pair = [cleanup.enter_context(kind(master, **options)) for kind in (PinchMinion, StockMinion)]
    for minion in pair:
        wait_for_events(minion.start(), "service")
    machine.sh("systemctl stop pump")
    ours, theirs = (wait_for_events(minion, "service", 2) for minion in pair)
    assert ours == theirs
    assert ours[1][1]["pump"] == {"running": False, "uncleanshutdown": True}
