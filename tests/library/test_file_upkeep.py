"""The `file` states that patch, link, decode, cache and clear away, beside stock Salt."""

import hashlib
import json
import os
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from files.web import BODY, Server
from harness import Oracle
from states.file_cases import FOLDER, File, Link, Trial, assert_same, case, lay_out, snapshot, state

OLD, NEW = "a\nb\nc\n", "a\nB\nc\n"
HUNK = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
SERVED = {
    "one.patch": "--- f\n+++ f\n" + HUNK,
    "tree.patch": f"--- a/f\n+++ b/f\n{HUNK}--- a/d/g\n+++ b/d/g\n{HUNK}",
    "jinja.patch": "--- f\n+++ f\n" + HUNK.replace("B", "{{ letter }}"),
    "garbage.patch": "no patch\n",
    "collected": "{{ accumulator | dictsort }}\n",
    "kept": "kept\n",
    "summed": OLD,
}
MD5 = hashlib.md5(OLD.encode()).hexdigest()
# A name that ends in `-N` was last touched N days ago.
AGED = {"a-40": "a", "b-3": "b" * 2000, "c.log-50": "c" * 2000, "d-60/e-70": "e", "l": Link("a-40")}
NESTED = {"d/a/b": FOLDER, "d/c": FOLDER}
DAYS = [datetime(2024, 12, 20) + timedelta(hours=17 * step) for step in range(40)]
DATED = {"notes": "", **{day.strftime("db-%Y%m%d-%H.tar"): "" for day in DAYS}}


def tidied(**arguments):
    return case(AGED, state("tidied", "$D", time_comparison="mtime", **arguments))


def retained(**rules):
    schedule = state("retention_schedule", "$D", retain=rules, strptime_format="db-%Y%m%d-%H.tar")
    return case(DATED, schedule)


def accumulated(name, text, reader):
    return state("accumulated", name, filename="$D/f", text=text, require_in=[{"file": reader}])


