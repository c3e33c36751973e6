"""Gives Pinch, the stock minion and CFEngine the same work, and prints what each of them uses."""

import argparse
import dataclasses
import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmark import chart, emulated, load, report, resident, runs, size
from benchmark.bench import Bench, Settings
from benchmark.rows import CFENGINE, SALT, Row
from harness import LATEST
from harness.programs import target_dir

Measure = Callable[[Bench], Iterator[Row]]

#: In running order: the idle measures come before any that gives the daemons work.
RESIDENT: dict[str, Measure] = {
    "idle": resident.idle_footprint,
    "wake-ups": resident.idle_wake_ups,
    "after-highstate": resident.after_highstate,
    "ping": resident.ping_cost,
    "burst": resident.burst,
}
SEPARATE: dict[str, Measure] = {
    "start": runs.start_up,
    "files": runs.masterless_files,
    "master-files": runs.files_through_master,
    "states": runs.many_states,
    "size": size.installed_size,
}
USUAL = [*RESIDENT, *SEPARATE, "flood", "soak"]
PEERS = {"salt": SALT, "cfengine": CFENGINE}


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(known)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__)
    add = parser.add_argument
    measures, peers = names_among([*USUAL, "emulated"]), names_among([*PEERS, "none"])
    add("pinch", nargs="?", type=Path, help="the binary to measure (default: run cross/build)")
    add("--only", type=measures, default=USUAL, help=f"some of {', '.join(USUAL)}, emulated")
    add("--peers", type=peers, default=list(PEERS), help="salt, cfengine or none (salt,cfengine)")
    add("--emulated", action="store_true", help="also measure the ARM builds under qemu-user")
    add("--arm-builds", type=Path, help="a folder with arm64/ and armhf/ (default: build them)")
    add("--chart", type=Path, default=target_dir() / "performance.svg", help="(%(default)s)")
    add("--settle", type=float, default=35, help="idle seconds before memory is read (35)")
    add("--rest", type=float, default=60, help="the same after a highstate (60)")
    add("--window", type=float, default=30, help="seconds to count wake-ups for (30)")
    add("--pings", type=int, default=50, help="pings to average over (50)")
    add("--repeats", type=int, default=11, help="starts and state runs to take the median of (11)")
    add("--states", type=int, default=1000, help="states to run, and then ten times that (1000)")
    add("--patience", type=float, default=600, help="seconds that a masterless run may take (600)")
    add("--burst", type=int, default=50, help="sleeping jobs to send to both minions (50)")
    add("--flood", type=int, default=6000, help="jobs to send to Pinch alone; 0 for none (6000)")
    add("--soak", type=int, default=0, metavar="JOBS", help="also run this many mixed jobs")
    arguments = parser.parse_args()
    for name in ("window", "pings", "burst", "repeats", "states", "patience"):
        if getattr(arguments, name) <= 0:
            parser.error(f"--{name} must be above zero")
    for name in ("settle", "rest", "flood", "soak"):
        if getattr(arguments, name) < 0:
            parser.error(f"--{name} must not be below zero")
    if arguments.only is not USUAL and "soak" in arguments.only and not arguments.soak:
        parser.error("--only=soak needs --soak=JOBS")
    programs = [arguments.pinch] if arguments.pinch else []
    if builds := arguments.arm_builds:
        programs += [builds / "arm64/bin/pinch", builds / "armhf/bin/pinch"]
    for program in programs:
        if not program.is_file():
            parser.error(f"{program} is not a file")
    arguments.emulated = arguments.emulated or "emulated" in arguments.only
    # That measure comes last, too late to learn of it.
    if arguments.emulated and not shutil.which("qemu-arm-static"):
        parser.error("emulation needs qemu-user-static, libc6-arm64-cross and libc6-armhf-cross")
    return arguments


def own_architecture() -> str:
    """Of the system's programs: a 32-bit Raspberry Pi OS may run on a 64-bit kernel."""
    if platform.machine() == "armv6l":
        return "armv6"
    return subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(Settings)}
    given["pinch"] = (arguments.pinch or emulated.packaged_build(own_architecture())).resolve()
    given["peers"] = [PEERS[name] for name in arguments.peers if name in PEERS]
    return Settings(**given)


def compare(bench: Bench, only: list[str], chart_file: Path) -> None:
    rows: list[Row] = []
    try:
        for measures in (RESIDENT, SEPARATE):
            for name, measure in measures.items():
                if name in only:
                    print(f"[{time.strftime('%X')}] {measure.__doc__}", file=sys.stderr)
                    rows.extend(measure(bench))
            bench.dismiss_daemons()
    finally:
        # A measure that fails does not take the earlier ones with it.
        if rows:
            print(f"\n{report.table(rows)}", flush=True)
    if drawing := chart.svg(rows, report.machine()):
        chart_file.parent.mkdir(parents=True, exist_ok=True)
        chart_file.write_text(drawing)
        print(f"\nChart: {chart_file}", flush=True)


def main() -> None:
    arguments = parse_arguments()
    settings = settings_from(arguments)
    os.environ["PINCH_COMMAND"] = shlex.quote(str(settings.pinch))
    with ExitStack() as cleanup:
        bench = Bench(settings, cleanup)
        peers = [f"Salt {LATEST}"] if SALT in settings.peers else []
        peers += [bench.cfengine.version] if bench.cfengine else []
        print(f"Machine: {report.machine()}\nBinary:  {settings.pinch}")
        print(f"Peers:   {', '.join(peers) or 'none'}", flush=True)
        compare(bench, arguments.only, arguments.chart)
        for measure, jobs in [(load.flood, settings.flood), (load.soak, settings.soak)]:
            if jobs and measure.__name__ in arguments.only:
                rows = list(measure(bench.master, jobs, settings.settle))
                title = f"A {measure.__name__} of {jobs:,} jobs"
                print(f"\n{report.table(rows, title)}", flush=True)
        if arguments.emulated:
            print(f"\n{report.table(list(emulated.arm_memory(bench)), 'Under emulation')}")


if __name__ == "__main__":
    main()
