"""A wall clock that a test sets, for the processes that it chooses."""

import subprocess
import time
from datetime import datetime
from pathlib import Path


class Clock:
    """The wall clock of the processes that are given `env`."""

    def __init__(self, folder: Path) -> None:
        library, source = folder / "false_clock.so", Path(__file__).with_name("false_clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        self.file = folder / "clock"
        self.env = {"LD_PRELOAD": str(library), "FALSE_CLOCK": str(self.file), "TZ": "UTC"}

    def set(self, utc: str) -> None:
        staged = self.file.with_suffix(".new")
        staged.write_text(str(int(datetime.fromisoformat(f"{utc}Z").timestamp() - time.time())))
        staged.rename(self.file)
