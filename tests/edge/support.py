"""What the tests of hard conditions share."""

from pathlib import Path
from typing import Any

from agent.support import ask
from harness import Minion, PinchMinion, wait_for

#: For tests in which the way back is beside the point.
HURRIED = {"recon_default": 100, "recon_max": 300, "auth_tries": 1}


def cachedir(minion: Minion) -> Path:
    return minion.root / "var/cache/salt/minion"


def wait_for_link(minion: PinchMinion, **wanted: Any) -> None:
    def fits() -> bool:
        is_up = minion.cli("status").returncode == 0
        return is_up and wanted.items() <= ask(minion, "status")["link"].items()

    wait_for(fits, f"the link to have {wanted}")
