"""Which system this is. Pinch runs on Linux alone, and is no proxy minion."""

from __future__ import annotations

import os


def is_linux() -> bool:
    return True


def is_aarch64() -> bool:
    return os.uname().machine.startswith("aarch64")


def _never() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_netbsd = is_openbsd = is_windows = _never
is_smartos = is_smartos_globalzone = is_smartos_zone = is_sunos = _never
is_fedora = is_photonos = is_proxy = spawning_platform = _never
