"""The README's first command, on a copy of `examples/` in an awkward place."""

import os
import pwd
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import Tree, pinch_command, salt_program
from harness.programs import PROJECT
from harness.waiting import DEADLINE

README = (PROJECT / "README.md").read_text()
WORDS = shlex.split(re.findall(r"(?m)^cargo run --release -- call (.*)", README)[0], comments=True)


@pytest.fixture
def checkout():
    # Not under tmp_path, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="pinch-") as top:
        Path(top).chmod(0o755)
        checkout = Path(top, "it's: a #1 [é] $place " + "deep" * 25)
        ignore = shutil.ignore_patterns("scratch")
        shutil.copytree(PROJECT / "examples", checkout / "examples", ignore=ignore)
        yield checkout


def apply(command, checkout, *words, **identity):
    done = subprocess.run(
        [*command, *WORDS, *words],
        cwd=checkout,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        **identity,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def unprivileged(checkout):
    """The command and the identity of someone other than root, who owns the checkout."""
    if os.geteuid() != 0:
        return pinch_command(), {}
    *emulator, program = pinch_command()
    built, copy = Path(program).parent, Tree(checkout.parent / "bin").path
    for file in [Path(program), *built.glob("libpinch_*.so")]:
        shutil.copy(file, copy)
    nobody = pwd.getpwnam("nobody")
    os.chown(checkout / "examples", nobody.pw_uid, nobody.pw_gid)
    identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return [*emulator, copy / Path(program).name], identity


def test_it_needs_no_root_stays_in_its_folder_and_converges(checkout):
    pinch, identity = unprivileged(checkout)
    before = set(checkout.rglob("*"))
    first = apply([*pinch, "call"], checkout, **identity)
    assert "Succeeded: 7 (changed=7)\n" in first.stdout and first.stderr == ""
    scratch = checkout / "examples/scratch"
    assert all(path.is_relative_to(scratch) for path in set(checkout.rglob("*")) - before)
    assert "interval = 30\n" in (scratch / "etc/sensor.conf").read_text()
    assert "Succeeded: 7\n" in apply([*pinch, "call"], checkout, **identity).stdout


def test_stock_salt_makes_the_same_of_it(checkout):
    def outcome(command):
        printed = apply(command, checkout).stdout
        files = Tree(checkout / "examples/scratch/etc").files()
        shutil.rmtree(checkout / "examples/scratch")
        return re.sub(r"[\d:.]{3,}| +[\d.]+ m?s$", "N", printed, flags=re.M), files

    assert outcome([*pinch_command(), "call"]) == outcome([salt_program("salt-call")])
