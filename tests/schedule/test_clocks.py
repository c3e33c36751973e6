"""An agent whose clock is wrong or jumps. The rules themselves are tested in `pinch-timetable`."""

import json
import subprocess
import time
from pathlib import Path

from harness import wait_for
from harness.programs import LATEST, salt_program
from schedule.support import Tally, call

CRON = [
    *("*/7 3-5 * * *", "5/20 22-2 * * *", "0 0 L * *", "0 0 * * fri#2", "0 0 * * L5", "@weekly"),
    *("0 0 13 * 5", "0 0 */10 * mon", "0 0 1-31 * 3", "0 0 * * 7", "0 0 * nov-feb/2 SAT-mon"),
    *("0 0 29 2 *", "30 4 1,15 * ?", "0 12 * * * 30", "0 0 31 * *", "0 0 * * 4-7", "@yearly"),
]
WHEN = [
    *(
        "5:00pm",
        "5 PM",
        "at 17:30:15",
        "Monday 5:00pm",
        "thu 12am",
        "Wednesday",
        "1 p.m. on Friday",
    ),
    *("2031-02-03", "2031-02-03T04:05:06", "2031-02-03 04:05:06.7", "2/3/2031 4pm", "13.2.2031"),
    *("March 3rd, 2031 8am", "3 Mar 2031", "Dec 25 12pm", "20310203 04:05", "2/3/31", "31st 9:00"),
    "Tue, 04 Feb 2031 10:00:00",
]
STOCK_TIMES = """
import croniter, datetime, dateutil.parser, json, sys
now, (crons, whens) = datetime.datetime(2030, 1, 8, 6, 10), json.load(sys.stdin)
times = [croniter.croniter(cron, now).get_next(datetime.datetime) for cron in crons]
times += [dateutil.parser.parse(when, default=now.replace(hour=0, minute=0)) for when in whens]
print(json.dumps([time.isoformat(timespec="seconds") for time in times]))
"""


def next_run(minion, name):
    return call(minion, "schedule.show_next_fire_time", name)["next_fire_time"]


def jump_detectors(minion):
    """Timers on the wall clock that are absolute and cancelled when it is set."""
    texts = []
    for path in Path(f"/proc/{minion.pid}/fdinfo").iterdir():
        try:
            texts.append(path.read_text())
        except FileNotFoundError:
            continue
    return sum("clockid: 0\n" in text and "settime flags: 03\n" in text for text in texts)


def test_jumps_cause_no_stall_and_no_burst(make_minion, clock, tmp_path):
    tick, nightly = Tally(tmp_path / "tick"), Tally(tmp_path / "nightly")
    schedule = {"tick": tick.job(seconds=1), "nightly": nightly.job(cron="0 3 * * *")}
    clock.set("1970-01-01T00:00:10")
    began = time.monotonic()
    minion = make_minion(schedule=schedule, env=clock.env).start()
    tick.wait_for(1)
    assert next_run(minion, "nightly") == "1970-01-01T03:00:00"

    # The kernel knows nothing of these jumps, so they are noticed at the next tick.
    for now, following, runs in [
        ("2030-01-07T12:00:00", "2030-01-08T03:00:00", 0),
        ("2031-01-07T02:30:00", "2031-01-07T03:00:00", 0),
        ("2031-01-07T03:30:00", "2031-01-08T03:00:00", 1),
        ("2031-01-07T02:30:00", "2031-01-08T03:00:00", 1),
    ]:
        clock.set(now)
        tick.wait_for(tick.count + 1)
        wait_for(lambda due=following: next_run(minion, "nightly") == due, following)
        nightly.wait_for(runs)
        assert nightly.count == runs
    assert tick.count <= time.monotonic() - began + 1


def test_only_a_job_by_the_calendar_watches_the_clock(make_minion, tmp_path):
    tick = Tally(tmp_path / "tick")
    minion = make_minion(schedule={"tick": tick.job(days=1)}).start()
    tick.wait_for(1)
    assert jump_detectors(minion) == 0
    call(minion, "schedule.add", "nightly", "function=test.ping", "when=3am", "persist=False")
    wait_for(lambda: jump_detectors(minion) == 1, "a watch on the clock")
    call(minion, "schedule.disable_job", "nightly", "persist=False")
    wait_for(lambda: jump_detectors(minion) == 0, "the watch to end")
    assert not list(minion.config.path.rglob("_schedule.conf"))


def test_times_are_local_and_read_as_salts_libraries_read_them(make_minion, clock, tmp_path):
    ready = Tally(tmp_path / "ready")
    schedule = {cron: {"function": "test.ping", "cron": cron} for cron in CRON}
    schedule |= {when: {"function": "test.ping", "when": when} for when in WHEN}
    schedule["named"] = {"function": "test.ping", "when": "tea time"}
    clock.set("2030-01-08T00:40:00")
    minion = make_minion(
        schedule={**schedule, "ready": ready.job(days=1)},
        grains={"whens": {"tea time": "4pm"}},
        env={**clock.env, "TZ": "IST-5:30"},
    ).start()
    ready.wait_for(1)
    python = Path(salt_program("salt-call", LATEST)).with_name("python")
    given = json.dumps([CRON, WHEN])
    stock = json.loads(subprocess.check_output([python, "-c", STOCK_TIMES], input=given, text=True))
    ours = {name: next_run(minion, name) for name in schedule}
    assert ours == dict(zip(schedule, [*stock, "2030-01-08T16:00:00"], strict=True))
