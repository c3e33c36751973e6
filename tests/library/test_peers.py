"""What a minion asks of the master and of itself: publishes, pushes, and lasting variables."""

import os

import pytest

from harness import Master, PinchMinion, StockMinion, wait_for
from harness.relay import Way

PEERS = {"peer": {".*": ["test.*", "schedule.add"]}, "peer_run": {".*": ["test.arg"]}}


@pytest.fixture(scope="module")
def hub():
    with Master(file_recv=True, file_recv_max_size=1, worker_threads=2, **PEERS) as master:
        yield master.start()


@pytest.fixture(scope="module")
def pinch(hub):
    with PinchMinion(hub, id="ours", file_buffer_size=100_000) as minion:
        yield minion.start()


@pytest.fixture(scope="module")
def stock(hub):
    with StockMinion(hub, id="theirs") as minion:
        yield minion.start()


@pytest.fixture
def same(pinch, stock):
    def compare(*args, **kwargs):
        theirs, ours = (minion.job(*args, **kwargs) for minion in (stock, pinch))
        assert (ours.value, ours.retcode) == (theirs.value, theirs.retcode)
        return ours.value

    return compare


def test_publish(same):
    assert same("publish.publish", "*", "test.ping", timeout=60) == {"ours": True, "theirs": True}
    echoed = same("publish.publish", "ours", "test.arg_clean", "[1, a=b]", timeout=60)
    assert echoed == {"ours": {"args": [1], "kwargs": {"a": "b"}}}
    whole = same("publish.full_data", ["ours"], "test.echo", "hi", "list", timeout=60)
    assert whole["ours"]["ret"] == "hi"
    assert same("publish.publish", "nobody", "test.ping") is None
    assert same("publish.publish", "ours", "test.sleep", 3, timeout=0.1) == {}
    assert same("publish.publish", "ours", "grains.items") == {}
    assert same("publish.publish", "ours", "publish.publish") == {}
    assert same("publish.runner", "test.arg", ["a", "b=1"])["args"] == ["a"]
    assert same("publish.runner", "manage.up") == {}


def test_publish_through_a_named_master(hub, pinch, make_minion):
    ping = ("publish.publish", "ours", "test.ping", "timeout=60", "--out=json")
    caller = make_minion(hub)
    caller.configure(master=["127.0.0.1", "localhost"], ipv6=False)
    assert '"ours": true' in caller.call(*ping, "via_master=localhost").stdout
    assert "not among the configured masters" in caller.call(*ping, "via_master=other").stderr
    assert "masterless" in caller.call("--local", *ping).stderr


def received(minion):
    top = minion.master.root / "var/cache/salt/master/minions" / minion.id / "files"
    return {str(at.relative_to(top)): at.read_bytes() for at in top.rglob("*") if at.is_file()}


def test_push(same, pinch, stock, tmp_path):
    (logs := tmp_path / "logs/old").mkdir(parents=True)
    content = os.urandom(300_000)
    for name, data in {"big.log": content, "empty.log": b"", "../note": b"caf\xc3\xa9"}.items():
        (logs / name).write_bytes(data)
    (link := tmp_path / "link").symlink_to(logs / "big.log")
    top = str(logs.parent)
    assert same("cp.push", str(link)) and same("cp.push", str(link), keep_symlinks=True)
    assert same("cp.push", f"{top}/note", upload_path="/renamed")
    assert same("cp.push_dir", top, glob="*.log", upload_path="some") and same("cp.push_dir", top)
    for bad in ["relative", f"{top}/../link", f"{top}/missing", top]:
        assert same("cp.push", bad) is False
    assert same("cp.push", str(link), upload_path="../above") is False
    assert same("cp.push_dir", top, glob="*.none") is False
    assert received(pinch) == received(stock)
    assert received(pinch)["some/old/big.log"] == content and len(received(pinch)) == 7


