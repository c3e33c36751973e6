"""Which collectors and programs are run, and what only Pinch reports."""

import pytest

from grains import devices
from grains.comparison import ask, grains_of
from grains.machine import Link


def test_each_grain_can_be_had_without_running_the_other_collectors(build):
    files = {
        "etc/lsb-release": devices.UBUNTU_VM.files["etc/lsb-release"],
        "proc/1/environ": "container=lxc\0",
    }
    machine = build(devices.DEBIAN_PC.but(files=files))
    with machine.pinch(append_domain="plant.test") as minion:
        everything = ask(minion, "grains.items")
        machine.programs_run()
        for name in everything.keys() - {"pid", "systemd"}:
            assert ask(minion, "grains.get", name) == everything[name], name
            assert "systemctl" not in machine.programs_run(), name


@pytest.mark.parametrize("device", [devices.PI_OS_32, devices.PI_OS_64])
def test_a_raspberry_pi_runs_one_program(build, device):
    machine = build(device)
    grains_of(machine.pinch())
    assert machine.programs_run() == ["systemctl"]


@pytest.mark.slow
def test_a_program_that_hangs_is_given_up(build):
    device = devices.PI_OS_64.but(programs={"systemctl": "sleep 600"})
    with build(device).pinch() as minion:
        done = minion.call("--local", "grains.get", "systemd:version")
    assert "UNDEFINED" in done.stdout
    assert "systemctl did not answer in time" in done.stderr


def test_lspci_can_be_forbidden(build):
    machine = build(devices.DEBIAN_PC)
    assert grains_of(machine.pinch(enable_lspci=False))["num_gpus"] == 0
    assert "lspci" not in machine.programs_run()


def test_collectors_are_disabled_by_salts_names(build):
    machine = build(devices.DEBIAN_PC)
    everything = grains_of(machine.pinch()).keys()
    others = {
        "disks": {"disks", "ssds"},
        "extra": {"shell", "transactional", "efi", "efi-secure-boot"},
        "lvm": {"lvm"},
        "mdadm": {"mdadm"},
    }
    for name, grains in others.items():
        assert everything - grains_of(machine.pinch(disable_grains=[name])).keys() == grains
    without_core = grains_of(machine.pinch(disable_grains=["core"]))
    assert without_core.keys() == {"id"}.union(*others.values())


def test_python_is_the_systems_own(build):
    files = {"usr/bin/python3": Link("python3.13"), "usr/bin/python3.13": ""}
    grains = grains_of(build(devices.PI_OS_64.but(files=files)).pinch())
    assert (grains["pythonexecutable"], grains["pythonversion"]) == ("/usr/bin/python3", [3, 13])
    grains = grains_of(build(devices.PI_OS_64.but(files={"usr/bin/python3": None})).pinch())
    assert not {"pythonexecutable", "pythonversion"} & grains.keys()