CASES = {
    "patch": case(File(OLD, 0o640, "daemon"), state("patch", source="salt://one.patch")),
    "patch-tree": case(
        {"f": OLD, "d/g": OLD}, state("patch", "$D", source="salt://tree.patch", strip=1)
    ),
    "patch-options": case(
        {"f": OLD, "d/g": OLD},
        state("patch", "$D", source=["salt://none", "salt://tree.patch"], options="-p1 -b"),
    ),
    "patch-template": case(
        OLD, state("patch", source="salt://jinja.patch", template="jinja", context={"letter": "X"})
    ),
    "patch-conflict": case("x\ny\nz\n", state("patch", source="salt://one.patch")),
    "patch-mistakes": case(
        OLD,
        state("patch", source="salt://garbage.patch"),
        state("patch", "$D/none", source="salt://one.patch"),
        state("patch", "relative", source="salt://one.patch"),
        state("patch", source="salt://one.patch", options="-N --output=x"),
        state("patch", source="salt://one.patch", reject_file="$D/none/r"),
    ),
    "hardlink": case(
        {"f": "f", "g": "g", "plain": "p", "forced": "p", "d": FOLDER},
        state("hardlink", "$D/new", target="$D/f"),
        state("hardlink", "$D/new", target="$D/g"),
        state("hardlink", "$D/a/b", target="$D/f", makedirs=True, user="bin", dir_mode="0750"),
        state("hardlink", "$D/forced", target="$D/f", force=True),
        state("hardlink", "$D/plain", target="$D/f"),
        state("hardlink", "$D/none/x", target="$D/f"),
        state("hardlink", "$D/d", target="$D/f"),
        state("hardlink", "$D/x", target="$D/d"),
        state("hardlink", "$D/x", target="$D/none"),
        state("hardlink", "$D/x", target="f", user="no-one"),
    ),
    "mknod": case(
        "f",
        state("mknod", "$D/a/pipe", ntype="p", user="bin", group="bin", mode="0640"),
        state("mknod", "$D/a/pipe", ntype="p", mode="0604"),
        state("mknod", "$D/null", ntype="c", major=1, minor=3),
        state("mknod", "$D/null", ntype="c", major=1, minor=5),
        state("mknod", ntype="b"),
        state("mknod", ntype="x"),
    ),
    "decode": case(
        File("old", 0o600, "daemon"),
        state("decode", encoded_data="cHVt\ncA==\n", checksum="sha256"),
        state("decode", "$D/new", contents_pillar="key"),
        state("decode", "$D/x", contents_pillar="none"),
        state("decode", "$D/x"),
    ),
    "configparser": case(
        {},
        state(
            "serialize",
            serializer="configparser",
            dataset={"s": {"Key": 1, "b": "x\ny"}, "t": {}, "DEFAULT": {"on": True}},
        ),
    ),
    "tidied-age": tidied(age=30, age_size_only="age"),
    "tidied-size": tidied(size="1k", age_size_only="size"),
    "tidied-either": tidied(age=45, size=1000, exclude=["c"]),
    "tidied-both": tidied(age=30, size="1kB", age_size_logical_operator="and"),
    "tidied-names": tidied(matches=["d", "l", "log"], rmdirs=True, rmlinks=False),
    "tidied-paths": tidied(matches=[".*/d-60/"], full_path_match=True),
    "tidied-links": case(
        {"in/l": Link("../out"), "out/a": "a"},
        state("tidied", "$D/in", followlinks=True, rmlinks=False),
        state("tidied", "$D/none"),
    ),
    "pruned": case(NESTED, state("pruned", "$D/d/c"), state("pruned", "$D/d")),
    "pruned-deeply": case(NESTED, state("pruned", "$D/d", recurse=True)),
    "pruned-partly": case({"d/a": FOLDER, "d/f": "f"}, state("pruned", "$D/d", ignore_errors=True)),
    "pruned-by-age": case(
        {"d/a-9": FOLDER, "d/b-1": FOLDER}, state("pruned", "$D/d", recurse=True, older_than=5)
    ),
    "retained-recent": retained(most_recent=3, first_of_year="all"),
    "retained-days": retained(first_of_hour=2, first_of_day=9, first_of_month=1),
    "retained-weeks": retained(first_of_week=3),
    "retained-by-mtime": case(
        {"a-1": "", "b-2": "", "c-3/f": ""},
        state("retention_schedule", "$D", retain={"most_recent": 1}),
    ),
    "accumulated": case(
        {},
        accumulated("one", "a", "$ID-4"),
        accumulated("one", ["a", "b"], "$ID-4"),
        accumulated("two", ["c"], "$ID-4"),
        state("accumulated", "orphan", filename="$D/f", text="d"),
        state("managed", source="salt://collected", template="jinja"),
    ),
    "accumulated-blocks": case(
        "<1\n1>\n<2\n2>\n",
        accumulated("one", ["a", "b"], "$ID-2"),
        accumulated("two", "c", "$ID-3"),
        state("blockreplace", marker_start="<1", marker_end="1>", content="first"),
        state("blockreplace", marker_start="<2", marker_end="2>"),
    ),
    "cached": case(
        OLD,
        state("cached", "salt://kept"),
        state("cached", "salt://summed", source_hash=hashlib.sha256(OLD.encode()).hexdigest()),
        state("cached", "salt://none"),
        state("cached", "$W/body", source_hash=hashlib.sha256(BODY).hexdigest()),
        state("cached", "$W/unverified"),
        state("cached", "$D/none"),
        state("not_cached"),
        state("not_cached", "salt://none"),
    ),
}


def age(folder):
    for path in folder.rglob("*-[0-9]*"):
        if days := re.search(r"^[a-z.]+-(\d+)$", path.name):
            moment = time.time() - int(days[1]) * 86400
            os.utime(path, (moment, moment))


def comparable(side, minion, folder):
    """Ages the files before the dry run, and drops what differs from run to run."""

    def call(*args, test):
        if test:
            age(folder)
        outcome = side(*args, test=test)
        text = json.dumps(outcome.value).replace(str(minion.root), "ROOT")
        text = re.sub(r'"pid": \d+', '"pid": 0', text)
        # Stock tries a patch on a temporary file, and quotes the outcome at length.
        text = re.sub(r"patching file \S+ \(read from (\S+)\)", r"checking file \1", text)
        text = re.sub(r'(to a persistent file\.)(\\.|[^"])*', r"\1", text)
        return replace(outcome, value=json.loads(text))

    return call


@pytest.fixture(scope="module")
def served():
    with Oracle(pillar={"key": "AP8K"}) as oracle:
        lay_out(oracle.file_roots.path, SERVED)
        yield oracle


