"""From the stock minion to Pinch and back, sent through the master."""

import pytest

from harness import wait_for

PINCH, STOCK, WATCHER = "pinch.service", "salt-minion.service", "pinch-takeover.service"
CUT_OFF = "ExecStart=\nExecStart=/usr/bin/unshare --net /usr/bin/pinch run"


@pytest.fixture
def both(device, package):
    """The stock minion is in charge, and has installed Pinch beside itself."""
    device.install(*device.stock_packages())
    assert device.answering_unit() == STOCK
    stock = device.show(STOCK, "MainPID")
    assert "pinch takeover" in device.command(f"dpkg --install {package('amd64')}")["stdout"]
    assert device.show(STOCK, "MainPID") == stock
    assert states(device, PINCH) == ("inactive", "disabled")
    return device


def states(device, unit):
    return device.show(unit, "ActiveState"), device.show(unit, "UnitFileState")


def outcome(device):
    wait_for(lambda: device.show(WATCHER, "ActiveState") == "inactive", "the handover to end")
    verdicts = "journalctl --sync; journalctl -o cat -t pinch | grep -E '^(Done|Failed)'"
    return device.sh(verdicts).splitlines()[-1]


def send(device, command):
    answer = device.command(command)
    assert answer["retcode"] == 0, answer
    return outcome(device)


def test_takeover_and_undo(both):
    keys = both.sh("cat /etc/salt/pki/minion/*")
    # The job goes on long after the command, and must not be cut short.
    assert send(both, "pinch takeover && sleep 12") == "Done: Pinch is in charge."
    assert states(both, PINCH) == ("active", "enabled")
    assert states(both, STOCK) == ("inactive", "masked")
    assert "Nothing to do" in both.command("pinch takeover")["stdout"]
    assert both.command("systemctl start salt-minion")["retcode"] != 0
    both.power_cycle()
    assert both.answering_unit() == PINCH

    assert send(both, "pinch takeover --undo") == "Done: the stock minion is in charge."
    assert states(both, PINCH) == ("inactive", "disabled")
    assert states(both, STOCK) == ("active", "enabled")
    assert both.answering_unit() == STOCK
    assert both.sh("cat /etc/salt/pki/minion/*") == keys
    assert both.master.key_state(both.id) == "accepted"


def test_the_stock_minion_comes_back_when_pinch_cannot_sign_in(both):
    both.write_drop_in("pinch", CUT_OFF)
    verdict = send(both, "pinch takeover --deadline 10")
    assert verdict == "Failed, so the stock minion stays: Pinch did not sign in within 10 s."
    assert both.answering_unit() == STOCK
    assert states(both, PINCH) == ("inactive", "disabled")


def test_neither_a_killed_watcher_nor_a_power_cut_strands_the_device(both):
    both.write_drop_in("pinch", CUT_OFF)
    assert both.command("pinch takeover --deadline 600")["retcode"] == 0
    wait_for(lambda: states(both, PINCH) == ("active", "disabled"), "Pinch to be on trial")
    assert "under way" in both.machine.run("pinch", "takeover").stderr

    both.sh(f"systemctl kill --signal=KILL {WATCHER}")
    wait_for(lambda: both.show(WATCHER, "NRestarts") == "1", "the watcher to come back")
    both.power_cycle()
    assert both.answering_unit() == STOCK


def test_pinch_comes_back_when_an_undo_fails_and_leaves_when_removed(both):
    send(both, "pinch takeover")
    both.write_drop_in("salt-minion", "ExecStart=\nExecStart=/bin/false")
    assert send(both, "pinch takeover --undo --deadline 5").startswith("Failed, so Pinch stays")
    assert both.answering_unit() == PINCH

    both.sh("rm -r /etc/systemd/system/salt-minion.service.d")
    assert both.command("dpkg --purge pinch")["retcode"] == 0
    assert both.answering_unit() == STOCK
    assert states(both, STOCK) == ("active", "enabled")


def test_it_stops_at_a_bad_configuration_and_at_entries_that_salt_ignored(both):
    def refusal(settings):
        both.machine.write("/etc/salt/minion.d/more.conf", settings)
        answer = both.command("pinch takeover")
        assert answer["retcode"] == 1
        assert both.show(WATCHER, "LoadState") == "not-found"
        return answer["stdout"] + answer["stderr"]

    assert "more.conf:1" in refusal("transport: tcp\n")
    assert "'cmdmod'" in refusal("disable_modules: cmdmod\n")
    complaint = refusal("disable_modules: [cmd, sysmod]\n")
    assert "the entry 'cmd'" in complaint
    assert "sysmod" not in complaint
    assert "--yes" in complaint
    declined = both.machine.run("script", "-qec", "pinch takeover", "/dev/null", stdin="no\n")
    assert "Type yes or no" in declined.stdout
    assert declined.returncode == 1

    assert send(both, "pinch takeover --yes") == "Done: Pinch is in charge."
    assert "disable_modules" in both.publish("cmd.run", "true").wait().value


def test_the_compat_package_stands_in_for_salt(both, package):
    compat = package("all", "pinch-salt-compat")
    too_early = both.command(f"apt-get install -y {compat}")
    assert "Run 'pinch takeover'" in too_early["stdout"] + too_early["stderr"]
    assert states(both, STOCK) == ("active", "enabled")

    send(both, "pinch takeover")
    agent = both.show(PINCH, "MainPID")
    switch = both.command(f"apt-get remove -y salt-minion && apt-get install -y {compat}")
    assert switch["retcode"] == 0, switch
    assert both.show("salt-minion", "MainPID") == agent
    assert both.sh("salt-call --out=txt pinch.status | grep -c \"'pid': $1\"", agent) == "1"
    assert "no stock" in both.command("pinch takeover --undo")["stderr"]

    # What a tree does to keep its minion installed and running, with Salt's package on offer.
    offer = both.sh('dpkg-deb --field "$1"', both.folder / "salt-minion_3008.4_all.deb")
    both.machine.write("/srv/apt/Packages", f"{offer}\nFilename: absent.deb\nSize: 1\n")
    both.sh("""
        echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list
        rm -f /etc/apt/sources.list.d/*
        apt-get update
        apt-get install -y salt-minion
        systemctl is-active salt-minion
        systemctl is-enabled salt-minion
    """)
    assert both.command("systemctl restart salt-minion")["retcode"] == 0
    assert both.answering_unit() == PINCH
    assert both.show(PINCH, "MainPID") != agent
    both.power_cycle()
    assert both.answering_unit() == PINCH

    both.sh("dpkg --purge pinch-salt-compat")
    assert both.answering_unit() == PINCH
    assert "3008.4" in both.sh("salt-call --version")
    assert "Candidate: 3008.4" in both.sh("apt-cache policy salt-minion")
