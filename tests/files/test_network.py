"""`network`, beside stock Salt."""

import json
import os
import socket
import subprocess

import pytest

from files.support import template_of
from harness import pinch_command, salt_program

SETUP = """
ip link set lo up
ip link add eth0 address 02:00:00:00:00:01 type veth peer name wlan0 address 02:00:00:00:00:02
ip link set eth0 addrgenmode none up
ip link set wlan0 addrgenmode none up
ip address add 10.1.2.3/16 brd + dev eth0
ip address add 10.1.2.4/16 dev eth0 label eth0:1
ip address add 9.9.9.9/24 dev wlan0
ip address add fd00::5/64 dev eth0 nodad
ip route add default via 10.1.0.1
ip route add 172.16.0.0/12 via 9.9.9.1
ip route add 192.168.7.7 dev wlan0
ip route add default via fd00::1
exec "$@"
"""
ON_THE_DEVICE = [
    "interfaces()",
    *(f"{f}('{name}')" for f in ("interface", "interface_ip", "hw_addr") for name in ("eth0", "x")),
    *("ip_addrs()", "ip_addrs('e*,lo', True)", "ip_addrs(['wlan0'])", "ip_addrs(type='public')"),
    *("ip_addrs(cidr='10.0.0.0/8')", "ip_addrs6()", "ip_addrs6(include_loopback=True)"),
    *("subnets()", "subnets('wlan0')", "subnets6()"),
    *(f"in_subnet('{net}')" for net in ("10.0.0.0/8", "127.0.0.0/8", "10.1.2.3/8", "fd00::/8")),
    "default_route('inet')",
]


def in_namespace(program, minion, calls):
    """The results of the calls on a network of their own, which leads nowhere."""
    template = minion.root / "calls"
    template.write_text(template_of([f"network.{call}" for call in calls]))
    namespace = ["unshare", "--map-root-user", "--net", "sh", "-ec", SETUP, "sh"]
    words = ["-c", minion.config.path, "--out=json", "slsutil.renderer", template]
    done = subprocess.run([*namespace, *program, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["local"]


def test_interfaces_and_addresses(oracle):
    stock = in_namespace([salt_program("salt-call")], oracle.stock_minion, ON_THE_DEVICE)
    pinch = in_namespace([*pinch_command(), "call"], oracle.pinch_minion, ON_THE_DEVICE)
    assert pinch == stock
    assert pinch["network.ip_addrs()"] == ["9.9.9.9", "10.1.2.3", "10.1.2.4"]


def test_routes(make_minion):
    calls = ["routes('inet')", "default_route()"]
    routes, default = in_namespace([*pinch_command(), "call"], make_minion(), calls).values()
    assert [" ".join(route.values()) for route in routes] == [
        "inet 0.0.0.0 10.1.0.1 0.0.0.0 UG eth0",
        "inet 9.9.9.0 0.0.0.0 255.255.255.0 U wlan0",
        "inet 10.1.0.0 0.0.0.0 255.255.0.0 U eth0",
        "inet 172.16.0.0 9.9.9.1 255.240.0.0 UG wlan0",
        "inet 192.168.7.7 0.0.0.0 255.255.255.255 UH wlan0",
    ]
    assert [(route["destination"], route["gateway"]) for route in default] == [
        ("0.0.0.0", "10.1.0.1"),
        ("::/0", "fd00::1"),
    ]


def test_arithmetic_and_names(oracle, tmp_path):
    ips = ["10.1.2.3", "8.8.8.8", "100.64.0.1", "127.0.0.2", "255.255.255.255", "::1", "fe80::1"]
    nets = [
        "10.1.2.3/20",
        "10.1.2.3",
        "0.0.0.0/0",
        "10.0.0.0/0.0.255.255",
        "2001:db8::5/48",
        "::/0",
    ]
    calls = [
        *(f"{f}('{ip}')" for f in ("reverse_ip", "is_private", "is_loopback") for ip in ips),
        *(f"{f}('{net}')" for f in ("calc_net", "convert_cidr") for net in nets),
        *(f"ip_in_subnet('{ip}', '{net}')" for ip in ips for net in nets),
        *("calc_net('10.1.2.3', '255.255.0.0')", "calc_net('10.1.2.3', 8)"),
        *("ip_in_subnet(['8.8.8.8', '10.0.0.1'], '10.0.0.0/8')", "get_hostname()", "get_fqdn()"),
    ]
    (template := tmp_path / "calls").write_text(template_of([f"network.{c}" for c in calls]))
    results = oracle.same("slsutil.renderer", template)
    assert results["network.get_hostname()"] == socket.gethostname()


@pytest.mark.parametrize("words", [("calc_net", "10.0.0.0/33"), ("reverse_ip", "10.0.0.256")])
def test_a_bad_address_is_named(make_minion, words):
    done = make_minion().call(f"network.{words[0]}", words[1])
    assert f"'{words[1]}' does not appear to be" in done.stderr
    assert done.returncode != 0


def test_ping_gets_its_arguments(make_minion, tmp_path):
    # A stand-in, since the real one needs a privilege and takes seconds.
    (ping := tmp_path / "ping").write_text('#!/bin/sh\necho "$@"\ntest "$3" != silent\n')
    ping.chmod(0o755)
    minion = make_minion(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "-W 3 -c 4 ::1" in minion.call("network.ping", "::1", "3").stdout
    assert "True" in minion.call("network.ping", "127.0.0.1", "return_boolean=True").stdout
    assert "False" in minion.call("network.ping", "silent", "return_boolean=True").stdout
    assert "not a host name" in minion.call("network.ping", "host=-f").stderr
