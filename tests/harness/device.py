"""A machine set up as a fleet's device is: `/etc/salt`, packages, and agents under systemd."""

import itertools
from pathlib import Path
from typing import Any

from harness.debian import build_deb
from harness.events import Job
from harness.keys import shared_key
from harness.machine import Machine
from harness.master import Master
from harness.waiting import wait_for

_numbers = itertools.count(1)

_STOCK_UNIT = """\
[Service]
Type=notify
NotifyAccess=all
KillMode=process
TimeoutStartSec=5min
ExecStart=/usr/bin/salt-minion
[Install]
WantedBy=multi-user.target
"""

# What debhelper's scripts do to a service.
_STOCK_SCRIPTS = {
    "postinst": "deb-systemd-helper unmask $unit; deb-systemd-helper enable $unit\n"
    "systemctl daemon-reload; deb-systemd-invoke restart $unit",
    "prerm": "deb-systemd-invoke stop $unit",
    "postrm": "systemctl daemon-reload; deb-systemd-helper mask $unit",
}


class Device:
    """A running `machine` whose key `master` has accepted. It sees the packages in `folder`."""

    def __init__(self, machine: Machine, master: Master, folder: Path) -> None:
        self.id = f"device-{next(_numbers)}"
        self.machine, self.master, self.folder = machine, master, folder
        self.sh = machine.sh
        settings = {
            "id": self.id,
            "master": "127.0.0.1",
            "master_port": master.port,
            "enable_fqdns_grains": False,
        }
        machine.write("/etc/salt/minion", settings)
        machine.write("/etc/salt/pki/minion/minion.pem", shared_key().private, 0o400)
        machine.write("/etc/salt/pki/minion/minion.pub", shared_key().public)
        master.preseed(self.id, shared_key().public)
        machine.bind(folder)
        machine.forward(master.port, master.publish_port)

    def stock_packages(self) -> list[Path]:
        """Builds `salt-common` and `salt-minion`, which run the stock Salt of the host."""
        programs = self.machine.bind_salt()

        def command(name: str) -> dict[str, str]:
            return {f"usr/bin/{name}": f'#!/bin/sh\nexec {programs / name} "$@"\n'}

        files = {"lib/systemd/system/salt-minion.service": _STOCK_UNIT, **command("salt-minion")}
        for name, script in _STOCK_SCRIPTS.items():
            files[f"DEBIAN/{name}"] = f"#!/bin/sh\nunit=salt-minion.service\n{script}\n"
        return [
            build_deb(self.folder, "salt-common", "3008.4", command("salt-call")),
            build_deb(self.folder, "salt-minion", "3008.4", files, Depends="salt-common"),
        ]

    def install(self, *packages: Path) -> str:
        return self.sh('dpkg --install "$@"', *packages)

    def power_cycle(self) -> None:
        self.machine.kill()
        self.machine.start()
        self.machine.forward(self.master.port, self.master.publish_port)

    def publish(self, function: str | list[str], *args: Any, **kwargs: Any) -> Job:
        return self.master.publish([self.id], function, args, kwargs, tgt_type="list")

    def command(self, script: str) -> dict[str, Any]:
        """What `cmd.run_all` returns through the master."""
        return dict(self.publish("cmd.run_all", script, python_shell=True).wait().value)

    def answering_unit(self) -> str:
        """Waits until an agent answers the master, and names the service that it runs in."""
        since = self.master.events.mark()
        jids: list[str] = []

        def ask() -> Any:
            jids.append(self.publish("cmd.run", "cat /proc/self/cgroup").jid)
            tag = f"salt/job/*/ret/{self.id}"
            return self.master.events.find(tag, since, lambda load: load["jid"] in jids, timeout=5)

        return str(wait_for(ask, f"an answer from {self.id}").data["return"]).rpartition("/")[2]

    def show(self, unit: str, name: str) -> str:
        """A property of a systemd unit."""
        return self.sh('systemctl show --value --property "$2" "$1"', unit, name)

    def write_drop_in(self, service: str, settings: str) -> None:
        """Changes the `[Service]` section of a unit."""
        drop_in = f"/etc/systemd/system/{service}.service.d/test.conf"
        self.machine.write(drop_in, f"[Service]\n{settings}\n")
        self.sh("systemctl daemon-reload")
