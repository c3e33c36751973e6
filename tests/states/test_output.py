"""The highstate outputter, byte for byte against stock Salt's, and progress on a terminal."""

import contextlib
import itertools
import json
import os
import random
import re
import subprocess
import termios

import pytest

from agent.support import install
from config.support import ask_stock
from harness import PinchMinion, StockMinion, pinch_command
from harness.waiting import DEADLINE

DIFF = "--- \n+++ \n@@ -1,2 +1,2 @@\n same\n-old\n+new\n"
TREE = """
kept: test.nop
changed: {test.succeed_with_changes: [name: another name]}
broken: test.fail_without_changes
held: {test.nop: [require: [broken]]}
warned: {test.configurable_test_state: [warnings: [mind the gap]]}
"""


def run(*states):
    """Results, with the last to run first."""
    results = {}
    for number, state in reversed(list(enumerate(states))):
        state = {"name": f"id{number}", "result": True, "comment": "ok", "changes": {}, **state}
        times = {"start_time": "12:00:01.000002", "duration": 1.25 * number}
        state = {**times, "__run_num__": number, **state}
        tag = f"file_|-id{number}_|-{state['name']}_|-managed"
        results[tag] = {key: value for key, value in state.items() if value is not ...}
    return results


def paragraphs(count):
    parts = [
        "a",
        "word",
        "é",
        "well-known",
        "x-y-z",
        "--",
        "-",
        " ",
        " ",
        "  ",
        "\t",
        "\n",
        "1",
        ".",
    ]
    parts += ["long" * 12, "_"]
    choose = random.Random(4).choices
    return ["".join(choose(parts, k=60)) for _ in range(count)]


VARIED = run(
    {},
    {"name": "/etc/é {0}", "comment": "\n two\n  lines \n\n"},
    {"changes": {"z": [1, [2], {"k": None}], "a": {"old": "", "new": "x\ny"}, "end": "b  "}},
    {"result": False, "comment": "", "changes": {"retcode": 1, "stdout": ""}},
    {"result": None, "changes": {"diff": "New file"}, "duration": 1234.5678},
    {"warnings": ["first " * 20, "second"], "duration": 3},
    {"result": False, "start_time": ..., "duration": ..., "warnings": ["w"]},
    {"__parallel__": True, "duration": 7.0},
    {"__parallel__": True, "duration": 9.0},
    {"name": "state.sls", "changes": {"ret": run({}, {"changes": {"a": 1}})}},
    {"name": "state.sls", "changes": {"ret": ["No matching sls found"]}},
    {"name": "state.sls", "result": None},
)
VALUES = [
    VARIED,
    run({}),
    run(*[{}] * 9, {"result": None}),
    run(*[{"duration": 0.001}] * 100, {"result": False}),
    run(*({"warnings": [text]} for text in paragraphs(150))),
    {},
    ["Rendering SLS 'base:a' failed:\n  line 2", "\x1b[2J", 5],
    [],
    "two\nlines",
    True,
    None,
]
MODES = ["full", "terse", "mixed", "changes", "filter"]
SETTINGS = [
    *({"state_output": mode + suffix} for mode in MODES for suffix in ("", "_id")),
    {"state_output": "Terse", "state_tabular": True},
    {"state_output": "terse", "state_tabular": True, "state_output_profile": False},
    {"state_output": "mixed", "state_output_profile": False},
    {"state_output": "filter", "state_output_terse": "False,", "state_output_exclude": ["True"]},
    {"state_verbose": False},
    {"state_output_diff": True},
    {"state_output_pct": True},
]


@pytest.fixture
def show(make_minion, tmp_path):
    """What `pinch call` prints for a state run with these results."""
    install(tmp_path, "exec/probe")
    minion = make_minion(module_dirs=[tmp_path])

    def show(value, color=False, **options):
        minion.config.write("minion.d/output.conf", options)
        flags = ["--force-color"] if color else []
        done = minion.call(*flags, "probe.as_run", word(value))
        assert done.stdout, done.stderr
        return done.stdout

    return show


def word(value):
    return json.dumps(value, ensure_ascii=False)


