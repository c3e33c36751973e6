"""Modules are mapped when called, unmapped when idle, and cannot take the agent down."""

import os
import shutil
from pathlib import Path

import pytest

from agent.support import PROBE, ask, call, install, mapped, usage
from harness import PinchMinion, wait_for


def other_architecture(content):
    return content[:18] + (b"\x3e" if content[18] != 0x3E else b"\xb7") + content[19:]


DAMAGED = {
    "cut": (lambda content: content[: len(content) // 2], "truncated"),
    "empty": (lambda content: b"", "truncated"),
    "script": (lambda content: b"#!/bin/sh\n", "not an ELF object"),
    "foreign": (other_architecture, "wrong architecture"),
    "future": (
        lambda content: content.replace(b"pinch-abi\x1f1", b"pinch-abi\x1f9"),
        "ABI version 9",
    ),
    "plain": (lambda content: content.replace(b".pinch_manifest", b".other_manifest"), "no Pinch"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    install(folder, "exec/probe")
    for name, (damage, _) in DAMAGED.items():
        install(folder, f"exec/{name}", damage(PROBE.read_bytes()))
    return folder


@pytest.fixture(scope="module")
def agent(master, folder):
    with PinchMinion(master, module_dirs=[str(folder)], module_idle_timeout=1) as minion:
        yield minion.start()


def wait_until_bare(minion):
    wait_for(lambda: not mapped(minion), "every module to be unmapped")


def test_a_module_is_mapped_by_its_first_call_and_unmapped_when_idle(agent):
    wait_until_bare(agent)
    job = agent.publish("test.sleep", 100)
    wait_for(lambda: mapped(agent) == {"exec/test"}, "test alone to be mapped")
    assert ask(agent, "modules")["exec/test"]["state"] == "loaded"

    # Another module comes and goes while this one, though past the timeout, is in use.
    agent.run("probe.litter")
    wait_for(lambda: mapped(agent) == {"exec/test"}, "the probe to be unmapped")
    agent.run("saltutil.kill_job", job.jid)
    wait_until_bare(agent)
    assert ask(agent, "modules")["exec/test"]["state"] == "available"


def test_aliases_and_jobs_share_one_mapping(agent, folder):
    jobs = [agent.publish(f"{alias}.relay", "test.sleep", 100) for alias in ("probe", "sonde")]
    wait_for(lambda: ask(agent, "status")["jobs"]["running"] == 2, "both jobs to run")
    wait_for(lambda: "exec/test" in mapped(agent), "the nested call")
    with Path(f"/proc/{agent.pid}/maps").open() as maps:
        code = [line for line in maps if "r-xp" in line and "probe.so" in line]
    assert len(code) == 1
    for job in jobs:
        agent.run("saltutil.kill_job", job.jid)


def test_the_file_name_is_not_an_alias(agent):
    assert agent.job("cmdmod.run", "true").value.startswith("'cmdmod.run' is not available.")


def test_listing_and_documenting_map_nothing(make_minion, master, folder):
    minion = make_minion(master, module_dirs=[str(folder)], log_level="debug").start()
    assert "Calls another function." in minion.run("sys.doc")["probe.relay"]
    assert "sonde.relay" in minion.run("sys.list_functions")
    assert "Loaded exec/sysmod" in minion.log
    assert "Loaded exec/probe" not in minion.log


def test_a_thousand_cycles_leave_nothing_behind(make_minion, master, tmp_path):
    for name in ("exec/probe", "grains/probe"):
        install(tmp_path, name)
    minion = make_minion(
        master,
        module_dirs=[str(tmp_path)],
        disable_grains=["core", "disks", "extra", "lvm", "mdadm"],
        module_idle_timeout=0,
        log_level="debug",
    ).start()

    def usage_after(cycles):
        minion.run("probe.recollect", cycles)
        for _ in range(cycles // 50):
            assert minion.run("probe.litter") == 50_000
            wait_until_bare(minion)
        wait_for(lambda: usage(minion)["threads"] <= 2, "the workers to end")
        return usage(minion)

    before = usage_after(50)
    # More than a process has thread keys.
    after = usage_after(1100)
    assert minion.log.count("Unloaded grains/probe") > 1150
    assert minion.log.count("Unloaded exec/probe") >= 23
    # A cycle that kept its 50 kB table would cost 55 MB.
    assert after.pop("anonymous_kib") - before.pop("anonymous_kib") < 96
    assert after == before


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_object_fails_its_call_with_the_reason(agent, folder, name):
    answer = agent.job(f"{name}.litter")
    assert answer.retcode == 1
    assert answer.value.startswith(f"'{name}.litter' is not available. {folder}/exec/{name}.so")
    assert DAMAGED[name][1] in answer.value
    row = ask(agent, "modules")[f"exec/{name}"]
    assert row["state"] == "unfit"
    assert DAMAGED[name][1] in row["reason"]
    assert agent.run("test.ping") is True


def test_a_damaged_file_explains_an_alias_that_it_may_have_had(make_minion, tmp_path):
    install(tmp_path, "exec/cmdmod", b"\x7fELF")
    done = make_minion(module_dirs=[str(tmp_path)]).call("cmd.run", "true")
    assert done.returncode == 255
    assert f"{tmp_path}/exec/cmdmod.so cannot be loaded: it is truncated" in done.stderr


def test_files_that_change_under_a_running_agent(make_minion, master, tmp_path):
    path = install(tmp_path, "exec/probe")
    minion = make_minion(master, module_dirs=[str(tmp_path)], module_idle_timeout=0).start()
    os.truncate(path, 5000)
    assert "truncated" in minion.job("probe.litter").value

    path.unlink()
    install(tmp_path, "exec/probe")
    minion.run("saltutil.refresh_modules")
    # As a package upgrade does; the agent keeps what it indexed.
    path.unlink()
    assert minion.run("probe.litter") == 50_000
    minion.run("saltutil.refresh_modules")
    assert minion.job("probe.litter").value == "'probe.litter' is not available."


@pytest.mark.parametrize(
    ("function", "args", "reason"),
    [
        ("probe.crash", ["out of cheese"], "out of cheese"),
        ("probe.relay", ["probe.crash", "nested cheese"], "nested cheese"),
        ("probe.recurse", [], "calls nest deeper than 64 levels"),
        ("probe.descend", [], "the job's stack is used up"),
        ("probe.deep", [500], "nested deeper than 128 levels"),
    ],
)
def test_a_runaway_module_fails_one_job(agent, function, args, reason):
    answer = agent.job(function, *args)
    assert answer.retcode == 1
    assert reason in answer.value
    assert agent.run("probe.litter") == 50_000
    wait_until_bare(agent)


@pytest.mark.parametrize(
    ("place", "mode"), [("exec/probe.so", 0o666), ("exec", 0o777), ("", 0o757)]
)
def test_nothing_is_loaded_that_others_can_replace(make_minion, tmp_path, place, mode):
    install(tmp_path, "exec/probe")
    (tmp_path / place).chmod(mode)
    done = make_minion(module_dirs=[str(tmp_path)]).call("probe.litter")
    assert done.returncode == 255
    assert f"{tmp_path / place} is writable by others" in done.stderr


def test_a_sticky_ancestor_is_fine(make_minion, tmp_path):
    shutil.copy(PROBE, tmp_path / "probe.so")
    tmp_path.chmod(0o1777)
    assert call(make_minion(module_dirs=[str(tmp_path)]), "probe.litter") == 50_000


def test_a_call_runs_only_the_collectors_that_it_needs(make_minion):
    minion = make_minion(log_level="debug")
    assert "Loaded grains/" not in minion.call("test.ping").stderr
    loaded = [
        line for line in minion.call("grains.get", "os").stderr.split("\n") if "Loaded" in line
    ]
    assert [line.split()[-1] for line in loaded] == ["exec/grains", "grains/os"]
