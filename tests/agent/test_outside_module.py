"""`examples/module` is built apart from the agent, and reaches it through a real master."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.support import ask, blocked_on
from harness import PinchMinion, wait_for
from harness.programs import PROJECT, target_dir

TARGET = f"{platform.machine()}-unknown-linux-gnu"
NAME = f"_modules/{TARGET}/motd.so"


@pytest.fixture(scope="module")
def built():
    manifest = PROJECT / "examples/module/Cargo.toml"
    options = ["--locked", "--manifest-path", manifest, "--target-dir", target_dir()]
    subprocess.run(["cargo", "build", *options], check=True)
    return (target_dir() / "debug/libmotd.so").read_bytes()


@pytest.fixture
def publish(master, built):
    """Serves a version of the module that greets with another word of seven letters."""

    def publish(greeting):
        assert b"Welcome" in built
        return master.file_roots.write(NAME, built.replace(b"Welcome", greeting.encode()))

    yield publish
    shutil.rmtree(master.file_roots.path / "_modules")


@pytest.fixture
def agent(master, publish):
    publish("Welcome")
    with PinchMinion(master, module_idle_timeout=1, pillar={"motd": {"contact": "ops"}}) as minion:
        assert sync(minion.start()) == [f"modules.{TARGET}.motd"]
        yield minion


def sync(minion):
    return minion.run("saltutil.sync_modules", saltenv="base")


def greeting(minion):
    return minion.run("motd.banner").split()[0]


def synced_file(minion):
    return Path(ask(minion, "modules")["exec/motd"]["path"])


def test_it_is_delivered_and_works_like_a_standard_module(agent, built, tmp_path):
    assert synced_file(agent).read_bytes() == built
    assert sync(agent) == []
    banner = agent.run("motd.banner")
    assert banner.startswith(f"Welcome to {agent.id}, which runs {agent.run('grains.get', 'os')}.")
    assert banner.endswith("Contact: ops\n")
    assert "Describes this device" in agent.run("sys.doc", "motd.banner")["motd.banner"]

    file = tmp_path / "motd"

    def single(**more):
        (result,) = agent.run("state.single", "motd.present", str(file), **more).values()
        return result["result"], bool(result["changes"]), file.exists()

    assert single(test=True) == (None, False, False)
    assert single() == (True, True, True)
    assert single() == (True, False, True)
    assert file.read_text() == banner


def test_a_new_version_needs_no_restart_and_leaves_a_running_job_alone(agent, publish, tmp_path):
    before, after, gate = (tmp_path / name for name in ("before", "after", "gate"))
    high = {
        str(before): {"motd": ["present", {"order": 1}]},
        blocked_on(gate): {"cmd": ["run", {"order": 2}]},
        str(after): {"motd": ["present", {"order": 3}]},
    }
    pid, job = agent.pid, agent.publish("state.high", high)
    wait_for(before.exists, "the job to use the old version")

    publish("Bonjour")
    assert sync(agent) == [f"modules.{TARGET}.motd"]
    assert greeting(agent) == "Bonjour"
    maps = Path(f"/proc/{pid}/maps")
    assert "motd.so (deleted)" in maps.read_text()
    gate.touch()
    assert job.wait().retcode == 0
    assert after.read_text().startswith("Welcome")

    assert (agent.pid, greeting(agent)) == (pid, "Bonjour")
    wait_for(lambda: "motd.so (deleted)" not in maps.read_text(), "the old version to go")


def test_a_file_that_does_not_fit_its_hash_is_refused(agent, built, publish):
    # A master hashes a file again only when its time changes.
    hashed = publish("Bonjour").stat()
    agent.run("cp.hash_file", f"salt://{NAME}")
    served = publish("Corrupt")
    os.utime(served, ns=(hashed.st_atime_ns, hashed.st_mtime_ns))

    answer = agent.job("saltutil.sync_modules", saltenv="base")
    assert answer.retcode != 0
    assert "motd.so" in answer.value
    assert "did not match the master's hash" in answer.value
    assert synced_file(agent).read_bytes() == built
    assert greeting(agent) == "Welcome"
