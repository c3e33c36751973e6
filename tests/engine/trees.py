"""Compares `state.show_sls` between stock Salt and Pinch, on every SLS of some state trees.

Each folder inside FOLDER is a tree. Its states start at its `top.sls`, or else at the folder
itself. Its pillar is `pillar.example`, or a `pillar` folder with a `top.sls`. Templates run
commands, so both sides work in a throwaway machine without a network, which takes root.
The Jinja templates that equal SLS files give to `file.managed` are then compared too.
"""

import argparse
import difflib
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from engine.tree_templates import render_templates, templates_in
from harness import Oracle, Outcome
from harness.machine import Machine

_NOT_STATES = {"pillar", "test", "tests", "t", ".git"}
_DIFF_LINES = 24


def state_root(tree: Path) -> Path:
    tops = [
        top for top in tree.rglob("top.sls") if not _NOT_STATES & set(top.relative_to(tree).parts)
    ]
    return min(tops, key=lambda top: len(top.parts)).parent if tops else tree


def sls_names(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.sls")):
        parts = path.relative_to(root).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "init" else parts
        if parts and parts != ("top",) and parts[0] not in _NOT_STATES:
            yield ".".join(parts)


def own_python(root: Path) -> re.Pattern[str]:
    """Finds, in an error, the name of a module or a renderer that is written in Python."""
    names = ["py"]
    for path in root.glob("_*/*.py"):
        names += [path.stem, *re.findall(r"__virtualname__ = .(\w+)", path.read_text())]
    return re.compile("'(" + "|".join(map(re.escape, names)) + ")['.]")


def shown(outcome: Outcome, root: Path) -> list[str]:
    """Each side has its own `root_dir`, which templates can read."""
    value: Any = outcome.stderr if outcome.value is None else outcome.value
    return json.dumps(value, indent=1, sort_keys=True).replace(str(root), "ROOT").splitlines()


def cause(outcome: Outcome) -> str:
    return str(outcome.stderr if outcome.value is None else outcome.value)[:200].replace("\n", " ")


def judge(
    oracle: Oracle, stock: Outcome, pinch: Outcome, python: re.Pattern[str]
) -> tuple[str, list[str]]:
    """The verdict, and what to show for it."""
    if not isinstance(stock.value, dict):
        verdict = "only Pinch renders" if isinstance(pinch.value, dict) else "neither renders"
        return verdict, [cause(stock), cause(pinch)]
    if not isinstance(pinch.value, dict) and python.search(str(pinch.value)):
        return "need Python", [cause(pinch)]
    sides = shown(stock, oracle.stock_minion.root), shown(pinch, oracle.pinch_minion.root)
    if not isinstance(pinch.value, dict):
        return "differ", [line[:400] for line in sides[1]]
    difference = list(difflib.unified_diff(*sides, "stock", "pinch", n=1, lineterm=""))
    return ("differ" if difference else "equal"), [line[:400] for line in difference]


def compare_tree(machine: Machine, tree: Path, arguments: argparse.Namespace) -> Counter[str]:
    root = state_root(tree)
    options: dict[str, Any] = {"file_roots": {"base": [str(root)]}}
    if pillar := sorted(tree.rglob("pillar/top.sls")):
        options["pillar_roots"] = {"base": [str(pillar[0].parent)]}
    verdicts: Counter[str] = Counter()

    def report(kind: str, name: str, stock: Outcome, pinch: Outcome) -> bool:
        verdict, details = judge(oracle, stock, pinch, python)
        verdicts[f"{kind} {verdict}"] += 1
        if verdict == "differ" or (arguments.verbose and details):
            title = f"{tree.name}: {name}: {verdict}"
            print(title, *details[:_DIFF_LINES], sep="\n    ", flush=True)
        return verdict == "equal"

    python = own_python(root)
    templates: list[str] = []
    with Oracle(machine=machine, **{**options, **arguments.config}) as oracle:
        if (example := tree / "pillar.example").exists():
            for minion in (oracle.stock_minion, oracle.pinch_minion):
                minion.configure(pillar_roots={"base": [str(oracle.pillar_roots.path)]})
            oracle.stock_minion.set_pillar("*", example.read_text())
        for name in filter(re.compile(arguments.sls).search, sls_names(root)):
            # Forced, as public pillar often lacks some files.
            stock = oracle.stock("state.show_sls", [name], force=True)
            if report("SLS", name, stock, oracle.pinch("state.show_sls", [name], force=True)):
                templates += templates_in(stock.value)
        for source, stock, pinch in render_templates(machine, oracle, templates):
            report("templates", source, stock, pinch)
    return verdicts


def summary(verdicts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))


def main() -> int:
    parser = argparse.ArgumentParser("tests/compare-trees", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trees", nargs="*", help="only these folders inside it")
    parser.add_argument("--sls", default="", metavar="REGEX", help="only SLS names with a match")
    parser.add_argument("-v", "--verbose", action="store_true", help="say why an SLS is left out")
    parser.add_argument(
        "--config",
        type=yaml.safe_load,
        default={},
        metavar="YAML",
        help="options for both minions, such as '{id: pump1, grains: {role: pump}}'",
    )
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    trees = [folder / name for name in arguments.trees] or sorted(folder.glob("*/"))
    total: Counter[str] = Counter()
    # Without `ip`, stock finds no addresses. Templates call the other two.
    with Machine(["iproute2", "bind9-dnsutils", "lsb-release"]) as machine:
        machine.start().bind(folder)
        for tree in trees:
            verdicts = compare_tree(machine, tree, arguments)
            print(f"== {tree.name}: {summary(verdicts)}", flush=True)
            total += verdicts
    print(f"== all: {summary(total)}")
    return 0 if total["SLS equal"] and not total["SLS differ"] + total["templates differ"] else 1


if __name__ == "__main__":
    sys.exit(main())
