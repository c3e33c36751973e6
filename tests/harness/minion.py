"""Pinch and the stock minion, behind one interface."""

import itertools
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from harness.events import Job, Return
from harness.keys import shared_key
from harness.machine import Machine
from harness.master import Master
from harness.node import Node
from harness.ports import free_port
from harness.process import Process, run_to_end
from harness.programs import LATEST, pinch_command, salt_program
from harness.tree import Content

_numbers = itertools.count(1)


class Minion(Node, ABC):
    """A minion of `master`, or a masterless one. `options` go into its configuration file.

    files:  more files for the configuration folder. If `minion` is among them, the options move
            to `minion.d/zz-harness.conf`.
    key:    "accepted" by the master already, "unaccepted", or "none" for the minion to make.
    pillar: its pillar, on the master or in its own `pillar_roots`.
    env:    more environment variables.
    machine: a running `Machine` to run in, rather than on the host.
    wrapper: words to put before the daemon's command, such as a `Cgroup`'s.
    """

    def __init__(
        self,
        master: Master | None = None,
        *,
        files: Mapping[str, Content] | None = None,
        key: Literal["accepted", "unaccepted", "none"] = "accepted",
        pillar: Mapping[Any, Any] | None = None,
        env: Mapping[str, str] | None = None,
        machine: Machine | None = None,
        wrapper: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.id: str = options.get("id") or f"minion-{next(_numbers)}"
        super().__init__(f"{type(self).__name__} {self.id}")
        self.env = dict(env or {})
        self.pki_dir = self.config.path / "pki/minion"
        self._master = master
        self._wrapper = wrapper
        self._options_file = "minion.d/zz-harness.conf" if "minion" in (files or {}) else "minion"
        self.options: dict[str, Any] = {
            **self._common_options(),
            "id": self.id,
            # Set even without a master, as the default would look up the name `salt`.
            "master": master.options["interface"] if master else "127.0.0.1",
            "master_port": master.port if master else free_port(),
            "acceptance_wait_time": 1,
        }
        if master is None:
            self.options["file_client"] = "local"
        self.configure(**options)
        for name, content in (files or {}).items():
            self.config.write(name, content)
        if key != "none":
            shared_key().save(self.pki_dir, "minion")
        if master and key == "accepted":
            master.preseed(self.id, shared_key().public)
        if pillar is not None:
            (master or self).set_pillar(self.id, pillar)
        self.machine = machine
        if machine is not None:
            machine.bind(self.root, writable=True)
            self._bind_programs(machine)
            if master:
                machine.forward(master.port, master.publish_port)

    @abstractmethod
    def _bind_programs(self, machine: Machine) -> None: ...

    @abstractmethod
    def _daemon_command(self) -> list[str | Path]: ...

    @abstractmethod
    def _call_command(self) -> list[str | Path]: ...

    @property
    def launcher(self) -> list[str]:
        """The words that make a command run where this minion does."""
        return self.machine.launcher if self.machine else []

    @property
    def master(self) -> Master:
        if self._master is None:
            raise RuntimeError(f"{self.name} has no master")
        return self._master

    def configure(self, **options: Any) -> None:
        """Changes options, for the next start or call. `...` as a value removes the option."""
        merged = {**self.options, **options}
        self.options = {name: value for name, value in merged.items() if value is not ...}
        self.config.write(self._options_file, self.options)

    def start(self, wait: bool = True) -> Self:
        """Starts the daemon. With a master, waits for its start event and an answer to a ping."""
        if self.running:
            raise RuntimeError(f"{self.name} is already running")
        self.kill()
        since = self._master.events.mark() if self._master else 0
        command = [*self.launcher, *self._daemon_command(), "-c", self.config.path]
        self._process = Process([*self._wrapper, *command], self._log_file, self.env)
        if wait and self._master:
            tag = f"salt/minion/{self.id}/start"
            self._wait_while_running(lambda: self.master.events.find(tag, since), "its start event")
            self.wait_until_answers()
        return self

    def stop(self) -> int:
        """Stops the daemon with SIGTERM, and returns its exit status."""
        return self.process.stop()

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        if self._master and not self.closed:
            self._master.forget(self.id)
        super().close()

    def wait_until_answers(self) -> None:
        """Pings until one is answered: a job published before it has subscribed is lost."""
        since = self.master.events.mark()
        pings: list[str] = []

        def is_answer(load: Any) -> bool:
            return load["jid"] in pings

        def ping() -> object:
            pings.append(self.publish("test.ping").jid)
            return self.master.events.find(f"salt/job/*/ret/{self.id}", since, is_answer, timeout=2)

        self._wait_while_running(ping, "an answer to a ping")

    def publish(self, function: str, /, *args: Any, **kwargs: Any) -> Job:
        """Sends it a job through the master, and does not wait."""
        return self.master.publish([self.id], function, args, kwargs, tgt_type="list")

    def job(self, function: str, /, *args: Any, **kwargs: Any) -> Return:
        """Sends it a job through the master, and waits for the whole return."""
        job = self.publish(function, *args, **kwargs)
        tag = f"salt/job/{job.jid}/ret/{self.id}"
        event = self._wait_while_running(
            lambda: job.events.find(tag, job.since, timeout=1), f"the return of {function}"
        )
        return Return.from_event(event)

    def run(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """The value of a job that must succeed."""
        answer = self.job(function, *args, **kwargs)
        if answer.retcode != 0:
            raise AssertionError(f"{function} failed on {self.name}: {answer}")
        return answer.value

    def call(self, *words: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs `pinch call` or `salt-call` on this configuration, with these further words."""
        command = [*self.launcher, *self._call_command(), "-c", self.config.path, *words]
        return run_to_end(command, self.env, stdin)


class PinchMinion(Minion):
    def _bind_programs(self, machine: Machine) -> None:
        machine.bind(Path(pinch_command()[-1]).parent)

    def _daemon_command(self) -> list[str | Path]:
        return [*pinch_command(), "run"]

    def _call_command(self) -> list[str | Path]:
        return [*pinch_command(), "call"]

    def cli(self, subcommand: str, *words: str) -> subprocess.CompletedProcess[str]:
        """Runs `pinch status`, `pinch modules`... on this configuration."""
        command = [*self.launcher, *pinch_command(), subcommand]
        return run_to_end([*command, "-c", self.config.path, *words], self.env)


class StockMinion(Minion):
    """Salt's own minion, by default of its master's release."""

    def __init__(
        self, master: Master | None = None, *, version: str | None = None, **arguments: Any
    ) -> None:
        self.version = version or (master.version if master else LATEST)
        super().__init__(master, **arguments)

    def _bind_programs(self, machine: Machine) -> None:
        machine.bind_salt(self.version)

    def _daemon_command(self) -> list[str | Path]:
        return [salt_program("salt-minion", self.version)]

    def _call_command(self) -> list[str | Path]:
        return [salt_program("salt-call", self.version)]