def test_results_are_printed_as_stock_prints_them(show):
    pairs = [*((value, {}) for value in VALUES), *((VARIED, each) for each in SETTINGS)]
    pairs.append(({}, {"state_output_pct": True}))
    cases = [
        (value, {**settings, "color": color})
        for (value, settings), color in itertools.product(pairs, (False, True))
    ]
    printed = ask_stock("printed", [(word(value), "highstate", each) for value, each in cases])
    for (value, settings), stock in zip(cases, printed, strict=True):
        assert show(value, **settings) == stock, settings


@pytest.fixture(scope="module")
def minions():
    with StockMinion() as stock, PinchMinion() as pinch:
        for minion in (stock, pinch):
            minion.file_roots.write("case.sls", TREE)
        yield stock, pinch


@pytest.mark.parametrize(
    "words",
    [
        "state.apply case --force-color --state-output=changes_id --out=highstate",
        "state.apply case test=True --state_verbose=false",
        "state.apply case --output-diff --state-output mixed",
        "state.apply absent",
    ],
)
def test_the_flags_of_salt_call(minions, words):
    def printed(minion):
        done = minion.call("--local", *words.split())
        return re.sub(r"\d\d:\d\d:[\d.]+| +\d+\.\d+ m?s", "TIME", done.stdout), done.returncode

    stock, pinch = map(printed, minions)
    assert pinch == stock and "local:" in stock[0]


def test_a_diff_is_coloured_by_its_lines(show):
    results = run({"changes": {"diff": DIFF}})
    (stock,) = ask_stock("printed", [(word(results), "highstate", {})])
    colored = show(results, color=True)
    assert re.sub(r"\x1b\[[\d;]*m", "", colored) == show(results) == stock
    for line in (" \x1b[0;31m-old\x1b[0;0m", " \x1b[0;32m+new\x1b[0;0m", "  same\n"):
        assert line in colored


def test_results_cannot_steer_the_terminal(show):
    results = run({"name": "\x1b[2J", "comment": "\x1b[2J", "warnings": ["\x1b[2J"]})
    assert show(results).count("?[2J") == 3
    assert "\x1b" not in show(results, state_output="terse")


def test_what_is_no_state_run_is_shown_whole(show):
    assert show({"a": {"b": 1}}).split() == ["local:", "-" * 10, "a:", "-" * 10, "b:", "1"]


def test_settings_that_are_not_honoured_are_reported(make_minion):
    minion = make_minion(state_output="loud", state_tabular="{1}", state_compress_ids=True)
    done = minion.call("state.single", "test.nop", "name=a")
    assert "      ID: a\n" in done.stdout
    for complaint in ("state_output: expected", "state_tabular: ignored", "state_compress_ids"):
        assert complaint in done.stderr
    assert "possible values" in minion.call("--state-output=loud", "test.ping").stderr


def on_terminal(minion, *words, columns=80, term="xterm"):
    """All that `pinch call` writes to a terminal."""
    reader, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    command = [*pinch_command(), "call", "-c", minion.config.path, *words]
    env = {**os.environ, "TERM": term, "NO_COLOR": ""}
    written = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env) as child:
        os.close(terminal)
        # Linux reports the end of a terminal as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 65536):
                written += chunk
        child.wait(DEADLINE)
    os.close(reader)
    return written.decode().replace("\r\n", "\n")


def test_a_terminal_shows_progress_and_then_only_the_results(minions):
    written = on_terminal(minions[1], "state.apply", "case", columns=30)
    steps = re.findall(r"\r\x1b\[K(\[\d/5\] [^\r\n]*)", written)
    assert [step[:5] for step in steps] == [f"[{number}/5]" for number in range(1, 6)]
    assert steps[0] == "[1/5] kept (test.nop)"
    assert max(map(len, steps)) == 29
    assert "[ERROR" in written and not re.search(r"/5\] [^\r]*\n", written)
    assert written.rsplit("\r\x1b[K", 1)[1].startswith("\x1b[0;31mlocal:")


def test_there_is_no_progress_where_it_cannot_be_erased(minions):
    assert "/5]" not in on_terminal(minions[1], "state.apply", "case", term="dumb")
    done = minions[1].call("state.apply", "case")
    assert "\x1b" not in done.stdout + done.stderr and "/5]" not in done.stderr