def test_a_lost_answer_does_not_double_a_chunk(hub, make_minion, cleanup, tmp_path):
    way = Way(hub.port, hub.publish_port, bytes_per_second=100_000)
    cleanup.callback(way.close)
    options = {"file_buffer_size": 10_000, "request_channel_timeout": 5, **way.options}
    minion = make_minion(hub, **options).start()
    (source := tmp_path / "log").write_bytes(content := os.urandom(200_000))
    job = minion.publish("cp.push", str(source), upload_path="log")
    wait_for(lambda: len(received(minion).get("log", b"")) > 20_000, "the third chunk")
    way.requests.lose_replies()
    assert job.wait().value is True
    assert received(minion) == {"log": content}


def test_a_source_goes_only_once_the_master_has_all_of_it(pinch, tmp_path):
    (large := tmp_path / "large").write_bytes(b"\xff" * 1_200_000)
    (small := tmp_path / "small").write_bytes(b"small")
    assert pinch.job("cp.push", str(large), remove_source=True).value is False
    pinch.wait_for_log("at byte 1000000: see its file_recv")
    assert pinch.run("cp.push", str(small), remove_source=True)
    assert list(tmp_path.iterdir()) == [large]


def test_jobs_are_copied_and_moved_with_their_arguments(pinch, stock):
    job = {
        "function": "test.arg",
        "job_args": ["a=b c"],
        "job_kwargs": {"x": 1},
        "cron": "0 0 1 1 *",
    }
    for name in ("copied", "moved"):
        pinch.run("schedule.add", name, **job)
    stock.run("schedule.add", "theirs", function="test.ping", once="2099-01-01T00:00:00")
    expected = stock.run("schedule.move", "theirs", "ours")
    assert expected["comment"] == "Moved Job theirs from schedule."
    assert pinch.run("schedule.move", "theirs", "theirs") == {**expected, "minions": ["theirs"]}

    with PinchMinion(pinch.master, id="other") as other:
        other.start()
        assert pinch.run("schedule.copy", "copied", "other")["minions"] == ["other"]
        assert pinch.run("schedule.move", "moved", "other")["minions"] == ["other"]
        there = other.run("schedule.list", return_yaml=False)
        assert (there["moved"]["args"], there["moved"]["kwargs"]) == (["a=b c"], {"x": 1})
        # It has that job now, and refuses a second.
        refused = pinch.job("schedule.move", "copied", "other").value
        assert (refused["result"], refused["minions"]) == (False, ["other"])
    assert "no servers" in pinch.job("schedule.move", "copied", "nobody").value["comment"]
    assert list(pinch.run("schedule.list", return_yaml=False)) == ["copied"]


def test_schedule_comments(same):
    for function in ("schedule.copy", "schedule.move"):
        assert "would be" in same(function, "missing", "ours", test=True)["comment"]
        assert same(function, "missing", "ours")["result"] is False


def test_variables_outlast_the_job_only_with_update_minion(same, pinch):
    same("environ.setenv", {"BRIEF": "1"})
    same("environ.setenv", {"LASTING": "2", "GONE": "3"}, update_minion=True)
    same("event.fire", {"environ": {"GONE": False}, "false_unsets": True}, "environ_setenv")
    assert pinch.run("cmd.run", "echo ${BRIEF-no} $LASTING ${GONE-no}") == "no 2 no"
    assert same("environ.item", ["BRIEF", "LASTING"]) == {"BRIEF": "", "LASTING": "2"}

    pinch.call("--local", "environ.setenv", "{FROM_CALL: a}", "update_minion=True")
    assert pinch.run("environ.get", "FROM_CALL") == "a"
    large = pinch.job("environ.setenv", {"LARGE": "x" * 70_000}, update_minion=True)
    assert "would pass 65536 bytes" in large.value and pinch.run("environ.get", "LARGE") == ""


def test_events_for_the_minion_itself(same, pinch, hub):
    assert same("event.fire", {"a": 1}, "unheard") and same("event.fire", "text", "tag") is False
    hub.set_pillar("ours", {"rate": 3})
    assert pinch.run("event.fire", {}, "pillar_refresh")
    assert pinch.run("pillar.raw", "rate", unmask=True) == 3
    pinch.run("event.fire", {"tag": "pump/dry", "data": {"level": 1}}, "fire_master")
    assert hub.events.wait("pump/dry").data["data"] == {"level": 1}
    assert "use the schedule module" in pinch.job("event.fire", {}, "manage_schedule").value
