"""The rest of `network` and `dnsutil`, in machines whose network leads nowhere."""

import json

import pytest

from files.support import template_of
from library.support import library_twins

#: Holds sockets open on loopback. It echoes datagrams, and notes the last one.
SERVER = """
import socket
listener = socket.create_server(("127.0.0.1", 7001))
client = socket.create_connection(("127.0.0.1", 7001), source_address=("127.0.0.1", 7002))
accepted = listener.accept()
echo = socket.socket(type=socket.SOCK_DGRAM)
echo.bind(("127.0.0.1", 7003))
open("/run/heard", "w").close()
while True:
    data, sender = echo.recvfrom(200)
    with open("/run/heard", "w") as heard:
        heard.write(data.hex())
    echo.sendto(data, sender)
"""
SETUP = f"""
ip link add eth0 address 02:00:00:00:00:01 type veth peer name wlan0 address 02:00:00:00:00:02
ip link set eth0 addrgenmode none up
ip link set wlan0 addrgenmode none up
ip address add 10.1.2.3/16 dev eth0
ip address add 10.2.0.1/24 dev eth0 label eth0:1
ip address add fd00::5/80 dev eth0 nodad
ip route add 172.16.0.0/12 via 10.1.0.1
ip neigh add 10.1.0.1 lladdr 02:00:00:00:00:09 dev eth0
ip neigh add fd00::1 lladdr 02:00:00:00:00:08 dev eth0 router
printf '10.1.2.3\\tpump.plant.test\\tpump\\n' >>/etc/hosts
echo 'pumps 7001/tcp valves' >>/etc/services
systemd-run --quiet python3 -c '{SERVER}'
until [ -e /run/heard ]; do sleep 0.05; done
"""
SNAPSHOT = "hostname; cat /etc/hostname /etc/hosts"

#: Stand-ins for programs that the machines lack, which print what Debian's do.
STAND_INS = {
    "netstat": """cat <<END
Active Internet connections (servers and established)
Proto Recv-Q Send-Q Local Address Foreign Address State       User  Inode  PID/Program name
tcp        0      0 0.0.0.0:22    0.0.0.0:*       LISTEN      0     1701   512/sshd: /usr/sbin
tcp6       0      4 ::1:7001      ::1:7002        ESTABLISHED 1000  1702   -
udp        0      0 0.0.0.0:68    0.0.0.0:*                   0     1703   401/dhclient
END""",
    "arp": "echo '? (10.1.0.1) at 02:00:00:00:00:09 [ether] PERM on eth0'",
    "dig": 'echo "; <<>> DiG <<>> $*"',
    "traceroute": """[ $1 != --version ] || exec echo 'Modern traceroute for Linux, version 2.1.2'
echo "traceroute to $1 (172.16.0.7), 30 hops max, 60 byte packets"
echo ' 1  gateway (10.1.0.1)  0.412 ms  0.380 ms  0.366 ms'
echo ' 2  * * *'
[ $1 = steady ] || echo ' 3  * 172.16.0.1 (172.16.0.1)  9.100 ms *'""",
    "ethtool": r"""[ $2 = eth0 ] || { echo 'netlink error: Operation not supported' >&2; exit 1; }
[ $1 = -g ] || exit 0
printf 'Ring parameters for eth0:\nPre-set maximums:\nRX:\t\t4096\nRX Mini:\tn/a\n'
printf 'Current hardware settings:\nRX:\t\t256\nRX Jumbo:\t0\nTX Push:\toff\n'""",
}

ZONE = """$ORIGIN plant.test.
$TTL 3600
@ 1D IN SOA ns.plant.test. admin.plant.test. ( ; the start
    2024010201 ; serial
    3H 900 2W 1D )
    IN NS ns.plant.test.
@ IN NS ns.other.test.
@ IN MX 10 mail.plant.test.
pump IN A 10.0.3.7
valve.plant.test. 300 IN AAAA fd00::7
www IN CNAME pump
"""


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def same_calls(twins, module, calls):
    twins.write("/tmp/calls", template_of([f"{module}.{call}" for call in calls]))
    return list(twins.same("slsutil.renderer", "/tmp/calls").values())


def test_addresses_neighbours_and_sockets(twins):
    sockets = "netstat() | rejectattr('state', 'defined') | map(attribute='local-address') | list"
    results = same_calls(twins, "network", [
        "active_tcp().values() | sort(attribute='local_port')",
        *(f"netstat() | map(attribute='{key}') | reject('none') | map('string') | sort"
          for key in ("proto", "user", "program", "remote-address", "recv-q")),
        sockets,
        *("ipaddrs()", "ipaddrs6('eth0')", "ifacestartswith('10.')", "iphexval('10.0.0.255')"),
        *("ip_networks()", "ip_networks('l*', True, True)", "ip_networks6(verbose=True)"),
        *("get_route('172.16.0.7')", "get_route('10.1.9.9')", "get_route('fd00::9')", "fqdns()"),
        *("ip_neighs()", "ip_neighs6()", "ipneighs()", "ipneighs6()", "get_bufsize('eth0')"),
        *("connect('127.0.0.1', 7001)", "connect('localhost', 'valves', family='ipv4')"),
        *("connect('127.0.0.1', 7009, timeout=1)", "connect('127.0.0.1', 7001, family='ipv6')"),
        *("connect('', 1)", "connect('localhost')", "wol('02-00-00-00-00-0a', '127.0.0.1', 7003)"),
    ])  # fmt: skip
    assert [connection["local_port"] for connection in results[0]] == [7001, 7002]
    assert {"fqdns": ["pump.plant.test"]} in results
    heard = twins.sh("until [ -s /run/heard ]; do sleep 0.05; done; cat /run/heard")
    assert heard == "ff" * 6 + "02000000000a" * 16
    for port, answers in (7003, True), (7009, False):
        outcome = twins.oracle.pinch("network.connect", "127.0.0.1", port, proto="udp")
        assert outcome.value["result"] is answers


