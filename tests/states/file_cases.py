"""Runs many `file` states as one SLS on stock Salt and on Pinch, and compares each case.

Both take turns in one folder, so that paths in results are the same. In a case, `$D` stands for
its own folder there, and `$W` for the address of a web server.
"""

import grp
import os
import pwd
import re
import shutil
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from harness import Oracle
from harness.oracle import Outcome

PASSES = ("dry run", "first run", "second run")


@dataclass(frozen=True)
class File:
    """A file, or without content a folder."""

    content: str | bytes | None = None
    mode: int | None = None
    owner: str = "root"


@dataclass(frozen=True)
class Link:
    target: str


FOLDER = File()
Files = Mapping[str, str | bytes | File | Link]


@dataclass(frozen=True)
class State:
    function: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Case:
    files: Files
    states: tuple[State, ...]


def state(function: str, name: str = "$D/f", /, **arguments: Any) -> State:
    return State(function, {"name": name, **arguments})


def case(files: Files | str | bytes | File, *states: State) -> Case:
    """Content in place of `files` is that of the file `f`."""
    return Case(files if isinstance(files, Mapping) else {"f": files}, states)


def lay_out(folder: Path, files: Files) -> None:
    assert os.geteuid() == 0, "these tests give files away, so they need root"
    folder.mkdir(parents=True, exist_ok=True)
    for name, given in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(given, Link):
            path.symlink_to(given.target)
            continue
        file = given if isinstance(given, File) else File(given)
        if file.content is None:
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(
                file.content.encode() if isinstance(file.content, str) else file.content
            )
        shutil.chown(path, file.owner, file.owner)
        if file.mode is not None:
            path.chmod(file.mode)


def snapshot(folder: Path) -> dict[str, tuple[str, str, str, object]]:
    """Type and mode, owner, group and content of all that is below a folder."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        content: object = None
        if path.is_symlink():
            content = str(path.readlink())
        elif path.is_file():
            content = path.read_bytes()
        name = re.sub(r"\d{4}(-\d\d){5}$", "DATE", str(path.relative_to(folder)))
        owner, group = pwd.getpwuid(status.st_uid).pw_name, grp.getgrgid(status.st_gid).gr_name
        found[name] = (stat.filemode(status.st_mode), owner, group, content)
    return found


@dataclass
class Record:
    """What one case gave on one side: for each pass, its states' results and its files."""

    before: object
    results: list[list[dict[str, Any]]] = field(default_factory=list)
    files: list[object] = field(default_factory=list)


class Trial:
    """A dry run, a run and a second run of some cases."""

    def __init__(
        self, oracle: Oracle, root: Path, cases: Mapping[str, Case], web: str = ""
    ) -> None:
        self._root, self._cases = root / "cases", cases
        high = {}
        for name, one in cases.items():
            for number, declared in enumerate(one.states):
                words = {"$D": str(self._root / name), "$W": web, "$ID": name}
                arguments = [{key: _fill(v, words)} for key, v in declared.arguments.items()]
                high[f"{name}-{number}"] = {f"file.{declared.function}": arguments}
        oracle.file_roots.write("cases.sls", "#!yaml\n" + yaml.safe_dump(high, sort_keys=False))

    def run(self, call: Callable[..., Outcome]) -> dict[str, Record]:
        shutil.rmtree(self._root, ignore_errors=True)
        for name, one in self._cases.items():
            lay_out(self._root / name, one.files)
        records = {name: Record(snapshot(self._root / name)) for name in self._cases}
        for label in PASSES:
            outcome = call("state.apply", "cases", test=label == "dry run")
            assert isinstance(outcome.value, dict), f"{outcome.value}\n{outcome.stderr}"
            results = sorted(outcome.value.values(), key=lambda result: result["__run_num__"])
            for name, record in records.items():
                own = [result for result in results if result["__id__"].rsplit("-", 1)[0] == name]
                assert len(own) == len(self._cases[name].states)
                record.results.append([_essence(result) for result in own])
                record.files.append(snapshot(self._root / name))
        return records


def assert_same(stock: Record, pinch: Record) -> None:
    assert pinch.files[0] == pinch.before, "the dry run changed something"
    for number, label in enumerate(PASSES):
        for theirs, ours in zip(stock.results[number], pinch.results[number], strict=True):
            if theirs["comment"].startswith("An exception occurred in this state"):
                # Pinch gives the cause without Python's traceback.
                assert ours["comment"] in theirs["comment"].strip().splitlines()[-1], label
                theirs = {**theirs, "comment": ours["comment"]}
            assert ours == theirs, label
        assert pinch.files[number] == stock.files[number], label


def _fill(value: Any, words: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return re.sub(r"\$(D|W|ID)\b", lambda found: words[found[0]], value)
    if isinstance(value, list):
        return [_fill(item, words) for item in value]
    if isinstance(value, dict):
        return {_fill(key, words): _fill(item, words) for key, item in value.items()}
    return value


def _essence(result: Mapping[str, Any]) -> dict[str, Any]:
    """Without timings, and sorted where Salt lists files in the order of a set or of the disk."""
    comment, changes = result["comment"], dict(result["changes"])
    if comment.startswith(("The following files", "####")):
        comment = "\n".join(sorted(comment.splitlines()))
    if isinstance(changes.get("removed"), list):
        changes["removed"] = sorted(changes["removed"])
    return {
        "id": result["__id__"],
        "result": result["result"],
        "comment": comment,
        "changes": changes,
        "warnings": result.get("warnings", []),
    }
