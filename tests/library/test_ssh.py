"""The ssh module and its states. Scans go to an sshd that each machine runs on loopback."""

import base64
import hashlib

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

SERVER = "127.0.0.1"
SETUP = """
systemctl stop ssh
for user in ann bob cat dan eve; do useradd -m $user; done
useradd homeless
mkdir -p /srv/keys /run/sshd
"""
SNAPSHOT = r"""
find /home/[a-d]* /srv/keys -name '.[bp]*' -o -printf '%p %u %g %m\n' | sort
find /home/[a-d]*/.ssh /srv/keys -type f 2>/dev/null | sort | xargs -r tail -n +1 |
    sed 's/^|1|[^ ]*/HASHED/'
"""
SSHD = f"""
ListenAddress {SERVER}:22
ListenAddress {SERVER}:2222
HostKey /srv/ssh_host_ed25519_key
HostKey /srv/ssh_host_ecdsa_key
PidFile /run/test-sshd.pid
"""


def make_key(number):
    return base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes([number]) * 32).decode()


KEYS = [make_key(number) for number in range(10)]
LINES = [f"ssh-ed25519 {key} user{number}" for number, key in enumerate(KEYS)]


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        for kind in "ed25519", "ecdsa":
            path = f"/srv/ssh_host_{kind}_key"
            twins.pinch_machine.sh(f"ssh-keygen -q -N '' -t {kind} -f {path}")
            for name in path, f"{path}.pub":
                twins.stock_machine.write(name, twins.pinch_machine.path(name).read_text(), 0o600)
        twins.write("/srv/sshd_config", SSHD)
        twins.sh("/usr/sbin/sshd -f /srv/sshd_config")
        yield twins


@pytest.fixture(scope="module")
def fingerprint(twins):
    key = twins.sh("cat /srv/ssh_host_ed25519_key.pub").split()[1]
    return hashlib.sha256(base64.b64decode(key)).digest().hex(":")


def give(machines, user, name, *lines):
    machines.sh(f"install -d -o {user} -g {user} -m 700 /home/{user}/.ssh")
    machines.write(f"/home/{user}/.ssh/{name}", "".join(f"{line}\n" for line in lines), 0o600)
    machines.sh(f"chown {user}: /home/{user}/.ssh/{name}")


def auth(function, name, user, **arguments):
    return state(f"ssh_auth.{function}", name=name, user=user, **arguments)


def known(name, **arguments):
    return state("ssh_known_hosts.present", name=name, **arguments)


def test_authorised_keys(twins):
    give(twins, "bob", "authorized_keys", "# mine", *LINES[:4])
    give(twins, "cat", "authorized_keys", *LINES[:2])
    twins.serve("team", f"# team\n{LINES[5]}\nno-pty {LINES[6]}\n".encode())
    twins.serve("leaver", LINES[3].encode())
    twins.serve("empty", b"no keys\n")
    first, second = twins.converge({
        "bare": auth("present", KEYS[0], "ann", enc="ed25519"),
        "line": auth("present", f'from="192.0.2.1,192.0.2.2",no-pty {LINES[1]}', "ann"),
        "team": auth("present", "team", "ann", source="salt://team"),
        "apart": auth("present", LINES[2], "ann", config="/srv/keys/%u", options=["no-pty"]),
        "same": auth("present", LINES[0], "bob"),
        "updated": auth("present", KEYS[1], "bob", enc="ed25519", comment="two words"),
        "removed": auth("absent", LINES[2], "bob"),
        "leaver": auth("absent", "leaver", "bob", source="salt://leaver"),
        "never": auth("absent", KEYS[9], "nobody-known"),
        "managed": auth("manage", "all", "cat", ssh_keys=[LINES[1], LINES[7]]),
        "homeless": auth("present", LINES[0], "homeless"),
        "stranger": auth("present", LINES[0], "nobody-known"),
        "empty": auth("present", "empty", "ann", source="salt://empty"),
    })  # fmt: skip
    assert failed(first) == {"homeless", "stranger", "empty"}
    assert changed(first) == set(first) - failed(first) - {"same", "never"} and not changed(second)

    assert len(twins.same("ssh.auth_keys", "ann", fingerprint_hash_type="md5")) == 4
    assert set(twins.same("ssh.auth_keys")) == {"ann", "bob", "cat"}
    for expected, function, *arguments in [
        ("update", "check_key", KEYS[1], "ed25519", "other", []),
        ("Invalid public key", "set_auth_key", "not-base64"),
        ("new", "set_auth_key", KEYS[8], "ed25519"),
        ("Key removed", "rm_auth_key", KEYS[8]),
        ("new", "set_auth_key_from_file", "salt://team"),
        ({KEYS[5]: "exists", KEYS[6]: "exists"}, "check_key_file", "salt://team"),
        ("Key removed", "rm_auth_key_from_file", "salt://team"),
    ]:
        assert twins.same(f"ssh.{function}", "cat", *arguments) == expected
    twins.check_alike()


