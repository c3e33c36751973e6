"""Child processes that never outlive the tests."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from harness.waiting import DEADLINE, wait_for

Command = Sequence[str | Path]

# Its input closes when the test process dies, however it dies.
_WATCHDOG = 'read -r _; kill -s KILL -- "-$0"'


class Process:
    """A long-running program in a process group of its own, with its output appended to `log`."""

    def __init__(
        self,
        command: Command,
        log: Path,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, str(self.pid)], stdin=subprocess.PIPE, start_new_session=True
        )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        if self._child.returncode is not None:
            return False
        # Left unreaped, its id cannot go to a stranger before `kill` has used it.
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    def family(self) -> list[psutil.Process]:
        """The process and all its descendants."""
        if not self.running:
            return []
        leader = psutil.Process(self.pid)
        return [leader, *leader.children(recursive=True)]

    def send_signal(self, number: int) -> None:
        """Signals the first process alone."""
        if self.running:
            os.kill(self.pid, number)

    def wait(self, timeout: float = DEADLINE) -> int:
        """Waits for it to exit, ends what is left of its group, and returns its exit status."""
        wait_for(lambda: not self.running, f"{self._child.args!r} to exit", timeout, interval=0.02)
        return self.kill()

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status. Fails if it had to be killed instead."""
        family = self.family()
        self.send_signal(signal.SIGTERM)
        try:
            return self.wait()
        finally:
            self.kill()
            _kill_all(family)

    def kill(self) -> int:
        """Ends it at once, with its group and its descendants, and returns its exit status."""
        if self._child.returncode is None:
            family = self.family()
            os.killpg(self.pid, signal.SIGKILL)
            _kill_all(family)
            self._watchdog.kill()
            self._watchdog.communicate()
        return self._child.wait()


def _kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    # Their ports are free only once they have gone.
    wait_for(lambda: not any(map(is_alive, processes)), "killed processes to end", interval=0.01)


def is_alive(process: psutil.Process) -> bool:
    """False for a zombie too: in a container, nothing may ever reap it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run_to_end(
    command: Command,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float = DEADLINE,
) -> subprocess.CompletedProcess[str]:
    """Runs a command and captures its output. On a timeout, its whole group is ended."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        text=True,
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)
