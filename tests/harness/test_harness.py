"""The harness leaves nothing behind, and its oracle can tell two answers apart."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness import PROJECT, Process, wait_for
from harness.process import is_alive, run_to_end


def test_kill_ends_descendants_that_left_the_group(tmp_path):
    process = Process(["sh", "-c", "setsid sleep 600 & sleep 600 & wait"], tmp_path / "log")
    wait_for(lambda: [each.name() for each in process.family()].count("sleep") == 2, "children")
    family = process.family()
    assert process.kill() == -signal.SIGKILL
    assert not any(map(is_alive, family))


def test_a_process_ends_when_the_tests_are_killed(tmp_path):
    script = (
        "import harness, pathlib, sys\n"
        "process = harness.Process(['sleep', '600'], pathlib.Path(sys.argv[1]))\n"
        "print(process.pid, flush=True)\n"
        "sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "log"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": PROJECT / "tests"},
    ) as tests:
        orphan = psutil.Process(int(tests.stdout.readline()))
        tests.kill()
    wait_for(lambda: not is_alive(orphan), "the watchdog to end the orphan")


def test_a_command_that_hangs_is_ended():
    with pytest.raises(subprocess.TimeoutExpired):
        run_to_end(["sh", "-c", "sleep 600 & wait"], timeout=0.1)


@pytest.mark.parametrize(("stock", "pinch"), [("a", "b"), (1, True), ([1], [1.0])])
def test_the_oracle_notices_a_difference(make_oracle, stock, pinch):
    oracle = make_oracle(grains={"value": stock})
    assert oracle.same("grains.get", "value") == stock
    oracle.pinch_minion.configure(grains={"value": pinch})
    with pytest.raises(AssertionError):
        oracle.same("grains.get", "value")


def test_the_oracle_sees_changed_pillar(make_oracle):
    oracle = make_oracle(pillar={"rate": 1})
    assert oracle.stock("pillar.get", "rate", unmask=True).value == 1
    oracle.stock_minion.set_pillar("oracle", {"rate": 2})
    assert oracle.stock("pillar.get", "rate", unmask=True).value == 2
