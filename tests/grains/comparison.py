"""Pinch's grains beside stock Salt's."""

import json
from typing import Any

from grains.machine import Machine
from harness import Minion

# Each of these is in docs/differences.md.
ONLY_IN_STOCK = {"ca_truststore", "package", "pythonpath", "saltpath", "zmqversion"}
ONLY_IN_PINCH = {"pinchversion"}
DIFFERENT = {"pid", "pythonexecutable", "pythonversion"}
#: Salt has these in the order of a hash table or a folder.
UNORDERED = {"disks", "ssds", "fqdn_ip4", "fqdn_ip6"}


def ask(minion: Minion, *words: str) -> Any:
    done = minion.call("--local", "--out=json", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["local"]


def grains_of(minion: Minion) -> Any:
    """Also closes the minion."""
    with minion:
        return ask(minion, "grains.items")


def assert_alike(pinch: dict[str, Any], stock: dict[str, Any]) -> None:
    def comparable(grains: dict[str, Any], accepted: set[str]) -> dict[str, str]:
        assert accepted <= grains.keys()
        # As JSON, or 1 would pass for True.
        return {
            name: json.dumps(sorted(value) if name in UNORDERED else value, sort_keys=True)
            for name, value in grains.items()
            if name not in accepted | DIFFERENT
        }

    is_pi = pinch.get("productname", "").startswith("Raspberry Pi")
    only_in_pinch = ONLY_IN_PINCH | ({"raspberrypi"} if is_pi else set())
    assert comparable(pinch, only_in_pinch) == comparable(stock, ONLY_IN_STOCK)


def common_grains(machine: Machine, **options: Any) -> Any:
    """Pinch's grains on the machine, which must be stock Salt's too."""
    stock = grains_of(machine.stock(id="pump", **options))
    pinch = grains_of(machine.pinch(id="pump", **options))
    assert_alike(pinch, stock)
    return pinch


def picked(grains: dict[str, Any], like: dict[str, Any]) -> dict[str, Any]:
    return {name: grains.get(name) for name in like}
