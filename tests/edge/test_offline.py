"""`offline_states`, `minion_pillar_cache` and `highstate_on_reconnect`."""

import json
import shutil

import pytest

from agent.support import ask, call
from edge.support import HURRIED, cachedir, wait_for_link
from harness import wait_for
from schedule.support import Tally, first_return, returns

NOTICE = "offline_|-offline_states_|-offline_states_|-None"
STATES = """
OUT/conf:
  file.managed:
    - source: [salt://edge/absent, salt://edge/conf.j2]
    - template: jinja
OUT/tree:
  file.recurse:
    - source: salt://edge/tree
    - keep_symlinks: True
    - include_empty: True
    - file_mode: keep
salt://edge/repair.sh:
  cmd.script: [args: OUT, onlyif: test -e OUT/broken]
secret {{ pillar.psk }}:
  test.nop: [reload_pillar: True, fire_event: edge]
"""


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def make_device(make_minion, master, way, out):
    def make(**options):
        options = {"offline_states": True, "pillar": {"psk": "hunter2"}, **options}
        minion, files = make_minion(master, **way.options, **HURRIED, **options), master.file_roots
        files.write("top.sls", {"base": {minion.id: ["edge"]}})
        files.write("edge/init.sls", STATES.replace("OUT", str(out)))
        files.write("edge/map.jinja", "{% set word = 'imported' %}")
        template = "{% from 'edge/map.jinja' import word %}{{ word }} {{ pillar.psk }}"
        files.write("edge/conf.j2", template + " {{ salt['mine.get']('*', 'none') }}")
        files.write("edge/tree/deep/tool", "tool").chmod(0o755)
        files.write("edge/repair.sh", '#!/bin/sh\nmv "$1/broken" "$1/repaired"\n')
        return minion

    yield make
    shutil.rmtree(master.file_roots.path / "edge")
    (master.file_roots.path / "top.sls").unlink()


def highstate(minion, *words):
    done = minion.call("--out=json", "state.apply", *words)
    return json.loads(done.stdout)["local"] if done.stdout else done.stderr


def spoil(minion, out):
    shutil.rmtree(out)
    shutil.rmtree(cachedir(minion) / "files")
    out.mkdir()
    (out / "broken").touch()


def test_a_call_applies_the_last_good_highstate(make_device, master, way, out):
    minion = make_device()
    online = highstate(minion)
    assert NOTICE not in online
    copy = cachedir(minion) / "pinch/offline"
    assert copy.stat().st_mode & 0o077 == 0
    stamps = {path: path.stat().st_ctime_ns for path in copy.rglob("*")}
    highstate(minion)
    assert {path: path.stat().st_ctime_ns for path in copy.rglob("*")} == stamps

    master.file_roots.write("edge/conf.j2", "{{ never.good }}")
    assert not all(state["result"] for state in highstate(minion).values())
    master.file_roots.write("edge/conf.j2", "only tried")
    highstate(minion, "test=True")
    highstate(minion, "pillar={psk: once}")

    way.cut()
    spoil(minion, out)
    assert highstate(minion, "test=True")[NOTICE]["result"]
    assert not (out / "conf").exists()
    offline = highstate(minion)
    notice = offline.pop(NOTICE)
    assert "This is the offline copy" in notice["comment"]
    assert "Cannot sign in" in notice["warnings"][0]
    assert {tag: state["result"] for tag, state in offline.items()} == dict.fromkeys(online, True)
    assert (out / "conf").read_text() == "imported hunter2 {}"
    assert (out / "tree/deep/tool").stat().st_mode & 0o777 == 0o755
    assert (out / "repaired").exists()
    assert "offline copy" in minion.call("state.highstate").stdout

    for words in (["saltenv=base"], ["exclude=edge"]):
        assert "no offline copy of a highstate with these arguments" in highstate(minion, *words)
    for words in (["edge"], ["pillar={psk: other}"]):
        assert "Cannot sign in" in highstate(minion, *words)
    assert minion.call("test.ping").returncode == 1

    record = copy / "plain/highstate"
    record.write_bytes(record.read_bytes()[:-1] + b"x")
    assert f"{record} cannot be used: it is damaged" in highstate(minion)


