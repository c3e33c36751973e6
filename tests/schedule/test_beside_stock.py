"""The scheduler, its module and states, events and the mine, beside a stock minion."""

from typing import Any

import pytest

from harness import PinchMinion, StockMinion, wait_for
from schedule.support import Tally, call, first_return, returns

FAR = "2037-01-31T03:00:00"
# Stock adds these to a job for its resources, which Pinch does not have.
ABOUT_RESOURCES = {"__pub_resource_targets", "__pub_pure_resource_target", "__pub_minion_is_target"}
IDLE = {"function": "test.ping", "days": 9, "run_on_start": False}
PILLAR = {
    "schedule": {"in_pillar": {**IDLE, "enabled": True}},
    "mine_functions": {"from_pillar": [{"mine_function": "test.echo"}, "p"]},
    "rate": 3,
}
SCHEDULE = {
    "echo": {
        "function": "test.arg_clean",
        "args": ["a=b", 7],
        "kwargs": {"c": [1]},
        "metadata": {"site": "north"},
        "days": 9,
    },
    "fire": {"function": "event.send", "args": ["scheduled/event"], "days": 9, "return_job": False},
    "missing": {"function": "no.such", "days": 9},
}
ADDED = {"function": "test.echo", "job_args": ["x"], "once": FAR}
CALLS: list[tuple[str, list[Any], dict[str, Any]]] = [
    ("add", ["job"], {**ADDED, "test": True}),
    ("add", ["job"], {**ADDED, "splay": {"start": 1, "end": 2}, "metadata": {"a": 1}}),
    ("add", ["job"], ADDED),
    ("add", ["bad"], {"function": "test.ping", "seconds": 1, "cron": "* * * * *"}),
    ("add", ["bad"], {"function": "test.ping", "when": "5pm", "cron": "* * * * *"}),
    ("add", ["bad"], {"function": "test.ping", "when": ["5pm", "soon"]}),
    ("add", ["bad"], {**ADDED, "job_args": "x"}),
    ("add", ["bad"], {**ADDED, "job_kwargs": "x"}),
    ("build_schedule_item", ["item"], {**IDLE, "maxrunning": 2, "job_kwargs": {"a": 1}}),
    ("modify", ["job"], {"job_args": ["y"], "once": FAR, "test": True}),
    ("modify", ["job"], {"job_args": ["y"], "once": FAR}),
    ("modify", ["job"], {"job_args": ["y"], "once": FAR}),
    ("modify", ["job"], {"hours": 1, "when": "5pm"}),
    ("modify", ["none"], {}),
    ("skip_job", ["job", FAR], {}),
    ("skip_job", ["job", "soon"], {}),
    ("skip_job", ["none", FAR], {}),
    ("postpone_job", ["job", "31.01.37", "01.02.37"], {"time_fmt": "%d.%m.%y"}),
    ("disable_job", ["job"], {}),
    ("disable_job", ["in_pillar"], {}),
    ("disable_job", ["none"], {}),
    ("run_job", ["job"], {}),
    ("run_job", ["none"], {}),
    ("list", [], {"show_disabled": False, "return_yaml": False, "where": "pillar"}),
    ("enable_job", ["job"], {}),
    ("disable", [], {}),
    ("is_enabled", [], {}),
    ("enable", [], {"test": True}),
    ("enable", [], {}),
    ("is_enabled", ["none"], {}),
    ("delete", ["in_pillar"], {}),
    ("delete", ["none"], {}),
    ("delete", ["missing"], {}),
    ("save", [], {}),
    ("purge", [], {"test": True}),
]
STATES = {
    "added": {"schedule.present": [{"name": "state"}, {"function": "test.ping"}, {"once": FAR}]},
    "same": {"schedule.present": [{"name": "state"}, {"function": "test.ping"}, {"once": FAR}]},
    "other": {"schedule.present": [{"name": "state"}, {"function": "test.true"}, {"once": FAR}]},
    "bad": {
        "schedule.present": [{"name": "echo"}, {"function": "a.b"}, {"when": "5pm"}, {"hours": 1}]
    },
    "off": {"schedule.disabled": [{"name": "state"}]},
    "on": {"schedule.enabled": [{"name": "state"}]},
    "gone": {"schedule.absent": [{"name": "state"}]},
    "still gone": {"schedule.absent": [{"name": "state"}]},
    "state/sent": {"event.send": [{"data": {"a": 1}}, {"with_pillar": ["rate"]}, {"more": 2}]},
    "state/unseen": {"event.send": [{"show_changed": False}]},
    "state/watched": {"event.wait": [{"data": {"b": 2}}, {"watch": ["state/sent"]}]},
    "state/silent": {"event.wait": [{"watch": ["state/unseen"]}]},
}


@pytest.fixture(scope="module")
def both(master):
    options: dict[str, Any] = {
        "schedule": SCHEDULE,
        "pillar": PILLAR,
        "grains": {"role": "pump"},
        "mine_functions": {"test.echo": ["o"]},
        "env": {"SITE": "north"},
    }
    with StockMinion(master, **options) as stock, PinchMinion(master, **options) as pinch:
        yield stock.start(), pinch.start()


