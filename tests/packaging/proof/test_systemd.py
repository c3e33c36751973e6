"""pinch.service under a real systemd."""

import pytest

from harness import wait_for

WAIT = "touch /run/started; until [ -e /run/go ]; do sleep 0.2; done"


@pytest.fixture
def served(device, package):
    device.install(package("amd64"))
    assert device.answering_unit() == "pinch.service"
    return device


def agents(device):
    return device.machine.run("pgrep", "--exact", "pinch").stdout.split()


def test_it_waits_for_configuration_but_not_for_a_master(device, package):
    device.sh("mv /etc/salt /etc/later")
    assert "Name the master" in device.install(package("amd64"))
    assert agents(device) == []

    device.sh("mv /etc/later /etc/salt")
    device.machine.kill()
    device.machine.start()
    assert device.show("pinch", "ActiveState") == "active"
    assert "network" not in device.show("pinch", "After")
    assert device.sh("systemd-analyze verify --man=no pinch.service 2>&1") == ""
    device.machine.forward(device.master.port, device.master.publish_port)
    assert device.answering_unit() == "pinch.service"


def test_it_comes_back_after_any_number_of_crashes_and_after_a_hang(served):
    served.write_drop_in("pinch", "RestartSec=0\nWatchdogSec=4")
    served.sh("systemctl restart pinch")
    for signal in ["KILL"] * 7 + ["STOP"]:
        pid = served.show("pinch", "MainPID")
        served.sh(f"kill -s {signal} {pid}")
        wait_for(lambda old=pid: served.show("pinch", "MainPID") not in (old, "0"), "a new agent")
        wait_for(lambda: served.show("pinch", "ActiveState") == "active", "it to be ready")
    assert served.answering_unit() == "pinch.service"
    assert served.show("pinch", "OOMPolicy") == "continue"


def test_a_job_restarts_the_service_and_returns(served):
    old = served.show("pinch", "MainPID")
    script = f"echo once >>/run/runs; systemctl restart pinch && {{ {WAIT}; }} && echo done"
    job = served.publish("cmd.run", script, python_shell=True)
    wait_for(served.machine.path("/run/started").exists, "the restart to end")

    new = served.show("pinch", "MainPID")
    assert sorted(agents(served)) == sorted([old, new])
    served.answering_unit()
    assert served.publish("pinch.status").wait().value["pid"] == int(new)
    assert served.publish("saltutil.find_job", job.jid).wait().value["pid"] == int(old)

    served.sh("touch /run/go")
    assert job.wait().value == "done"
    wait_for(lambda: agents(served) == [new], "the old agent to leave")
    assert served.sh("cat /run/runs") == "once"
    assert served.show("pinch", "ActiveState") == "active"


def test_a_job_upgrades_the_package_and_keeps_the_old_modules(served, package, next_release):
    upgrade = f"dpkg --install {next_release(package('amd64'))}"
    assert "exec/sysmod" not in served.publish("pinch.status").wait().value["loaded_modules"]
    job = served.publish(["cmd.retcode", "sys.list_modules"], [upgrade], [])
    returned = job.wait().value
    assert returned["cmd.retcode"] == 0
    assert "sys" in returned["sys.list_modules"]

    wait_for(lambda: agents(served) == [served.show("pinch", "MainPID")], "one agent")
    assert served.answering_unit() == "pinch.service"
    assert served.publish("sys.list_modules").wait().retcode != 0
    assert served.sh("dpkg-query -W -f '${Status}' pinch") == "install ok installed"


def test_a_shutdown_waits_for_a_job(served):
    job = served.publish("cmd.run", "systemctl poweroff; sleep 10; echo done", python_shell=True)
    assert job.wait().value == "done"