def test_known_hosts(twins, fingerprint):
    hosts = ["# mine", *(f"host{number} ssh-ed25519 {KEYS[number]}" for number in range(3))]
    give(twins, "bob", "known_hosts", *hosts)
    clear = {"enc": "ssh-ed25519", "hash_known_hosts": False}
    first, second = twins.converge({
        "hashed": known("pump", user="dan", key=KEYS[0], enc="ssh-ed25519"),
        "same": known("host0", user="bob", key=KEYS[0], **clear),
        "replaced": known("host1", user="bob", key=KEYS[4], **clear),
        "port": known("host0", user="bob", key=KEYS[5], port=2222, **clear),
        "host2": state("ssh_known_hosts.absent", user="bob"),
        "pinned": known(SERVER, user="cat", fingerprint=fingerprint, port=2222, **clear),
        "scanned": known(SERVER, user="cat", **clear),
        "mismatch": known(SERVER, user="ann", fingerprint="00:11", **clear),
        "no-such-type": known(SERVER, user="ann", enc="rsa"),
        "hashed-port": known(SERVER, user="ann", port=2222),
        "relative": known(SERVER, config="known_hosts"),
    })  # fmt: skip
    assert failed(first) == {"mismatch", "no-such-type", "hashed-port", "relative"}
    assert changed(first) == set(first) - failed(first) - {"same"} and not changed(second)

    scanned = twins.same("ssh.recv_known_host_entries", SERVER, "ed25519", 2222, False)
    assert scanned[0]["fingerprint"] == fingerprint
    assert twins.same("ssh.get_known_host_entries", "cat", SERVER, port=2222) == scanned
    assert twins.same("ssh.check_known_host", "dan", "pump", KEYS[1]) == "update"
    assert twins.same("ssh.set_known_host", "bob", "host0", key=KEYS[0], **clear)["keys"]
    assert twins.same("ssh.rm_known_host", "bob", "host0", port=2222)["status"] == "removed"
    assert twins.same("ssh.rm_known_host", "ann", "host0")["status"] == "error"
    assert twins.same("ssh.hash_known_hosts", "bob")["status"] == "updated"
    twins.check_alike()


def test_key_files(twins):
    give(twins, "dan", "id_ed25519.pub", LINES[0])
    assert set(twins.same("ssh.host_keys", "/srv", private=False)) == {"ecdsa.pub", "ed25519.pub"}
    assert twins.same("ssh.user_keys") == {"dan": {"id_ed25519.pub": LINES[0]}}
    assert twins.same("ssh.key_is_encrypted", "/srv/ssh_host_ecdsa_key") is False
    twins.pinch_machine.sh("ssh-keygen -q -a 1 -N secret -t ed25519 -f /tmp/locked")
    assert twins.oracle.pinch("ssh.key_is_encrypted", "/tmp/locked").value is True


@pytest.fixture
def machine(twins):
    """Pinch's machine, on which eve, whom the snapshot leaves out, has an empty `.ssh`."""
    twins.pinch_machine.sh("rm -rf /home/eve/.ssh; install -d -o eve -g eve /home/eve/.ssh")
    return twins.pinch_machine


