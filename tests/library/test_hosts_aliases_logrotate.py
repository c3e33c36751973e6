"""The hosts, aliases and logrotate modules and their states."""

import os

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

SETUP = r"""
cat >>/etc/hosts <<END
# devices
192.0.2.1 pump pump.lan # cellar
192.0.2.2 fan
192.0.2.3 moved
192.0.2.4 old stays
192.0.2.5 gone
192.0.2.6 one
192.0.2.7 lamp
END
printf '# mail\npostmaster: root\nwww: root  # web\nold: root\n' >/etc/aliases
printf '#!/bin/sh\necho run >>/tmp/newaliases\n' >/usr/local/bin/newaliases
chmod +x /usr/local/bin/newaliases; touch /tmp/newaliases
printf '/var/log/pump.log {\n  daily\n  rotate 3\n  missingok\n' >/etc/logrotate.d/pump
printf '  postrotate\n    true\n  endscript\n}\n' >>/etc/logrotate.d/pump
"""
# Salt respaces lines that it does not change.
SNAPSHOT = """
awk 'NF { $1 = $1; print }' /etc/hosts /etc/logrotate.conf /etc/logrotate.d/pump
cat /etc/aliases /tmp/newaliases
"""


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def host(name, ip, **arguments):
    return state("host.present", name=name, ip=ip, **arguments)


def rotation(key, value, **arguments):
    return state("logrotate.set", key=key, value=value, **arguments)


def test_states(twins):
    log = "/var/log/pump.log"
    first, second = twins.converge({
        "new": host("valve", "2001:db8::1", comment="north"),
        "second": host("fan.lan", "192.0.2.2"),
        "same": host("pump", "192.0.2.1", comment="cellar"),
        "noted": host("lamp", "192.0.2.7", comment="hall"),
        "spread": host("pump.lan", ["192.0.2.1", "192.0.2.9"]),
        "clean": host("moved", "192.0.2.30", clean=True),
        "twice": host("stays", "192.0.2.40"),
        "old": state("host.absent", ip="192.0.2.4"),
        "gone": state("host.absent", ip="192.0.2.5"),
        "192.0.2.6": state("host.only", hostnames=["two", "three"]),
        "192.0.2.60": state("host.only", hostnames="sixty"),
        "192.0.2.61": state("host.only", hostnames=[]),
        "root": state("alias.present", target=["pi", "ops@example.org"]),
        "www": state("alias.present", target="pi"),
        "no-alias": state("alias.absent", name="old"),
        "global": rotation("rotate", "6"),
        "bare": rotation("compress", True),
        "unset": rotation("create", False),
        "inner": rotation(log, "rotate", setting=9),
        "added": rotation(log, "su", setting="root adm"),
        "dropped": rotation(log, "missingok", setting=False),
        "block": rotation("/var/log/fan.log", "weekly", setting=True),
    })  # fmt: skip
    assert changed(first) == set(first) - {"same", "192.0.2.61"}
    assert not failed(first) and not changed(second)
    assert "192.0.2.4." in first["twice"]["warnings"][0]


def test_functions(twins):
    for expected, function, *arguments in [
        (True, "hosts.set_host", "192.0.2.80", "a b", "why"),
        (True, "hosts.add_host", "192.0.2.80", "c"),
        (True, "hosts.rm_host", "192.0.2.80", "a"),
        (True, "hosts.set_comment", "192.0.2.80", "because"),
        (["b", "c"], "hosts.get_alias", "192.0.2.80"),
        ("192.0.2.80", "hosts.get_ip", "c"),
        (True, "hosts.has_pair", "192.0.2.80", ["c", "b"]),
        (True, "aliases.set_target", "ops", "a, b"),
        (True, "aliases.has_target", "ops", ["a", "b"]),
        (True, "aliases.rm_alias", "postmaster"),
        ("", "aliases.get_target", "postmaster"),
        (True, "logrotate.set", "/var/log/pump.log", "size", "1M"),
        ("1M", "logrotate.get", "/var/log/pump.log", "size"),
    ]:
        assert twins.same(function, *arguments) == expected
    assert twins.same("hosts.list_hosts")["comment-0"] == ["# devices"]
    assert twins.same("aliases.list_aliases")["ops"] == "a, b"
    assert twins.same("logrotate.show_conf")["/var/log/pump.log"]["postrotate"] == ["true"]
    twins.check_alike()


@pytest.fixture
def files(twins):
    """Writes files on Pinch's machine alone, and puts back what they were."""
    machine = twins.pinch_machine
    machine.sh("tar cf /tmp/saved.tar /etc/hosts /etc/aliases /etc/logrotate.* /tmp/newaliases")
    yield machine
    machine.sh("rm /etc/logrotate.d/*; tar xf /tmp/saved.tar -C /")


