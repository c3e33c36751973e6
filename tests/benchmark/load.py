"""Loads that the stock minion would not survive, or would take hours for: Pinch alone."""

import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import psutil

from benchmark import usage
from benchmark.rows import Row
from harness import Master, PinchMinion, wait_for
from harness.relay import Relay

_ROUND = 500
_STATES = "{% for n in range(5) %}\nstep{{ n }}: test.succeed_without_changes\n{% endfor %}"


def _read(minion: PinchMinion) -> dict[str, float]:
    """Of the agent, without the programs that it runs."""
    process = psutil.Process(minion.pid)
    memory = usage.own_memory_kib(process)
    return {
        "PSS, KiB": memory["Pss"],
        "Anonymous memory, KiB": memory["Anonymous"],
        "Threads": process.num_threads(),
        "Descriptors": process.num_fds(),
    }


def _at_rest(minion: PinchMinion, settle: float) -> dict[str, float]:
    time.sleep(settle)
    return _read(minion)


def _rows(readings: dict[str, dict[str, float]]) -> Iterator[Row]:
    for label in next(iter(readings.values())):
        yield Row(label, {moment: reading[label] for moment, reading in readings.items()})


def _run_all(minion: PinchMinion, calls: list[tuple[str, list[Any]]]) -> None:
    since = minion.master.events.mark()
    jids = minion.master.publish_many(minion.id, calls)
    returns = minion.master.events.await_returns(jids, since)
    if len(returns) != len(calls) or not all(each.success for each in returns):
        sys.exit(f"Not every job returned once and succeeded:\n{minion.log}")


def _reconnect(minion: PinchMinion, relay: Relay) -> None:
    joins = relay.connections
    relay.cut()
    wait_for(lambda: relay.connections > joins, "the agent to come back")
    minion.wait_until_answers()


def flood(master: Master, jobs: int, settle: float) -> Iterator[Row]:
    """The only slot is taken until all have been published, so that they all wait at once."""
    with PinchMinion(master, process_count_max=1) as minion:
        gate = minion.root / "gate"
        _run_all(minion.start(), [("cmd.run", ["true"])])
        readings = {"Before": _at_rest(minion, settle)}
        minion.publish("cmd.run", f"until [ -e {gate} ]; do sleep 1; done")
        since = master.events.mark()
        with usage.Peak(lambda: _read(minion)) as peak:
            jids = master.publish_many(minion.id, [("test.echo", [n]) for n in range(jobs)])
            gate.touch()
            returns = master.events.await_returns(jids, since)
        if [each.value for each in returns] != list(range(jobs)):
            sys.exit(f"Not every job returned once and in order:\n{minion.log}")
        readings["Peak"] = peak.values
        readings["After"] = _at_rest(minion, settle)
    yield from _rows(readings)


def soak(master: Master, jobs: int, settle: float) -> Iterator[Row]:
    """Modules are unloaded after each job, and the link is cut after each round."""
    master.file_roots.write("soak.sls", _STATES)
    mix: list[tuple[str, list[Any]]] = [
        ("test.ping", []),
        ("cmd.run", ["echo soak"]),
        ("grains.get", ["os"]),
        ("test.echo", ["x" * 2000]),
        ("saltutil.find_job", ["1"]),
        ("pillar.get", ["absent"]),
        ("file.file_exists", ["/etc/passwd"]),
        ("pinch.status", []),
    ] * 12
    mix += [
        ("state.apply", ["soak", {"queue": True, "__kwarg__": True}]),
        ("saltutil.refresh_grains", []),
        ("cp.get_file_str", ["salt://soak.sls"]),
        ("pinch.gc", []),
    ]
    with ExitStack() as stack:
        relay = Relay(master.publish_port)
        stack.callback(relay.close)
        quick: dict[str, Any] = {"recon_default": 50, "recon_max": 50, "module_idle_timeout": 0}
        minion = stack.enter_context(PinchMinion(master, publish_port=relay.port, **quick)).start()
        calls, done, readings = itertools.cycle(mix), 0, {}
        for goal in (jobs // 10, jobs // 2, jobs):
            while done < goal:
                count = min(_ROUND, goal - done)
                _run_all(minion, list(itertools.islice(calls, count)))
                done += count
                _reconnect(minion, relay)
                master.events.clear()
            reading = readings[f"After {done:,}"] = _at_rest(minion, settle)
            # The whole soak takes most of an hour.
            print(f"After {done:,} jobs: {reading}", file=sys.stderr, flush=True)
    yield from _rows(readings)
