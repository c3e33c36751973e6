"""Every grain, on each kind of device, against stock Salt on the same device."""

import platform

import pytest

from grains import devices
from grains.comparison import assert_alike, common_grains, grains_of, picked
from grains.devices import ethernet, lines
from grains.machine import Link

# Stock Salt decides every value. Those named here show that both saw the fixture.
CASES = {
    "PI_OS_32": {
        "os": "Raspbian",
        "os_family": "Debian",
        "osfinger": "Raspbian-12",
        "osarch": "armhf",
        "cpuarch": {"x86_64": "i686", "aarch64": "armv8l"}.get(platform.machine(), "armv7l"),
        "cpu_model": "ARMv7 Processor rev 4 (v7l)",
        "virtual": "physical",
    },
    "PI_OS_32_ON_64": {"os": "Raspbian", "osarch": "armhf", "cpuarch": platform.machine()},
    "PI_OS_64": {
        "osfinger": "Debian-12",
        "osarch": "arm64",
        "cpu_model": "Unknown",
        "productname": "Raspberry Pi 4 Model B Rev 1.4",
        "ssds": ["mmcblk0"],
        "fqdn_ip4": ["127.0.1.1"],
    },
    "DEBIAN_PC": {
        "domain": "plant.test",
        "num_gpus": 1,
        "efi-secure-boot": True,
        "mdadm": ["md0", "md1"],
        "lvm": {"data": ["a", "b"], "idle": []},
    },
    "UBUNTU_VM": {"osfinger": "Ubuntu-24.04", "osrelease_info": [24, 4], "virtual": "kvm"},
    "DEBIAN_TESTING_IN_DOCKER": {"osarch": "riscv64", "init": "tini", "virtual": "container"},
    "OLD_BOARD_IN_CHROOT": {"osarch": "armel", "serialnumber": "M9-0042", "virtual": "virtual"},
    "FEDORA_IN_LXC": {"os_family": "RedHat", "osarch": "aarch64", "virtual_subtype": "LXC"},
    "EMPTY": {"num_cpus": 0, "swap_total": 0, "machine_id": None, "ip_gw": False},
}


@pytest.mark.parametrize("name", CASES)
def test_a_device(build, name):
    grains = common_grains(build(getattr(devices, name)))
    assert picked(grains, CASES[name]) == CASES[name]


def test_the_machine_that_runs_the_tests(make_oracle):
    oracle = make_oracle()
    assert_alike(oracle.pinch("grains.items").value, oracle.stock("grains.items").value)


def test_an_unusual_network(build):
    network = [
        *ethernet("eth0", 1),
        "address add 192.0.2.70/24 broadcast + dev eth0",
        "address add 192.0.2.8/24 dev eth0 label eth0:1",
        "address add 198.51.100.1/25 dev eth0",
        "address add 2001:db8::10/64 dev eth0 nodad",
        "address add 2001:db8::9/64 dev eth0 nodad",
        "link add wlan0 address 02:00:00:00:00:02 type veth peer far address 02:00:00:00:00:03",
        "address add 192.0.2.70/24 dev wlan0",
        *ethernet("vpn", 4),
        "address add 203.0.113.2 peer 203.0.113.1/32 dev vpn",
        "route add default via 192.0.2.1 metric 600",
        "route add default dev vpn metric 50",
        "route add default via 192.0.2.2 table 7",
        "route add default via 2001:db8::1",
    ]
    hosts = lines(
        "# 192.0.2.1 wrong.test pump",
        "nonsense pump",
        "192.0.2.70 Pump.Plant.test PUMP",
        "192.0.2.8 spare spare.plant.test pump.plant.test",
        "::1 localhost pump.plant.test",
    )
    resolv_conf = lines(
        "; a comment",
        "NameServer 127.0.0.1 # ours",
        "nameserver 127.0.0.1",
        "domain plant.test",
        "search old.test",
        "search a.test b.test ;c.test",
        "sortlist 198.51.100.0/255.255.255.0 192.0.2.128/25 10.1.2.3",
        "options ndots:2 rotate",
        "options",
    )
    files = {"etc/hosts": hosts, "etc/resolv.conf": resolv_conf}
    machine = build(devices.PI_OS_64.but(hostname="pump", network=network, files=files))
    grains = common_grains(machine, enable_fqdns_grains=True)
    assert grains["ip_interfaces"]["eth0"][-1] == "192.0.2.8"
    assert (grains["ip4_gw"], grains["ip6_gw"]) == (True, "2001:db8::1")
    assert grains["fqdns"] == ["pump.plant.test", "spare.plant.test"]

    provisional = grains_of(machine.pinch(disable_grains=["resolver"]))
    for name in ("fqdn", "host", "domain", "fqdn_ip4", "fqdn_ip6"):
        assert provisional[name] == grains[name], name


def test_options_and_odd_name_servers(build):
    servers = ("nameserver 2001:DB8:0::53", "nameserver fe80::1%eth0", "nameserver nonsense")
    machine = build(devices.DEBIAN_PC.but(files={"etc/resolv.conf": lines(*servers)}, network=[]))
    grains = common_grains(machine, enable_gpu_grains=False, append_domain="plant.test")
    assert grains["dns"]["nameservers"] == ["2001:db8::53", "fe80::1%eth0"]
    assert (grains["gpus"], grains["append_domain"]) == ([], "plant.test")


def test_damaged_files_cost_only_their_own_grains(build):
    whole = grains_of(build(devices.DEBIAN_PC).pinch())
    noise = b'\xff\xfe=:"\0\n : \nMemTotal: lots\nprocessor\nVERSION_ID="\\\n=\n'
    names = [
        name
        for name, content in devices.DEBIAN_PC.files.items()
        if isinstance(content, str | bytes) and name not in ("etc/nsswitch.conf", "etc/host.conf")
    ]
    files = {**dict.fromkeys(names, noise), "proc/cpuinfo": Link("/dev/zero")}
    programs = dict.fromkeys(["systemctl", "lspci", "lvm"], "printf '\\377'; exit 3")
    with build(devices.DEBIAN_PC.but(files=files, programs=programs)).pinch() as minion:
        assert minion.call("--local", "grains.items").stderr == ""
        damaged = grains_of(minion)
    assert whole.keys() - damaged.keys() == {"osmajorrelease"}
    assert (damaged["mem_total"], damaged["num_cpus"]) == (0, 0)
    assert damaged["ipv4"] == whole["ipv4"]
