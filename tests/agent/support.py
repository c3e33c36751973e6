"""What the agent's tests share: the probe module, and a look inside the process."""

import json
import re
from pathlib import Path
from typing import Any

from harness import Minion, PinchMinion, wait_for
from harness.programs import target_dir

PROBE = target_dir() / "debug/libpinch_fixture_probe.so"


def install(folder: Path, name: str, content: bytes | None = None) -> Path:
    """Puts the probe, or other bytes, in `folder` under a name such as `exec/probe`."""
    path = folder / f"{name}.so"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(PROBE.read_bytes() if content is None else content)
    return path


def mapped(minion: Minion) -> set[str]:
    """The module files that the kernel says are mapped, as `kind/name`."""
    maps = Path(f"/proc/{minion.pid}/maps").read_text()
    found = re.findall(r"(?:/|libpinch_)(beacons|exec|grains|states|support)[/_](\w+)\.so", maps)
    return {f"{kind}/{name}" for kind, name in found}


def usage(minion: Minion) -> dict[str, int]:
    process = Path(f"/proc/{minion.pid}")
    anonymous = re.findall(r"Anonymous:\s+(\d+)", (process / "smaps_rollup").read_text())
    return {
        "anonymous_kib": int(anonymous[0]),
        "threads": len(list((process / "task").iterdir())),
        "descriptors": len(list((process / "fd").iterdir())),
    }


def ask(minion: PinchMinion, command: str) -> Any:
    """The result of `pinch status` or `pinch modules`."""
    done = minion.cli(command, "--out=json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["local"]


def wait_for_jobs(minion: PinchMinion, running: int, waiting: int) -> None:
    wanted = {"running": running, "waiting": waiting}
    wait_for(lambda: ask(minion, "status")["jobs"] == wanted, f"the jobs to be {wanted}")


def wait_until_listening(minion: PinchMinion) -> PinchMinion:
    """For an agent that has no master to announce its start to."""
    wait_for(lambda: minion.cli("status").returncode == 0, "the agent to listen")
    return minion


def blocked_on(gate: Path) -> str:
    """A command that ends once the file exists."""
    return f"until [ -e {gate} ]; do sleep 0.1; done"


def call(minion: Minion, *words: str) -> Any:
    """The result of a `pinch call` that must succeed."""
    done = minion.call("--out=json", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["local"]
