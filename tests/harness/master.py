"""An unmodified salt-master on loopback."""

import functools
import shutil
import socket
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, Self

from harness.bridge import Bridge
from harness.events import Event, Events, Job
from harness.node import Node
from harness.ports import free_port
from harness.process import Process, run_to_end
from harness.programs import LATEST, salt_program
from harness.waiting import DEADLINE

# These save time and leave the protocol as it is by default.
_FRUGAL = {
    "worker_threads": 1,
    "fileserver_backend": ["roots"],
    "fileserver_list_cache_time": 0,
    "enable_gpu_grains": False,
    "max_open_files": 4096,
}


class Master(Node):
    """A master of the given Salt release. `options` go into its configuration file."""

    def __init__(self, version: str = LATEST, **options: Any) -> None:
        super().__init__(f"master {version}")
        self.version = version
        self.events = Events()
        self.pki_dir = self.config.path / "pki/master"
        self.options: dict[str, Any] = {
            **self._common_options(),
            **_FRUGAL,
            "id": "master",
            "interface": "127.0.0.1",
            "ret_port": free_port(),
            "publish_port": free_port(),
            # Parts of a master read this file as a minion's, whose default master is `salt`.
            "master": "127.0.0.1",
        }
        self._bridge: Bridge | None = None
        self.configure(**options)

    @property
    def port(self) -> int:
        """The request port, which minions call `master_port`."""
        return int(self.options["ret_port"])

    @property
    def publish_port(self) -> int:
        return int(self.options["publish_port"])

    def configure(self, **options: Any) -> None:
        """Changes options, for the next start."""
        self.options.update(options)
        self.config.write("master", self.options)

    def start(self) -> Self:
        """Starts it, and waits until it serves requests and its events are being recorded."""
        if self.running:
            raise RuntimeError(f"{self.name} is already running")
        self.kill()
        # A socket left by the last run would pass for the new event bus.
        shutil.rmtree(self.root / "var/run", ignore_errors=True)
        program = salt_program("salt-master", self.version)
        self._process = Process([program, "-c", self.config.path], self._log_file)
        self._bridge = Bridge(
            "master_client",
            self.version,
            self.config.path / "master",
            self._log_file,
            on_event=lambda event: self.events.add(Event(*event)),
        )
        self._wait_while_running(self._is_listening, "its ports opened")
        self._ask("ping", timeout=DEADLINE)
        self._wait_while_running(self._bus_echoes, "its event bus worked")
        return self

    def stop(self) -> None:
        """Stops it with SIGTERM. Its files and ports are kept for the next start."""
        try:
            self.process.stop()
        finally:
            self.kill()

    def kill(self) -> None:
        super().kill()
        if self._bridge is not None:
            self._bridge.close()
            self._bridge = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def publish(
        self,
        target: str | Sequence[str],
        function: str | Sequence[str],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        tgt_type: str = "glob",
        **extra: Any,
    ) -> Job:
        """Publishes a job, and does not wait. `extra` is `jid`, `metadata`, `delimiter`...

        Arguments travel as they are, without the YAML parsing of the `salt` command.
        """
        arg = [*args, {**kwargs, "__kwarg__": True}] if kwargs else list(args)
        since = self.events.mark()
        reply = self._ask("publish", tgt=target, fun=function, arg=arg, tgt_type=tgt_type, **extra)
        if not reply or not reply["jid"]:
            raise LookupError(f"{self.name} knows no minion that matches {target!r}")
        return Job(reply["jid"], sorted(reply["minions"]), self.events, since)

    def publish_many(self, minion_id: str, calls: Sequence[tuple[str, list[Any]]]) -> list[str]:
        """Publishes a job for each function with its arguments, back to back. Returns the ids."""
        # In parts, each of which ends within the deadline.
        parts = (calls[start : start + 500] for start in range(0, len(calls), 500))
        ask = functools.partial(self._ask, "publish_many", minion=minion_id)
        return [jid for part in parts for jid in ask(calls=part)]

    def fire(self, tag: str, data: Mapping[str, Any]) -> None:
        """Puts an event on the master's bus."""
        self._ask("fire", tag=tag, data=data)

    def cli(self, program: str, *words: str) -> subprocess.CompletedProcess[str]:
        """Runs the real `salt`, `salt-key`, `salt-run` or `salt-cp`, which takes seconds."""
        return run_to_end([salt_program(program, self.version), "-c", self.config.path, *words])

    def key_state(self, minion_id: str) -> str | None:
        """One of "denied", "accepted", "pending" and "rejected", or None for an unknown id."""
        folders = {
            "denied": "minions_denied",
            "accepted": "minions",
            "pending": "minions_pre",
            "rejected": "minions_rejected",
        }
        found = (state for state in folders if (self.pki_dir / folders[state] / minion_id).exists())
        return next(found, None)

    def wait_for_key(self, minion_id: str, state: str = "pending") -> None:
        self._wait_while_running(
            lambda: self.key_state(minion_id) == state, f"the key of {minion_id} was {state}"
        )

    def preseed(self, minion_id: str, public_key: str) -> None:
        """Accepts a key ahead of the minion's first contact. The master need not be running."""
        self.pki_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.pki_dir / "minions").mkdir(exist_ok=True)
        (self.pki_dir / "minions" / minion_id).write_text(public_key)

    def forget(self, minion_id: str) -> None:
        """Drops an accepted key without a new publish key, so that other minions are left alone."""
        (self.pki_dir / "minions" / minion_id).unlink(missing_ok=True)

    def accept(self, minion_id: str) -> None:
        """Waits for the minion to offer its key, then does as `salt-key --accept`."""
        self._wait_while_running(lambda: self.key_state(minion_id), f"{minion_id} offered its key")
        self._ask("key", action="accept", match=minion_id, include_rejected=True)

    def reject(self, minion_id: str) -> None:
        """As `salt-key --reject`. A new publish key follows within `loop_interval`."""
        self._wait_while_running(lambda: self.key_state(minion_id), f"{minion_id} offered its key")
        self._ask("key", action="reject", match=minion_id, include_accepted=True)

    def delete(self, minion_id: str) -> None:
        """As `salt-key --delete`. A new publish key follows within `loop_interval`."""
        self._ask("key", action="delete_key", match=minion_id)

    def _ask(self, method: str, **arguments: Any) -> Any:
        if self._bridge is None:
            raise RuntimeError(f"{self.name} is not running")
        return self._bridge.call(method, **arguments)

    def _is_listening(self) -> bool:
        for port in (self.port, self.publish_port):
            with socket.socket() as probe:
                if probe.connect_ex((self.options["interface"], port)) != 0:
                    return False
        return True

    def _bus_echoes(self) -> bool:
        since = self.events.mark()
        self.fire("harness/ready", {})
        return self.events.find("harness/ready", since, timeout=1) is not None
