"""Imaginary devices, on which Pinch and stock Salt run in namespaces of their own.

A device's root is a folder of fixture files. Whatever it does not describe is a link into `/.host`,
where the real root is mounted inside the namespace alone. `/proc`, `/sys` and `/run` hold nothing
but the fixture's files, so the machine that runs the tests does not show through.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from harness import Master, Minion, PinchMinion, StockMinion, Tree


@dataclass(frozen=True)
class Link:
    target: str


#: Text, bytes, a symbolic link, or None for a file that the device does not have.
File = str | bytes | Link | None

_OWN_FOLDERS = ("proc", "sys", "run")
_PROC_OF_THE_PROCESS = ("self", "thread-self", "sys", "net", "mounts", "stat", "uptime")
_PATH = "/stubs:/usr/sbin:/usr/bin:/sbin:/bin"

_ENTER = """\
set -eu
mount --rbind / "$ROOT/.host"
printf %s "$NODE" > /proc/sys/kernel/hostname
printf '%s\\n' 'link set lo up' "$NETWORK" | ip -batch -
eval "$SETUP"
exec chroot "$ROOT" "$@"
"""


@dataclass(frozen=True)
class Device:
    """programs: shell scripts that stand in for programs, or None for one that is not installed.
    network:  commands for `ip -batch`.
    setup:    a command to run in the namespaces first.
    narrow:   whether `uname` names the 32-bit sibling of this machine's architecture.
    """

    hostname: str = "device"
    files: Mapping[str, File] = field(default_factory=dict)
    programs: Mapping[str, str | None] = field(default_factory=dict)
    network: Sequence[str] = ()
    setup: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    narrow: bool = False

    def but(self, **changes: Any) -> Self:
        """A copy with changes. Files, programs and variables join those that it has."""
        for name in changes.keys() & {"files", "programs", "env"}:
            changes[name] = {**getattr(self, name), **changes[name]}
        return replace(self, **changes)


class Machine:
    """A `Device`, laid out in a folder."""

    def __init__(self, device: Device, folder: Path) -> None:
        self.device = device
        self.root = Tree(folder)
        files = dict(device.files)
        files.update({f"proc/{name}": Link(f"/.host/proc/{name}") for name in _PROC_OF_THE_PROCESS})
        for name, script in device.programs.items():
            for place in ("usr/bin", "usr/sbin", "usr/local/bin", "usr/local/sbin"):
                files.setdefault(f"{place}/{name}", None)
            if script is not None:
                stub = f"#!/bin/sh\necho {name} >> /programs-run\n{script}\n"
                self.root.write(f"stubs/{name}", stub).chmod(0o755)
        for name in (".host", *_OWN_FOLDERS):
            (folder / name).mkdir()
        self._lay_out(files)
        self._show_host(Path(), set(files))

    def programs_run(self) -> list[str]:
        """The stand-ins that have been run since this was last asked."""
        log = self.root.path / "programs-run"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return names

    def enter(self) -> list[str | Path]:
        """The words that run a command on it."""
        variables = {
            "PATH": _PATH,
            "ROOT": self.root.path,
            "NODE": self.device.hostname,
            "NETWORK": "\n".join(self.device.network),
            "SETUP": shlex.join(self.device.setup),
            **self.device.env,
        }
        return [
            *("unshare", "--mount", "--uts", "--net", "--propagation=private"),
            *(["--map-root-user"] if os.geteuid() else []),
            *(["setarch", "linux32"] if self.device.narrow else []),
            *("env", "-i", *(f"{name}={value}" for name, value in variables.items())),
            *("sh", "-c", _ENTER, "enter"),
        ]

    def pinch(self, master: Master | None = None, **options: Any) -> Minion:
        return self._minion(PinchMinion, master, options)

    def stock(self, **options: Any) -> Minion:
        return self._minion(StockMinion, None, options)

    def _minion(self, kind: Any, master: Master | None, options: Mapping[str, Any]) -> Minion:
        enter = self.enter()
        commands = {
            "_daemon_command": lambda minion: [*enter, *kind._daemon_command(minion)],
            "_call_command": lambda minion: [*enter, *kind._call_command(minion)],
        }
        minion: Minion = type(kind.__name__, (kind,), commands)(master, **options)
        return minion

    def _lay_out(self, files: Mapping[str, File]) -> None:
        for name, content in files.items():
            path = self.root.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            elif content is not None:
                self.root.write(name, content)

    def _show_host(self, folder: Path, described: set[str]) -> None:
        for real in ("/" / folder).iterdir():
            name = folder / real.name
            path = self.root.path / name
            if str(name) in described or str(name) in _OWN_FOLDERS:
                continue
            if not path.exists():
                path.symlink_to(real.readlink() if real.is_symlink() else "/.host" / name)
            elif real.is_dir():
                self._show_host(name, described)
