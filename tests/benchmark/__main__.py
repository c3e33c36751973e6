"""Runs Pinch and the stock minion on one master, and prints what each of them uses."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from benchmark import load, report
from benchmark.measures import MEASURES, Bench, Row
from harness import LATEST, PROJECT, Master, Minion, PinchMinion, StockMinion
from harness.programs import target_dir


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__)
    add = parser.add_argument
    add("pinch", nargs="?", type=Path, help="the binary to measure (default: build a release)")
    add("--settle", type=float, default=35, help="idle seconds before memory is read (35)")
    add("--window", type=float, default=30, help="seconds to count wake-ups for (30)")
    add("--pings", type=int, default=50, help="pings to average over (50)")
    add("--burst", type=int, default=50, help="sleeping jobs to send to both minions (50)")
    add("--flood", type=int, default=6000, help="jobs to send to Pinch alone; 0 for none (6000)")
    add("--soak", type=int, default=0, metavar="JOBS", help="also run this many mixed jobs")
    arguments = parser.parse_args()
    if arguments.pinch and not arguments.pinch.is_file():
        parser.error(f"{arguments.pinch} is not a file")
    if min(arguments.window, arguments.pings, arguments.burst) <= 0:
        parser.error("--window, --pings and --burst must be above zero")
    if min(arguments.settle, arguments.flood, arguments.soak) < 0:
        parser.error("--settle, --flood and --soak must not be below zero")
    return arguments


def build_release() -> Path:
    subprocess.run(["cargo", "build", "--release", "--workspace"], cwd=PROJECT, check=True)
    return target_dir() / "release/pinch"


def compare(master: Master, arguments: argparse.Namespace) -> list[Row]:
    rows: list[Row] = []
    with PinchMinion(master) as pinch, StockMinion(master) as stock:
        minions: dict[str, Minion] = {"Pinch": pinch.start(), f"Salt {LATEST}": stock.start()}
        bench = Bench(minions, arguments.settle, arguments.window, arguments.pings, arguments.burst)
        for measure in MEASURES:
            print(measure.__doc__, file=sys.stderr)
            rows.extend(measure(bench))
            for minion in minions.values():
                if not minion.running:
                    sys.exit(f"{minion.name} has exited:\n{minion.log}")
    return rows


def main() -> None:
    arguments = parse_arguments()
    binary = (arguments.pinch or build_release()).resolve()
    os.environ["PINCH_COMMAND"] = shlex.quote(str(binary))
    print("Starting a master and both minions.", file=sys.stderr)
    # Without its job cache the master publishes faster, and a soak does not fill the disk.
    with Master(job_cache=False) as master:
        rows = compare(master.start(), arguments)
        print(f"\nMachine: {report.machine()}\nBinary:  {binary}")
        print(f"\n{report.table(rows)}", flush=True)
        for measure, jobs in [(load.flood, arguments.flood), (load.soak, arguments.soak)]:
            if jobs:
                rows = list(measure(master, jobs, arguments.settle))
                title = f"A {measure.__name__} of {jobs:,} jobs"
                print(f"\n{report.table(rows, title)}", flush=True)


if __name__ == "__main__":
    main()