def alike(data, minion, *varying):
    """Without what names the minion, and with only the types of the `varying` fields."""
    if isinstance(data, dict):
        return {
            key: type(value) if key in varying else alike(value, minion, *varying)
            for key, value in data.items()
            if key not in ABOUT_RESOURCES
        }
    if isinstance(data, list):
        return [alike(item, minion, *varying) for item in data]
    return "ID" if data == minion.id else data


def event_of(minion, tag, since=0):
    event = minion.master.events.wait(tag, since, lambda data: data["id"] == minion.id)
    return alike(event.data, minion, "_stamp", "ts", "__pub_jid", "__pub_pid")


def test_a_scheduled_job_returns_as_stocks_does(both):
    varying = ("jid", "pid", "_stamp", "ts", "_TS", "_TT")
    stock, pinch = (alike(first_return(it, schedule="echo"), it, *varying) for it in both)
    assert pinch == stock
    assert pinch["return"] == {"args": ["a=b", 7], "kwargs": {"c": [1]}}
    stock, pinch = (alike(first_return(it, schedule="missing"), it, *varying) for it in both)
    assert pinch == stock
    stock, pinch = (event_of(minion, "scheduled/event") for minion in both)
    assert pinch == stock
    assert not returns(both[1], schedule="fire")


def test_the_mine_is_filled_at_start(both):
    stock, pinch = both
    target = f"L@{stock.id},{pinch.id}"
    expected = {
        "test.echo": {stock.id: "o", pinch.id: "o"},
        "from_pillar": {stock.id: "p", pinch.id: "p"},
    }
    wait_for(lambda: pinch.run("mine.get", target, [*expected], "compound") == expected, "the mine")


def test_events_have_stocks_tags_and_data(both, master):
    wanted = {"with_grains": ["role"], "with_pillar": ["rate"], "with_env": ["SITE"]}
    for function, args, kwargs in [
        ("event.send", ["test/event", {"a": 1}], {**wanted, "with_env_opts": True, "a": 0, "b": 2}),
        ("event.fire_master", ["text", "test/event"], {}),
        ("event.fire_master", [None, "test/event"], {}),
    ]:
        since = master.events.mark()
        assert [minion.run(function, *args, **kwargs) for minion in both] == [True, True]
        stock, pinch = (event_of(minion, "test/event", since) for minion in both)
        assert pinch == stock


def test_the_states_do_as_stocks_do(both, master):
    master.file_roots.write("scheduling.sls", STATES)
    for test in (True, False):
        since = master.events.mark()
        jobs = [minion.publish("state.apply", "scheduling", test=test) for minion in both]
        stock, pinch = (alike(job.wait().value, both[0], "start_time", "duration") for job in jobs)
        assert pinch == stock
    for tag in ("state/sent", "state/unseen", "state/watched"):
        stock, pinch = (event_of(minion, tag, since) for minion in both)
        assert pinch == stock
    assert not master.events.matching("state/silent")


def test_the_module_answers_and_saves_as_stocks_does(both, master):
    def same(function, /, *args, **kwargs):
        jobs = [minion.publish(f"schedule.{function}", *args, **kwargs) for minion in both]
        stock, pinch = ((job.wait().value, job.wait().retcode) for job in jobs)
        assert pinch == stock, (function, args, kwargs)
        return pinch[0]

    for function, args, kwargs in CALLS:
        same(function, *args, **kwargs)
    since = master.events.mark()
    same("run_job", "echo")
    assert [first_return(it, since, schedule="echo")["retcode"] for it in both] == [0, 0]
    same("delete", "echo")
    assert "saved: true" in same("list", show_all=True)

    stock, pinch = both
    saved = (pinch.config.path / "minion.d/_schedule.conf").read_text()
    stock.config.write("minion.d/_schedule.conf", saved)
    assert "job" in same("list", offline=True, return_yaml=False)
    same("purge")


def test_the_schedule_follows_pillar(both, master, tmp_path):
    pinch, kept, changed = both[1], Tally(tmp_path / "kept"), Tally(tmp_path / "changed")

    def refresh(schedule):
        master.set_pillar(pinch.id, {**PILLAR, "schedule": schedule})
        pinch.run("saltutil.refresh_pillar", wait=True)

    refresh({"kept": kept.job(days=1), "changed": changed.job(days=1)})
    first_return(pinch, schedule="changed")
    refresh({"kept": kept.job(days=1), "changed": changed.job(days=2)})
    changed.wait_for(2)
    assert kept.count == 1
    refresh({})
    assert pinch.run("schedule.list", where="pillar", return_yaml=False) == {}


def test_maxrunning_bounds_the_runs_of_one_job(both, tmp_path):
    pinch, gate = both[1], tmp_path / "gate"
    command = f"until test -e {gate}; do sleep 0.05; done"
    job = {"function": "cmd.run", "job_args": [command], "seconds": 1, "maxrunning": 2}
    pinch.run("schedule.add", "slow", **job)
    wait_for(lambda: call(pinch, "schedule.job_status", "slow").get("_skip_reason"), "a skip")
    assert [job["schedule"] for job in pinch.run("saltutil.is_running", "cmd.run")] == ["slow"] * 2
    pinch.run("schedule.delete", "slow")
    gate.touch()
    wait_for(lambda: len(returns(pinch, schedule="slow")) == 2, "both returns")
