"""The agent's side of being a service. `proof/` has the same under a real systemd."""

import signal
import socket
from pathlib import Path

import pytest

from harness import (
    DEADLINE,
    PinchMinion,
    Process,
    StockMinion,
    pinch_command,
    salt_program,
    wait_for,
)
from harness.process import run_to_end


@pytest.fixture
def supervisor(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{tmp_path}"[:100])
        listener.settimeout(DEADLINE)
        yield listener


def environment_of(supervisor, **more):
    return {"NOTIFY_SOCKET": "@" + supervisor.getsockname()[1:].decode(), **more}


def test_it_is_ready_without_a_master_and_feeds_the_watchdog(make_minion, supervisor):
    env = environment_of(supervisor, WATCHDOG_USEC="6000000")
    make_minion(file_client="remote", env=env).start()
    assert [supervisor.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


def test_an_agent_that_stands_still_ends_itself(make_minion, supervisor):
    minion = make_minion(env=environment_of(supervisor, WATCHDOG_USEC="1000000")).start()
    assert [supervisor.recv(100) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
    minion.process.send_signal(signal.SIGSTOP)

    def has_alarm():
        pending = Path(f"/proc/{minion.pid}/status").read_text().split("ShdPnd:")[1]
        return int(pending.split()[0], 16) >> (signal.SIGALRM - 1) & 1

    wait_for(has_alarm, "the alarm")
    minion.process.send_signal(signal.SIGCONT)
    assert minion.process.wait() == -signal.SIGALRM


def test_a_stopped_agent_finishes_its_jobs_beside_the_next(
    master, make_minion, supervisor, cleanup, tmp_path
):
    minion = make_minion(master, env=environment_of(supervisor)).start()
    script = f"echo >>{tmp_path}/runs; until [ -e {tmp_path}/go ]; do sleep 0.2; done; echo done"
    job = minion.publish("cmd.run", script, python_shell=True)
    stuck = minion.publish("cmd.run", f"touch {tmp_path}/stuck; sleep 600", python_shell=True)
    wait_for(lambda: (tmp_path / "runs").exists() and (tmp_path / "stuck").exists(), "the jobs")

    minion.process.send_signal(signal.SIGTERM)
    minion.wait_for_log("The service is stopping")
    minion.process.send_signal(signal.SIGTERM)
    successor = Process([*pinch_command(), "run", "-c", minion.config.path], tmp_path / "log")
    cleanup.callback(successor.kill)
    minion.wait_until_answers()
    assert minion.run("pinch.status")["pid"] == successor.pid
    assert minion.run("saltutil.find_job", job.jid)["pid"] == minion.pid

    minion.run("saltutil.kill_job", stuck.jid)
    assert stuck.wait().retcode != 0
    (tmp_path / "go").touch()
    assert job.wait().value == "done"
    assert minion.process.wait() == 0
    assert (tmp_path / "runs").read_text() == "\n"
    assert str(successor.pid) in minion.cli("status").stdout


def test_pinch_and_the_stock_minion_never_share_a_configuration(master):
    with StockMinion(master) as stock:
        refusal = run_to_end([*pinch_command(), "run", "-c", stock.start().config.path])
        assert refusal.returncode == 1
        assert "salt-minion is running" in refusal.stderr
        assert stock.run("test.ping") is True

    with PinchMinion(master) as pinch:
        words = ["--disable-keepalive", "-l", "info", "-c", pinch.start().config.path]
        assert "already running" in run_to_end([salt_program("salt-minion"), *words]).stderr
        assert pinch.run("test.ping") is True