def test_other_lines_keep_every_byte(twins, files):
    edits = {
        "/etc/hosts": (
            b"192.0.2.1  a # caf\xe9\n\n192.0.2.2 b # x # y\n192.0.2.1 c # second\n",
            b"192.0.2.1  a # caf\xe9\n\n192.0.2.2 b # x # y\n192.0.2.1\t\tc d\t\t# second\n",
        ),
        "/etc/aliases": (
            b"team: ann,\n\tbob\n\n  # caf\xe9\nops: a,\n b\nlast:x",
            b"team: ann,\n\tbob\n\n  # caf\xe9\nops: c\nlast:x\n",
        ),
        "/etc/logrotate.d/pump": (
            b"/a.log /b.log {\n\t# caf\xe9\n\trotate 3\n\tsize=1k\n}\ncompresscmd /bin/xz\n",
            b"/a.log /b.log {\n\t# caf\xe9\n\trotate 0\n\tsize 2k\n"
            b"\tprerotate\n\t    true ${x}\n\tendscript\n}\ncompresscmd /bin/xz\n",
        ),
        "/etc/logrotate.d/pump.dpkg-old": (b"/b.log {\n}\n", b"/b.log {\n}\n"),
    }
    for path, (before, _) in edits.items():
        files.path(path).write_bytes(before)
    files.sh("chown root:adm /etc/aliases; chmod 640 /etc/aliases")
    states = {
        "host": host("d", "192.0.2.1"),
        "ops": state("alias.present", target="c"),
        "zero": rotation("/b.log", "rotate", setting=0),
        "size": rotation("/a.log /b.log", "size", setting="2k"),
        "script": rotation("/a.log", "prerotate", setting="true ${x}"),
    }
    assert changed(twins.apply_with_pinch(states)) == set(states)
    assert not changed(twins.apply_with_pinch(states))
    for path, (_, after) in edits.items():
        assert files.path(path).read_bytes() == after
    assert files.sh("stat -c '%G %a' /etc/aliases").strip() == "adm 640"
    assert twins.oracle.pinch("aliases.get_target", "team").value == "ann, bob"


def test_a_mounted_file_is_edited_in_place(twins, files):
    files.write("/tmp/mounted", "192.0.2.1 a-long-name\n")
    files.sh("mount --bind /tmp/mounted /etc/hosts")
    try:
        assert twins.oracle.pinch("hosts.add_host", "192.0.2.2", "b").value is True
        assert files.sh("cat /tmp/mounted") == "192.0.2.1 a-long-name\n192.0.2.2\t\tb"
        assert twins.oracle.pinch("hosts.rm_host", "192.0.2.1", "a-long-name").value is True
        assert files.sh("cat /tmp/mounted") == "192.0.2.2\t\tb"
        assert ".pinch-tmp" not in files.sh("ls -a /etc")
    finally:
        files.sh("umount /etc/hosts")


def test_extended_attributes_stay(twins, files):
    path = files.path("/etc/aliases")
    os.setxattr(path, "user.note", b"kept")
    assert twins.oracle.pinch("aliases.set_target", "noted", "pi").value is True
    assert "noted: pi" in path.read_text()
    assert os.getxattr(path, "user.note") == b"kept"


def test_bad_input_changes_nothing(twins, files):
    files.write("/etc/logrotate.d/torn", "# half\nmaxage 3\n/c.log {\n  daily\n")
    files.write("/tmp/loop.conf", "include /tmp/loop.conf\n")
    before = files.sh(SNAPSHOT)
    cases = {
        "Invalid IP Address": host("pump", ["192.0.2.90", "192.0.2.999"]),
        "A host name cannot contain a line": host("a\n192.0.2.1 b", "192.0.2.90"),
        "A comment cannot": host("a", "192.0.2.90", comment="x\n192.0.2.1 b"),
        "cannot contain '#'": state("host.only", name="192.0.2.1", hostnames=["a#b"]),
        "a list, not None": state("host.only", name="192.0.2.1", hostnames=None),
        "or a list, not None": host("pump", None, clean=True),
        "A target cannot": state("alias.present", name="a", target="b\nroot: c"),
        "cannot contain ':'": state("alias.present", name="a:b", target="c"),
        "empty string": state("alias.present", name="a", target=""),
        "of a directive cannot": rotation("rotate", "1\ncompress"),
        "includes a dict": rotation("/var/log/pump.log", "daily"),
        "torn, line 3": rotation("maxage", 4),
        "16 deep": rotation("rotate", 1, conf_file="/tmp/loop.conf"),
        "cannot read /tmp/none": rotation("rotate", 1, conf_file="/tmp/none"),
    }
    for cause, result in twins.apply_with_pinch(cases).items():
        assert result["result"] is False and cause in result["comment"], result
    assert files.sh(SNAPSHOT) == before
