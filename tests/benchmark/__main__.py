"""Runs Pinch and the stock minion on one master, and prints what each of them uses."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from benchmark import report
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
    arguments = parser.parse_args()
    if arguments.pinch and not arguments.pinch.is_file():
        parser.error(f"{arguments.pinch} is not a file")
    if arguments.settle < 0 or arguments.window <= 0 or arguments.pings <= 0:
        parser.error("--window and --pings must be above zero, and --settle not below it")
    return arguments


def build_release() -> Path:
    subprocess.run(["cargo", "build", "--release", "--workspace"], cwd=PROJECT, check=True)
    return target_dir() / "release/pinch"


def main() -> None:
    arguments = parse_arguments()
    binary = (arguments.pinch or build_release()).resolve()
    os.environ["PINCH_COMMAND"] = shlex.quote(str(binary))
    rows: list[Row] = []
    print("Starting a master and both minions.", file=sys.stderr)
    with Master() as master, PinchMinion(master) as pinch, StockMinion(master) as stock:
        master.start()
        minions: dict[str, Minion] = {"Pinch": pinch.start(), f"Salt {LATEST}": stock.start()}
        bench = Bench(minions, arguments.settle, arguments.window, arguments.pings)
        for measure in MEASURES:
            print(measure.__doc__, file=sys.stderr)
            rows.extend(measure(bench))
            for minion in minions.values():
                if not minion.running:
                    sys.exit(f"{minion.name} has exited:\n{minion.log}")
    print(f"\nMachine: {report.machine()}\nBinary:  {binary}\n\n{report.table(rows)}")


if __name__ == "__main__":
    main()
