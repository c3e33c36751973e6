"""What the tests of the module library share."""

from contextlib import AbstractContextManager
from typing import Any

from states.twin_machines import Twins, make_twins

#: The programs that the library drives. One list, so that one root serves all its tests.
PROGRAMS = [
    "bzip2",
    "console-setup",
    "cron",
    "debconf-utils",
    "dosfstools",
    "e2fsprogs",
    "git",
    "gnupg",
    "iproute2",
    "iptables",
    "iputils-ping",
    "kmod",
    "locales",
    "logrotate",
    "mount",
    "nftables",
    "openssh-client",
    "openssh-server",
    "patch",
    "procps",
    "python3-pip",
    "python3-venv",
    "tzdata",
    "unzip",
    "virtualenv",
    "xz-utils",
    "zip",
    "zstd",
]


def library_twins(setup: str, snapshot: str, **options: Any) -> AbstractContextManager[Twins]:
    """Twins with `PROGRAMS`. For what Salt 3008 dropped, pass `version="3006.29"`."""
    return make_twins(setup, snapshot, packages=PROGRAMS, **options)
