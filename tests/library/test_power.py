"""Reboots come after the return. All of it happens in a throwaway machine."""

import pytest

from harness import Machine, PinchMinion, wait_for
from harness.programs import pinch_command
from library.support import PROGRAMS
from states.twin_machines import state

#: Stands in for each program, and ends its caller as abruptly as a power cut.
POWER_CUT = """#!/bin/sh
[ ! -e /run/refuse ] || { echo 'Access denied' >&2; exit 1; }
[ -e /run/spare ] || kill -KILL $PPID
echo "${0##*/}" "$@" >>/run/orders
"""
NAMES = ["shutdown", "poweroff", "halt", "init"]


@pytest.fixture(scope="module")
def shared_machine():
    with Machine(PROGRAMS) as machine:
        yield machine.start()


@pytest.fixture
def device(shared_machine, master):
    for name in NAMES:
        shared_machine.write(f"/usr/local/sbin/{name}", POWER_CUT, 0o755)
    shared_machine.sh("cd /run; rm -f refuse spare hold waiting; : >orders")
    with PinchMinion(master, machine=shared_machine) as minion:
        yield minion


def orders(device):
    return device.machine.path("/run/orders").read_text().splitlines()


def await_orders(device, count=1):
    return wait_for(lambda: len(orders(device)) >= count and orders(device), "the order")


def reboot_then_hold(device):
    """Starts a state run that asks for two reboots, and waits until it is past them."""
    states = {name: state("module.run", name="system.reboot") for name in ("first", "second")}
    wait = "touch /run/waiting; while [ -e /run/hold ]; do sleep 0.05; done"
    device.master.file_roots.write("power.sls", {**states, "last": state("cmd.run", name=wait)})
    device.machine.sh("touch /run/hold")
    job = device.publish("state.apply", "power")
    wait_for(device.machine.path("/run/waiting").exists, "the last state")
    assert orders(device) == []
    return job


def test_each_function_runs_its_program(device):
    device.machine.sh("touch /run/spare")
    device.start()
    calls = {
        ("system.reboot",): "shutdown -r now",
        ("system.reboot", "+0"): "shutdown -r now",
        ("system.reboot", 5): "shutdown -r 5",
        ("system.shutdown", "now"): "shutdown -h now",
        ("system.shutdown", "23:30"): "shutdown -h 23:30",
        ("system.poweroff",): "poweroff",
        ("system.halt",): "halt",
        ("system.init", 3): "init 3",
    }
    for call in [("system.reboot", "-c"), ("system.shutdown", "soon"), ("system.init", "--help")]:
        assert f"'{call[1]}'" in device.job(*call).value
    for count, call in enumerate(calls, 1):
        assert device.run(*call) == ""
        await_orders(device, count)
    assert orders(device) == list(calls.values())


def test_a_state_run_ends_and_returns_before_the_cut(device):
    job = reboot_then_hold(device.start())
    device.machine.sh("rm /run/hold")
    assert await_orders(device) == ["shutdown -r now"]
    assert [result["result"] for result in job.wait().value.values()] == [True] * 3


def test_a_scheduled_job_returns_before_the_cut(device):
    job = {"function": "system.reboot", "hours": 24, "run_on_start": True}
    device.configure(schedule={"nightly": job})
    since = device.master.events.mark()
    device.start(wait=False)
    assert await_orders(device) == ["shutdown -r now"]
    # It may run before the master is reached, and then the outbox has it.
    wait_for(lambda: not device.running, "the cut")
    device.configure(schedule=...)
    device.start()
    returns = f"salt/job/*/ret/{device.id}"
    assert device.master.events.wait(returns, since, lambda load: load["fun"] == "system.reboot")


def test_with_the_master_away_the_outbox_has_the_return(device):
    job, ports = reboot_then_hold(device.start()), (device.master.port, device.master.publish_port)
    device.machine.stop_forwarding(*ports)
    device.machine.sh("rm /run/hold")
    await_orders(device)
    assert job.returns() == []
    wait_for(lambda: not device.running, "the cut")
    device.machine.forward(*ports)
    device.start()
    assert [result["result"] for result in job.wait().value.values()] == [True] * 3


def test_a_killed_job_or_a_dry_run_restarts_nothing_and_a_failure_is_told(device):
    job = reboot_then_hold(device.start())
    device.run("saltutil.kill_job", job.jid)
    assert "killed" in job.wait().value
    device.run("state.apply", "power", test=True)

    device.machine.sh("touch /run/refuse")
    jid = device.job("system.halt").jid
    failures = f"pinch/minion/{device.id}/after_return/failed"
    failure = device.master.events.wait(failures).data["data"]
    assert failure["jid"] == jid and "Access denied" in failure["error"]
    assert orders(device) == [] and len(device.master.events.matching(failures)) == 1


def test_pinch_call_prints_and_returns_first(device):
    since = device.master.events.mark()
    assert device.call("--out=json", "system.poweroff").stdout.split() == [
        "{",
        '"local":',
        '""',
        "}",
    ]
    assert await_orders(device) == ["poweroff"]
    returned = device.master.events.wait(f"salt/job/*/ret/{device.id}", since)
    assert returned.data["fun"] == "system.poweroff"

    device.machine.sh("touch /run/refuse")
    refused = device.call("--local", "system.reboot")
    assert refused.returncode == 1 and "Access denied" in refused.stderr


def test_a_real_reboot(device):
    """The machine does not come back, so this test is the last."""
    device.machine.sh('cd /usr/local/sbin; rm "$@"', *NAMES)
    # As a service: `nsenter` would stop with its child when systemd-shutdown stops everything.
    service = ["--service-type=notify", *pinch_command(), "run", "-c", device.config.path]
    device.machine.sh('systemd-run "$@"', *service)

    def answers():
        ping = device.publish("test.ping")
        return ping.events.find(f"salt/job/{ping.jid}/ret/*", ping.since, timeout=1)

    wait_for(answers, "the agent to join")
    assert "Reboot scheduled" in device.publish("system.reboot", 30).wait().value
    device.machine.sh("grep -qx MODE=reboot /run/systemd/shutdown/scheduled; shutdown -c")
    job = device.publish("system.reboot")
    wait_for(lambda: not device.machine.path("/run").exists(), "the machine to go down")
    assert (job.wait().value, job.wait().retcode) == ("", 0)