@pytest.fixture(scope="module")
def records(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upkeep")
    with Server() as server:
        trial = Trial(served, folder, CASES, server.url)
        return (
            trial.run(comparable(served.stock, served.stock_minion, folder)),
            trial.run(comparable(served.pinch, served.pinch_minion, folder)),
        )


@pytest.mark.parametrize("name", CASES)
def test_as_stock_salt(records, name):
    stock, pinch = records
    assert_same(stock[name], pinch[name])
    is_refusal = name in {"patch-conflict", "patch-mistakes"}
    assert any(result["changes"] for result in pinch[name].results[1]) != is_refusal


@pytest.fixture
def apply(served, tmp_path):
    """Applies states with Pinch alone, and gives their results."""

    def run(*states, test=False):
        high = {
            f"s{number}": {f"file.{one.function}": [{k: v} for k, v in one.arguments.items()]}
            for number, one in enumerate(states)
        }
        served.file_roots.write("alone.sls", json.dumps(high).replace("$D", str(tmp_path)))
        results = served.pinch("state.apply", "alone", test=test).value.values()
        return sorted(results, key=lambda result: result["__run_num__"])

    return run


def test_tidying_spares_what_is_young_excluded_or_from_the_future(apply, tmp_path):
    lay_out(tmp_path, {"a-40": "", "b-3": "", "d-50/keep-50": "", "future": "", "up": Link(".")})
    age(tmp_path)
    os.utime(tmp_path / "future", (time.time() + 99 * 86400,) * 2)
    arguments = {"time_comparison": "mtime", "rmdirs": True, "followlinks": True}
    unmatched, result = apply(
        state("tidied", "$D", matches=""),
        state("tidied", "$D", age=30, exclude=["keep"], **arguments),
    )
    assert (unmatched["result"], unmatched["changes"]) == (True, {})
    assert result["changes"] == {"removed": [str(tmp_path / "a-40")]}


def test_bad_input_changes_nothing(apply, tmp_path):
    lay_out(tmp_path, {"f": OLD, "d/g": NEW})
    before = snapshot(tmp_path)
    mistakes = {
        "'10 megs' is not a size": state("tidied", "$D", size="10 megs"),
        "time_comparison must be": state("tidied", "$D", time_comparison="modified"),
        "not an absolute path": state("retention_schedule", "none", retain={"most_recent": 1}),
        "names no rule": state("retention_schedule", "$D", retain={}),
        "unknown rule 'newest'": state("retention_schedule", "$D", retain={"newest": 1}),
        "%j": state("retention_schedule", "$D", retain={"most_recent": 1}, strptime_format="%j"),
        "base64": state("decode", encoded_data="a"),
        "would not apply cleanly": state("patch", "$D", source="salt://tree.patch", strip=1),
        "salt://none not found": state("patch", source="salt://none"),
        "User no-one": state("mknod", "$D/p", ntype="p", user="no-one"),
        "cannot be overwritten": state("mknod", "$D/d", ntype="p"),
    }
    *results, itself = apply(*mistakes.values(), state("hardlink", target="$D/f", force=True))
    for cause, result in zip(mistakes, results, strict=True):
        assert result["result"] is False and cause in result["comment"], result
    assert (itself["result"], itself["changes"]) == (True, {})
    assert snapshot(tmp_path) == before


def test_only_a_real_run_saves_rejects_or_empties_the_cache(apply, tmp_path):
    lay_out(tmp_path, {"f": "x\ny\nz\n", "g": OLD})
    states = (
        state("patch", source="salt://one.patch", reject_file="$D/rejects"),
        state("not_cached", "salt://one.patch"),
    )
    _, right, wrong = apply(
        state("cached", "salt://one.patch"),
        state("cached", "$D/g", source_hash=MD5),
        state("cached", "$D/f", source_hash=MD5),
    )
    assert right["comment"].endswith(f"has hash {MD5}") and wrong["result"] is False
    unfinished = state("patch", "$D/g", source="salt://one.patch", options="-z")
    forecasts = apply(unfinished, *states, test=True)
    assert [result["result"] for result in forecasts] == [None, False, None]
    assert (tmp_path / "g").read_text() == OLD
    assert not (tmp_path / "rejects").exists()
    conflict, removal = apply(*states)
    assert "1 out of 1 hunk FAILED" in conflict["comment"]
    assert removal["changes"] == {"deleted": True}
    assert HUNK in (tmp_path / "rejects").read_text()
    assert sorted(snapshot(tmp_path)) == ["f", "g", "rejects"]
    assert (tmp_path / "f").read_text() == "x\ny\nz\n"