def test_a_boot_without_the_master_and_the_way_back(make_device, master, way, out, tmp_path):
    tick = Tally(tmp_path / "tick")
    schedule = {"states": {"function": "state.apply", "seconds": 1, "kwargs": {"queue": True}}}
    minion = make_device(pillar={"psk": "hunter2", "schedule": {"tick": tick.job(days=1)}})
    minion.start().run("state.apply")
    tick.wait_for(1)
    minion.stop()

    way.cut()
    spoil(minion, out)
    since = master.events.mark()
    minion.configure(
        startup_states="highstate", schedule=schedule, state_queue=True, state_events=True
    )
    minion.start(wait=False)
    tick.wait_for(2)
    wait_for((out / "repaired").exists, "the highstate")
    (out / "conf").unlink()
    wait_for((out / "conf").exists, "the scheduled highstate")
    wait_for(lambda: minion.log.count("This is the offline copy") >= 3, "the start-up one too")
    assert "hunter2" not in minion.log

    master.file_roots.write("edge/conf.j2", "new")
    way.mend()
    assert NOTICE in first_return(minion, since, fun="state.highstate")["return"]
    assert NOTICE in first_return(minion, since, schedule="states")["return"]
    master.events.wait(f"salt/state_result/*/{minion.id}/edge", since)
    wait_for(lambda: (out / "conf").read_text() == "new", "the master's newer file")
    progress = master.events.matching(f"salt/job/*/prog/{minion.id}/*", since)
    scripts = [each.data["data"]["ret"] for each in progress if "repair" in str(each.data)]
    assert not any(script["changes"] for script in scripts), "offline progress is not kept"


def test_a_copy_goes_when_it_would_be_wrong_or_is_not_wanted(make_device, master):
    minion = make_device()
    copy = cachedir(minion) / "pinch/offline"
    for number in range(4):
        highstate(minion, f"exclude=none{number}")
    highstate(minion)
    assert len(list(copy.iterdir())) == 4

    minion.configure(offline_states_max_bytes=10)
    assert "offline_states_max_bytes is 10" in highstate(minion)[NOTICE]["warnings"][0]
    assert not (copy / "plain").exists()

    minion.configure(offline_states_max_bytes=...)
    highstate(minion)
    # As a master says that has just started, and has yet to fetch its trees.
    master.file_roots.write("top.sls", {})
    assert "No Top file" in str(highstate(minion))
    assert (copy / "plain/highstate").exists()

    minion.configure(offline_states=False)
    assert ask(minion, "gc")["offline_copies"]["removed_files"] > 3
    assert [*copy.iterdir(), *(cachedir(minion) / "pillar").iterdir()] == []


def test_the_pillar_cache_serves_pinch_and_stock_salt(make_device, way, make_oracle):
    pillar = {"psk": "{{ no template }}", "z": [1, None, "007"], "a": {2: True}}
    pillar_file = "#!yaml\npsk: '{{ no template }}'\nz: [1, ~, '007']\na: {2: yes}"
    minion = make_device(offline_states=False, minion_pillar_cache=True, pillar=pillar_file)
    online = call(minion, "pillar.raw")
    assert list(online) == list(pillar)
    cache = cachedir(minion) / "pillar"
    assert [path.stat().st_mode & 0o077 for path in [cache, *cache.iterdir()]] == [0] * 3

    way.cut()
    assert call(minion, "pillar.raw") == online
    stock = make_oracle(id=minion.id, pillar_roots={"base": [cache]})
    assert stock.same("pillar.get", "psk", unmask=True) == pillar["psk"]


def test_one_highstate_follows_each_absence_and_no_missed_job_does(make_device, master, way, out):
    minion = make_device(highstate_on_reconnect=True, highstate_on_reconnect_splay=0.5).start()
    minion.run("test.sleep", 1)
    assert not (out / "conf").exists()
    for count in (1, 2):
        way.cut()
        wait_for_link(minion, state="unreachable")
        missed = minion.publish("file.touch", f"{out}/missed")
        way.mend()
        wait_for(lambda n=count: len(returns(minion, fun="state.highstate")) >= n, "a highstate")
        # A return whose receipt is cut off is sent again. This one leaves after that receipt.
        minion.run("test.echo", "behind it")
    minion.run("test.sleep", 1)
    assert [NOTICE in each["return"] for each in returns(minion, fun="state.highstate")] == [
        False
    ] * 2
    assert (missed.returns(), (out / "missed").exists()) == ([], False)
