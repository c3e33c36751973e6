"""Real Salt masters, stock minions and Pinch agents on loopback. See docs/testing.md."""

from harness.cgroup import Cgroup
from harness.debian import build_deb
from harness.events import Event, Job, Return
from harness.keys import KeyPair
from harness.machine import Machine
from harness.master import Master
from harness.minion import Minion, PinchMinion, StockMinion
from harness.oracle import Oracle, Outcome
from harness.ports import free_port
from harness.process import Process
from harness.programs import LATEST, PROJECT, SERIES, pinch_command, salt_program
from harness.tree import Tree
from harness.waiting import DEADLINE, wait_for

__all__ = [
    "DEADLINE",
    "LATEST",
    "PROJECT",
    "SERIES",
    "Cgroup",
    "Event",
    "Job",
    "KeyPair",
    "Machine",
    "Master",
    "Minion",
    "Oracle",
    "Outcome",
    "PinchMinion",
    "Process",
    "Return",
    "StockMinion",
    "Tree",
    "build_deb",
    "free_port",
    "pinch_command",
    "salt_program",
    "wait_for",
]
