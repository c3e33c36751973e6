"""What takes further builds, and so many minutes. A clone holds only what is committed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PROJECT, PinchMinion


def clone(folder):
    subprocess.run(["git", "clone", "--quiet", PROJECT, folder], check=True)
    return folder


def standard_modules(project):
    manifests = project.glob("modules/*/*/Cargo.toml")
    return {"/".join(file.parts[-3:-1]) for file in manifests if "cdylib" in file.read_text()}


@pytest.mark.parametrize("architecture", ["arm64", "armhf"])
def test_an_optimised_module_loads_more_often_than_there_are_thread_keys(
    master, monkeypatch, architecture
):
    command = [PROJECT / "cross/build", architecture, *standard_modules(PROJECT), "fixture/probe"]
    built = Path(subprocess.check_output(command, text=True).strip())
    monkeypatch.setenv("PINCH_COMMAND", f"{PROJECT}/cross/run {architecture} {built}/bin/pinch")
    probe = {"module_dirs": [built / "lib/pinch/modules/fixture"], "module_idle_timeout": 0}
    with PinchMinion(master, log_level="debug", **probe) as minion:
        minion.start()
        for _ in range(1100):
            assert minion.run("probe.litter") == 50_000
        assert minion.log.count("Unloaded exec/probe") > 1024


def test_another_checkout_builds_the_same_package(package, tmp_path):
    env = {**os.environ, "PINCH_BUILD_DIR": str(tmp_path / "build")}
    command = [clone(tmp_path / "elsewhere") / "packaging/build-deb", "arm64"]
    again = subprocess.check_output(command, env=env, text=True, umask=0o077).splitlines()[0]
    assert subprocess.run(["cmp", package("arm64"), again]).returncode == 0


def test_cargo_install_gives_one_file_with_every_standard_module(master, tmp_path, monkeypatch):
    source = clone(tmp_path / "source")
    command = ["cargo", "install", "--git", source.as_uri(), "--root", tmp_path / "root", "pinch"]
    # Cargo keeps a checkout of its own, which must go too.
    home = tmp_path / "cargo"
    home.mkdir()
    own_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    for shared in [own_home / "registry", *own_home.glob("config*")]:
        (home / shared.name).symlink_to(shared)
    subprocess.run(command, env={**os.environ, "CARGO_HOME": str(home)}, check=True)
    standard = standard_modules(source)
    shutil.rmtree(source)
    shutil.rmtree(home)

    assert [file.name for file in (tmp_path / "root/bin").iterdir()] == ["pinch"]
    monkeypatch.setenv("PINCH_COMMAND", str(tmp_path / "root/bin/pinch"))
    with PinchMinion(master) as minion:
        assert minion.start().run("cmd.run", "echo served") == "served"
        assert "cmd.run" in minion.run("sys.list_functions")
        assert json.loads(minion.cli("modules", "--out=json").stdout)["local"].keys() == standard
        assert "FAILED" not in minion.cli("check").stdout
        (unpacked,) = minion.root.glob("var/cache/salt/minion/pinch/modules/*")
        is_held = subprocess.run(["flock", "--nonblock", unpacked, "true"]).returncode == 1
        assert is_held, "or another build's collector would take them"
