"""The packages that `packaging/prove` has built, and devices to put them on."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness import PROJECT, Machine, Master
from harness.device import Device


@pytest.fixture
def package(tmp_path: Path) -> Callable[..., Path]:
    """Copies a built package to `tmp_path`, where a device sees it."""
    built = Path(os.environ.get("PINCH_DEB_DIR", PROJECT / "target/deb"))

    def copy(architecture: str, name: str = "pinch") -> Path:
        pattern = f"{name}_*_{architecture}.deb"
        if architecture == "armv6":
            pattern = f"armv6/{name}_*_armhf.deb"
        found = max(built.glob(pattern), key=os.path.getmtime, default=None)
        assert found, f"there is no {built / pattern}; run packaging/prove"
        return Path(shutil.copy(found, tmp_path / f"{name}-{architecture}.deb"))

    return copy


@pytest.fixture
def next_release(tmp_path: Path) -> Callable[[Path], Path]:
    """Makes a later version of a package, which shows itself by lacking the `sys` module."""

    def make(old: Path) -> Path:
        tree, new = tmp_path / "next", tmp_path / "next.deb"
        subprocess.run(["dpkg-deb", "--raw-extract", old, tree], check=True)
        control = tree / "DEBIAN/control"
        control.write_text(control.read_text().replace("\nVersion: ", "\nVersion: 1:"))
        (tree / "usr/lib/pinch/modules/exec/sysmod.so").unlink()
        subprocess.run(["dpkg-deb", "-Znone", "--build", tree, new], check=True)
        return new

    return make


@pytest.fixture
def device(
    make_machine: Callable[..., Machine], master: Master, tmp_path: Path
) -> Iterator[Device]:
    """With systemd, configuration and keys, but no agent yet."""
    machine = make_machine(suite=os.environ.get("PINCH_TEST_SUITE", "bookworm")).start()
    yield Device(machine, master, tmp_path)
    print(machine.run("journalctl", "--no-pager", "--unit=pinch*", "--unit=salt*").stdout)