def test_what_other_programs_print(twins):
    for name, script in STAND_INS.items():
        twins.write(f"/sbin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    twins.reload_stock()
    results = same_calls(twins, "network", [
        *("arp()", "netstat()", "dig('pump.test')", "traceroute('steady')"),
        *("get_bufsize('eth0')", "get_bufsize('lo')", "mod_bufsize('lo', rx=1)"),
        *("mod_bufsize('eth0', tx=8, rx=512)", "mod_bufsize('eth0')"),
    ])  # fmt: skip
    assert results[0] == {"02:00:00:00:00:09": "10.1.0.1"}
    partial = {"count": 3, "hostname": "172.16.0.1", "ip": "172.16.0.1", "ms1": 9.1}
    assert twins.oracle.pinch("network.traceroute", "lossy").value[2] == partial
    twins.sh("cd /sbin; rm " + " ".join(STAND_INS))


def test_renaming_the_host(twins):
    assert twins.same("network.mod_hostname", "pump-7") is True
    printed = twins.sh(f"({SNAPSHOT}) | tr '\\t' ' '")
    assert printed.count("pump-7") == 3 and "machine" not in printed
    machine = twins.pinch_machine
    for old, expected in ("pump", b"1  new\tpump.lan # pump \xff\n"), ("localhost", b"1  pump\t"):
        machine.write("/etc/hosts", b"1  pump\tpump.lan # pump \xff\n2 localhost\n")
        machine.write("/etc/hostname", f"{old}\n")
        assert twins.oracle.pinch("network.mod_hostname", "new").value is True
        hosts = machine.path("/etc/hosts").read_bytes()
        assert hosts.startswith(expected) and hosts.endswith(b"2 localhost\n")


def test_hosts_files_and_zones(twins):
    twins.write("/srv/hosts", "# plant\n10.0.0.1 a b\n\n10.0.0.2 c\n10.0.0.1 d\n")
    twins.write("/srv/zone", ZONE)
    results = same_calls(twins, "dnsutil", [
        *("parse_zone('/srv/zone')", "parse_zone('/srv/none')", "parse_hosts('/srv/none')"),
        *("hosts_append('/srv/hosts', '10.0.0.1', 'a,e')", "parse_hosts(hosts='::1 six')"),
        *("hosts_append('/srv/hosts', '10.0.0.2', 'c')", "hosts_remove('/srv/hosts', 'b,c')"),
        *("parse_hosts('/srv/hosts')", "serial()", "serial('plant', True)"),
        *("serial('plant', update=True)", "serial('plant')"),
    ])  # fmt: skip
    assert results[0]["A"] == {"pump.plant.test.": "10.0.3.7"}
    assert results[7] == {"10.0.0.1": ["a", "d", "e"]}
    assert results[-1].endswith("02")


def test_nothing_is_lost_from_hosts_files_and_zones(oracle, tmp_path):
    (hosts := tmp_path / "hosts").write_bytes(b"1\t a  # \xff b\n2 b c # d\n3 b # gone\n4\n")
    assert oracle.pinch("dnsutil.hosts_remove", hosts, "b,d").status == 0
    assert hosts.read_bytes() == b"1\t a  # \xff b\n2 c # d\n4\n"
    more = '@ IN MX 20 spare\nkey 60 IN TXT "a; (b)"\n    A 10.0.3.8\n'
    (zone := tmp_path / "zone").write_text(ZONE.replace("900", "1h30m") + more)
    found = oracle.pinch("dnsutil.parse_zone", zone).value
    assert [record["priority"] for record in found["MX"]] == ["10", "20"]
    assert found["TXT"] == {"key.plant.test.": '"a; (b)"'}
    assert found["A"]["key.plant.test."] == "10.0.3.8" and found["RETRY"] == 5400


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("network.mod_hostname", json.dumps("a\nb")), "is not a host name"),
        (("network.traceroute", "host=-F"), "is not a host name"),
        (("network.get_route", "10.0.0.1; id"), "does not appear to be"),
        (("network.get_route", "192.168.0.1"), "unreachable"),
        (("network.wol", "02:00", "127.0.0.1", "7003"), "Invalid MAC address"),
        (("network.connect", "127.0.0.1", "7001", "proto=sctp"), "tcp or udp"),
        (("dnsutil.hosts_append", "/srv/hosts", "::1", json.dumps("a\n::2 b")), "cannot contain"),
        (("dnsutil.parse_zone", "/etc/hostname"), "/etc/hostname, line 1"),
    ],
)
def test_bad_input_is_named(twins, words, complaint):
    outcome = twins.oracle.pinch(*words)
    assert outcome.status != 0 and complaint in outcome.stderr
