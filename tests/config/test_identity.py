"""The minion's id. Each made-up host is a set of namespaces, with no network."""

import sys

import pytest

from config.support import Folder, ask_stock
from harness import Tree

ENTER_HOST = """
for file in hosts hostname resolv.conf nsswitch.conf; do
    mount --bind "$0/$file" "/etc/$file"
done
hostname "$(cat "$0/hostname")"
ip link set lo up
exec "$@"
"""

# The socket stays open in the command that follows, and nothing reads from it.
HOLD_THE_DNS_PORT = """
import os, socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
server.set_inheritable(True)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def host(path, name, hosts):
    """The words that run a command on a host of this name."""
    etc = Tree(path)
    etc.write("hostname", f"{name}\n")
    etc.write("hosts", f"127.0.0.1 localhost\n{hosts}\n")
    etc.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    etc.write("nsswitch.conf", "hosts: files dns\n")
    namespaces = ["--map-root-user", "--uts", "--mount", "--net"]
    return ["unshare", *namespaces, "sh", "-ec", ENTER_HOST, str(path)]


@pytest.mark.parametrize(
    ("name", "hosts", "expected"),
    [
        ("Pump", "127.0.1.1 Pump Pump.barn.Example.org", "Pump.barn.Example.org"),
        ("raspberrypi", "", "raspberrypi"),
        ("localhost", "127.0.1.1 valve # the only name", "valve"),
    ],
)
def test_a_generated_id_is_that_of_stock(tmp_path, name, hosts, expected):
    files = [
        {"minion_id": ""},
        {"minion_id": "localhost", "minion": "minion_id_lowercase: true"},
        {"minion": "minion_id_caching: false\nminion_id_remove_domain: true"},
        {"minion_id": "", "minion": "minion_id_remove_domain: example.org\nappend_domain: lan"},
    ]
    folders = [Folder(tmp_path / str(number), each) for number, each in enumerate(files)]
    wrapper = host(tmp_path / "host", name, hosts)
    stock = ask_stock("options", [[folder.path / "minion"] for folder in folders], wrapper=wrapper)
    ids = [folder.options(wrapper)["id"] for folder in folders]
    assert ids == [options["id"] for options in stock]
    assert ids[0] == expected


def test_a_silent_resolver_does_not_hold_up_the_start(tmp_path):
    wrapper = [*host(tmp_path / "host", "pump", ""), sys.executable, "-c", HOLD_THE_DNS_PORT]
    done = Folder(tmp_path, {"minion_id": ""}).call("test.ping", wrapper=wrapper)
    assert done.stdout == "local:\n    True\n"
    assert "the resolver is silent, so the id is based on 'pump'" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_not_part_of_the_id(tmp_path, encoding):
    folder = Folder(tmp_path, {"minion_id": "valve\r\n".encode(encoding)})
    assert folder.options()["id"] == "valve"


@pytest.mark.parametrize(("typed", "in_salt"), [("0042", "42"), ("1.10", "1.1"), ("no", "False")])
def test_an_id_stays_as_typed_and_the_difference_is_reported(tmp_path, typed, in_salt):
    folder = Folder(tmp_path, {"minion": f"id: {typed}"})
    assert folder.options()["id"] == typed
    [warning] = folder.warnings()
    assert f"minion:1: id: taken as typed, '{typed}', where Salt reads '{in_salt}'" in warning