def test_a_users_links_lead_root_nowhere_else(twins, machine):
    machine.sh("""
        mkdir /srv/private; echo secret >/srv/private/file
        cd /home/eve/.ssh; ln -s /srv/private/file roots
        runuser -u eve -- sh -ec '
            ln -s /srv/private/file file; ln -s /srv/private/new dangling; ln -s /srv/private folder
            ln -s loop loop; mkfifo pipe; ln -s /srv/private/file known_hosts.old
            mkdir ../dotfiles; touch ../dotfiles/keys; ln -s ../dotfiles/keys own'
    """)
    states = {}
    for name in "file", "dangling", "folder/new", "folder/sub/new", "roots", "loop", "pipe":
        states[f"auth {name}"] = auth("present", LINES[0], "eve", config=f".ssh/{name}")
        states[name] = known("pump", user="eve", config=f".ssh/{name}", key=KEYS[0], enc="ed25519")
    refused = set(states)
    states["own"] = auth("present", LINES[0], "eve", config=".ssh/own")
    states["beside"] = known("pump", user="eve", key=KEYS[0], enc="ed25519")
    results = twins.apply_with_pinch(states)
    assert failed(results) == refused and "symbolic link" in results["file"]["comment"]
    assert machine.sh("ls -A /srv/private; cat /srv/private/file").split() == ["file", "secret"]
    assert machine.path("/home/eve/dotfiles/keys").read_text() == f"{LINES[0]}\n"
    assert twins.oracle.pinch("ssh.user_keys", "eve", "file", False).value == {}


def test_a_bad_key_locks_nobody_out(twins, machine):
    kept = f'command="ssh-agent sh" {LINES[0]}\n\n# caf\xe9\nunknown line\n'.encode("latin-1")
    give(machine, "eve", "authorized_keys")
    path = machine.path("/home/eve/.ssh/authorized_keys")
    path.write_bytes(kept + f"{LINES[1]}\n".encode())
    cases = {
        "Invalid public ssh key": auth("manage", "all", "eve", ssh_keys=[LINES[2], "typo!"]),
        "not ssh-rsa": auth("present", KEYS[0], "eve"),
        "line break": auth("present", KEYS[2], "eve", enc="ed25519", comment=f"a\n{LINES[3]}"),
        "close their quotes": auth("present", LINES[0], "eve", options=['command="a']),
        "A key cannot": auth("absent", f"{LINES[2]}\n{LINES[0]}", "eve"),
        "is missing": auth("absent", "x", "eve", source="salt://missing"),
        "unknown token": auth("present", LINES[2], "eve", config="%x"),
        "A host name": known("pump\nfan", user="eve", key=KEYS[0], enc="ed25519"),
        '"enc"': known("pump", user="eve", key=KEYS[0]),
    }
    good = auth("absent", f"{KEYS[1]} ecdsa-key-20240131", "eve")
    results = twins.apply_with_pinch({**cases, "good": good})
    for cause in cases:
        assert results[cause]["result"] is False and cause in results[cause]["comment"], results[
            cause
        ]
    assert path.read_bytes() == kept


def test_only_what_is_vouched_for_is_trusted(twins, machine, fingerprint):
    revoked = f"@revoked {SERVER} ssh-ed25519 {KEYS[0]}"
    give(machine, "eve", "known_hosts", revoked, f"{SERVER} ssh-ed25519 {KEYS[1]} outdated")
    twins.serve("solo", LINES[4].encode())
    states = {
        "pinned": known(SERVER, user="eve", fingerprint=fingerprint),
        "system": known(SERVER, enc="ecdsa"),
        "shared": auth("present", LINES[0], "eve", config="/srv/shared/%u"),
        "extra": auth("manage", "all", "eve", ssh_keys=[LINES[3]], source="salt://solo"),
    }
    assert changed(twins.apply_with_pinch(states)) == set(states)
    assert not changed(twins.apply_with_pinch(states))
    marker, entry = machine.path("/home/eve/.ssh/known_hosts").read_text().splitlines()
    assert marker == revoked and entry.startswith("|1|") and " ssh-ed25519 " in entry
    modes = machine.sh("stat -c '%U %a' /etc/ssh/ssh_known_hosts /srv/shared /srv/shared/eve")
    assert modes.splitlines() == ["root 644", "root 755", "eve 600"]
    assert machine.sh("cat /home/eve/.ssh/authorized_keys").splitlines() == LINES[3:5]
