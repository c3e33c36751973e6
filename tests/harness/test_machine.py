"""The throwaway machine, on which the tests of packages, services and users rest."""

from pathlib import Path

from harness import build_deb


def test_changes_stay_inside_and_outlast_a_power_cut(machine, tmp_path):
    unit = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    package = build_deb(tmp_path, "pump", files={"lib/systemd/system/pump.service": unit})
    machine.bind(tmp_path)
    machine.sh('apt-get install -y "$1"; systemctl enable pump; useradd pump', package)
    machine.write("/etc/pump/settings", {"rate": 3})
    assert not Path("/etc/pump").exists()
    assert machine.run("touch", tmp_path / "new").returncode != 0

    machine.kill()
    machine.start()
    assert machine.sh("systemctl is-active pump") == "active"
    assert machine.sh("systemd-run --quiet --scope stat -c %U /etc/pump/settings") == "root"
    assert machine.path("/etc/pump/settings").read_text() == "rate: 3\n"


def test_both_minions_run_inside(machine, make_oracle, make_minion, master):
    machine.sh("useradd --create-home pump")
    assert make_oracle(machine=machine).same("cmd.run", "id -un", runas="pump") == "pump"
    minion = make_minion(master, machine=machine).start()
    assert minion.run("cmd.run", "cat /etc/hostname") == "machine"
