"""Long-lived helpers that run inside a Salt venv, since importing Salt takes seconds."""

import multiprocessing
import queue
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.machine import Machine
from harness.process import Process
from harness.programs import salt_program
from harness.waiting import DEADLINE

_SCRIPTS = Path(__file__).parent / "bridges"


class Bridge:
    """Runs `bridges/SCRIPT.py` and calls its methods. `bridges/channel.py` is the other end."""

    def __init__(
        self,
        script: str,
        version: str,
        config_file: Path,
        log: Path,
        on_event: Callable[[Any], None] = lambda _: None,
        env: Mapping[str, str] | None = None,
        machine: Machine | None = None,
    ) -> None:
        if machine:
            machine.bind(_SCRIPTS)
        launcher = machine.launcher if machine else []
        self._script = script
        self._on_event = on_event
        self._replies: queue.Queue[tuple[str, Any]] = queue.Queue()
        self._calling = threading.Lock()
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            fd = theirs.fileno()
            python = salt_program("python", version)
            self._process = Process(
                [*launcher, python, _SCRIPTS / f"{script}.py", str(fd), config_file],
                log,
                env,
                pass_fds=[fd],
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, method: str, **arguments: Any) -> Any:
        with self._calling:
            self._connection.send((method, arguments))
            try:
                kind, value = self._replies.get(timeout=DEADLINE)
            except queue.Empty:
                # Its late reply would be taken for the answer to the next call.
                self._process.kill()
                raise TimeoutError(f"{self._script}.{method} took over {DEADLINE:g} s") from None
        if kind == "error":
            raise RuntimeError(f"{self._script}.{method} failed: {value}")
        return value

    def close(self) -> None:
        self._process.kill()
        self._reader.join(DEADLINE)
        self._connection.close()

    def _read(self) -> None:
        try:
            while True:
                kind, value = self._connection.recv()
                if kind == "event":
                    self._on_event(value)
                else:
                    self._replies.put((kind, value))
        except (EOFError, OSError):
            self._replies.put(("error", "the process has ended"))
