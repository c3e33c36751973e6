"""Where the programs under test are."""

import functools
import os
import shlex
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SERIES = ("3008.4", "3007.16", "3006.29")
LATEST = SERIES[0]


def target_dir() -> Path:
    """The folder that cargo builds into."""
    return PROJECT / os.environ.get("CARGO_TARGET_DIR", "target")


def pinch_command() -> list[str]:
    """The words that start Pinch: `PINCH_COMMAND`, or else the debug build."""
    return shlex.split(os.environ.get("PINCH_COMMAND", "")) or [str(target_dir() / "debug/pinch")]


def salt_program(name: str, version: str = LATEST) -> Path:
    """A program of that Salt release (`salt-key`, `python`), which is installed on first use."""
    return _salt_venv(version) / "bin" / name


@functools.cache
def _salt_venv(version: str) -> Path:
    return Path(subprocess.check_output([PROJECT / "tests/setup", version], text=True).strip())
