"""Measures that start agents of their own. Each yields rows of the report."""

import functools
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing

from benchmark import usage, work
from benchmark.bench import Bench
from benchmark.meter import Cost, median
from benchmark.round_trips import CountingRelay
from benchmark.rows import CFENGINE, PINCH, SALT, FewerThan, Figures, Row, ShareOf, growth
from harness import Minion, Tree, pinch_command, salt_program

# The most repeats of a run that takes long.
_FEW = 3


def _cpu(costs: Mapping[str, Cost]) -> Figures:
    return {name: cost.milliseconds for name, cost in costs.items()}


def _peak(costs: Mapping[str, Cost]) -> Figures:
    return {name: cost.peak_kib for name, cost in costs.items()}


def start_up(bench: Bench) -> Iterator[Row]:
    """CPU time from the start to the first answer."""
    costs = {}
    for name, kind in bench.kinds.items():
        with bench.enrol(kind, wrapper=bench.meter.wrapper) as minion:
            starts = range(1 + bench.settings.repeats)
            runs = [bench.meter.cut_short(minion.start().process) for _ in starts]
            # The first one fills the caches and learns the master's key.
            costs[name] = median(runs[1:])
    yield Row("CPU from start to first answer, ms", _cpu(costs), 1, [ShareOf(SALT, 50)])


def _apply(bench: Bench, name: str, minion: Minion, *sls: str, count: int, changed: int) -> Cost:
    program = [*pinch_command(), "call"] if name == PINCH else [str(salt_program("salt-call"))]
    words = ["-c", str(minion.config.path), "--local", "--out=json", "state.apply", *sls]
    cost, output = bench.meter.run([*program, *words])
    work.check_states(name, json.loads(output)["local"], count, changed)
    return cost


def _unchanged(bench: Bench, name: str, output: Tree, run: Callable[[], Cost]) -> Cost:
    written = work.stamps(output)
    cost = median(run() for _ in range(bench.settings.repeats))
    work.check_files(name, output)
    if work.stamps(output) != written:
        raise RuntimeError(f"{name} wrote files again that needed no change")
    return cost


def masterless_files(bench: Bench) -> Iterator[Row]:
    """Templated files that need no change, without a master."""
    costs = {}
    for name, kind in bench.kinds.items():
        with kind() as minion:
            work.write_highstate(minion.file_roots)
            minion.set_pillar("*", work.pillar_of(minion))
            apply = functools.partial(_apply, bench, name, minion, count=work.FILES, changed=0)
            apply(changed=work.FILES)
            costs[name] = _unchanged(bench, name, work.output_of(minion), apply)
    if peer := bench.cfengine:
        peer.apply()
        costs[CFENGINE] = _unchanged(
            bench, CFENGINE, peer.output, lambda: bench.meter.run(peer.agent_command, peer.env)[0]
        )
    label = f"{work.FILES} templated files, masterless"
    yield Row(f"{label}: CPU, ms", _cpu(costs), 1, [ShareOf(SALT, 50), ShareOf(CFENGINE, 2)])
    yield Row(f"{label}: peak RSS, KiB", _peak(costs), targets=[ShareOf(SALT, 8)])


def files_through_master(bench: Bench) -> Iterator[Row]:
    """Templated files that need no change, through a master."""
    cpu: dict[str, list[float]] = defaultdict(list)
    trips: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        linked = {}
        for name, kind in bench.kinds.items():
            relay = stack.enter_context(closing(CountingRelay(bench.master.port)))
            minion = stack.enter_context(bench.enrol(kind, master_port=relay.port)).start()
            work.check_states(name, minion.run("state.apply"), work.FILES, changed=work.FILES)
            work.check_files(name, work.output_of(minion))
            linked[name] = minion, relay
        for _ in range(min(bench.settings.repeats, _FEW)):
            # As between real highstates, Pinch unloads its modules meanwhile.
            time.sleep(bench.settings.settle)
            for name, (minion, relay) in linked.items():
                requests, seconds = relay.requests, usage.cpu_seconds(minion.process)
                result = minion.run("state.apply")
                # For what it does once it has answered.
                time.sleep(min(bench.settings.settle, 1))
                cpu[name].append((usage.cpu_seconds(minion.process) - seconds) * 1000)
                trips[name].append(relay.requests - requests)
                work.check_states(name, result, work.FILES)
    label = f"{work.FILES} templated files, through a master"
    yield Row(f"{label}: CPU, ms", _medians(cpu), 1, [ShareOf(SALT, 30)])
    yield Row(f"{label}: round trips", _medians(trips), targets=[FewerThan(SALT)])


def _medians(readings: Mapping[str, list[float]]) -> Figures:
    return {name: statistics.median(values) for name, values in readings.items()}


def many_states(bench: Bench) -> Iterator[Row]:
    """How CPU time and memory grow with the number of states."""
    few, many = bench.settings.states, 10 * bench.settings.states
    yield from _cost_rows("1 state", *_states_costs(bench, [1], chained=False))
    for shape, chained in (("plain", False), ("chained", True)):
        small, large = _states_costs(bench, [few, many], chained)
        yield from _cost_rows(f"{few:,} {shape} states", small)
        yield from _cost_rows(f"{many:,} {shape} states", large)
        for what, read in (("CPU", _cpu), ("peak RSS", _peak)):
            label = f"{many:,} {shape} states: {what}, times that of {few:,}"
            yield growth(label, read(small), read(large), many / few)


def _cost_rows(label: str, costs: Mapping[str, Cost]) -> Iterator[Row]:
    yield Row(f"{label}: CPU, ms", _cpu(costs), 1)
    yield Row(f"{label}: peak RSS, KiB", _peak(costs))


def _states_costs(bench: Bench, counts: list[int], chained: bool) -> list[dict[str, Cost]]:
    costs: dict[int, dict[str, Cost]] = {count: {} for count in counts}
    for name, kind in bench.kinds.items():
        with kind() as minion:
            for count in counts:
                minion.file_roots.write(f"many{count}.sls", work.many_states(count, chained))
            apply = functools.partial(_apply, bench, name, minion, changed=0)
            runs: dict[int, list[Cost]] = defaultdict(list)
            # The sizes take turns, so that a machine which slows down does so for all of them.
            for count in counts * (1 + bench.settings.repeats if name == PINCH else 1):
                try:
                    runs[count].append(apply(f"many{count}", count=count))
                except (subprocess.TimeoutExpired, RuntimeError) as error:
                    if name == PINCH:
                        raise
                    print(f"{name} has no figure for {count:,} states: {error}", file=sys.stderr)
        for count, readings in runs.items():
            if readings:
                # Pinch's first run fills the caches, which is much of so short a time.
                costs[count][name] = median(readings[1:] if name == PINCH else readings)
    return list(costs.values())
