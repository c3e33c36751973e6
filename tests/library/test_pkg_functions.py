"""The rest of `pkg`, `lowpkg` and PPAs, against stock Salt with real apt and dpkg."""

import pytest

from library.support import library_twins
from states.apt_repository import PACKAGES, make_repository
from states.twin_machines import changed, failed, state

SNAPSHOT = PACKAGES + "ls /var/cache/apt/archives; grep -r '' /etc/apt/sources.list.d || true"
PPA_FILE = "/etc/apt/sources.list.d/some-one-noble.list"
PPA_URI = "http://ppa.launchpad.net/some/one/ubuntu"

#: Answers as Launchpad's API and as a keyserver, on the machine's own loopback.
LAUNCHPAD = """
import http.server, json, ssl, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        archive = json.dumps({"signing_key_fingerprint": sys.argv[1]})
        known = {"/api/1.0/~some/+archive/one": archive, "/pks/lookup": open(sys.argv[2]).read()}
        body = known.get(self.path.split("?")[0], "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
api, keys = (http.server.HTTPServer(("127.0.0.1", port), Handler) for port in (443, 11371))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/root/server.pem", "/root/server.key")
api.socket = context.wrap_socket(api.socket, server_side=True)
threading.Thread(target=keys.serve_forever).start()
open("/run/listening", "w")
api.serve_forever()
"""
START_LAUNCHPAD = """
cd /root
make() {
    name=$1; shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \\
        -keyout $name.key -out $name.pem "$@"
}
make ca
make server -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:launchpad.net \\
    -addext basicConstraints=CA:FALSE
cat ca.pem >>/etc/ssl/certs/ca-certificates.crt
echo 127.0.0.1 launchpad.net >>/etc/hosts
systemd-run python3 /root/launchpad.py "$@"
timeout 60 sh -c 'until [ -e /run/listening ]; do sleep 0.05; done'
"""


@pytest.fixture(scope="module")
def repository():
    with make_repository() as made:
        yield made


@pytest.fixture(scope="module")
def twins(repository):
    options = {"systemd.scope": False, "grains": {"os": "Ubuntu", "oscodename": "noble"}}
    with library_twins("true", SNAPSHOT, **options) as made:
        repository.attach(made.stock_machine)
        repository.attach(made.pinch_machine)
        # apt-key takes seconds over all of Debian's keys.
        made.sh("find /etc/apt/trusted.gpg.d -type f ! -name '*bookworm-automatic*' -delete")
        # apt caches no file of a `file:` source.
        made.sh("sed -i s/file:/copy:/ /etc/apt/sources.list; exec >/dev/null; apt-get update")
        made.sh("exec >/dev/null; apt-get install -y tuned libboth ant; apt-get clean")
        yield made


def test_questions_about_packages(twins):
    assert twins.same("pkg.parse_arch", "zsh:arm64") and twins.same("pkg.parse_arch", "zsh")
    assert "/etc/tuned.conf" in twins.same("pkg.file_dict", "tuned", "libboth")["packages"]["tuned"]
    assert twins.same("pkg.file_dict", "nosuch").startswith("Error")
    assert twins.same("pkg.which", "/etc/tuned.conf") == "tuned"
    assert twins.same("pkg.which", "/nosuch") is False
    assert set(twins.same("pkg.show", "bee", "needy")["bee"]) == {"1.0", "1.5", "2.0", "3.0"}
    assert twins.same("pkg.show", "needy", filter="depends") == {
        "needy": {"1.0": {"Depends": "needed"}}
    }
    assert twins.same("pkg.show", "nosuch") == {}

    assert "debian-goodies" in twins.oracle.pinch("pkg.services_need_restart").stderr
    report = "PACKAGES: 1\\nSERVICE:cron,12,/usr/sbin/cron\\nSERVICE:cron,13,/usr/sbin/cron\\n"
    twins.write("/usr/sbin/checkrestart", f"#!/bin/sh\nprintf '{report}'", 0o755)
    assert twins.same("pkg.services_need_restart") == ["cron"]


def test_lowpkg(twins):
    assert twins.same("lowpkg.list_pkgs", "tuned", "libboth")["libboth:amd64"] == "1.0"
    assert twins.same("lowpkg.list_pkgs", "nosuch").startswith("Error")
    assert twins.same("lowpkg.file_list", "tuned") and twins.same("lowpkg.file_dict", "tuned")
    twins.sh("echo tuned purge | dpkg --set-selections")
    assert twins.same("lowpkg.unpurge", "tuned") == {"tuned": {"old": "2.0", "new": ""}}
    twins.check_alike()


def test_selections_from_a_file(twins):
    twins.serve("selections", b"ant hold\ntuned\tinstall\n")
    assert list(twins.same("pkg.set_selections", "salt://selections")) == ["ant"]
    twins.sh("dpkg --get-selections >/root/all")
    twins.serve("broken", b"ant install\nant\n")
    twins.serve("unknown", b"nosuch install\n")
    for name, cause in {"broken": "salt://broken:2", "unknown": "does not know"}.items():
        assert (
            cause in twins.oracle.pinch("pkg.set_selections", f"salt://{name}", clear=True).stderr
        )
    twins.sh("dpkg --get-selections | cmp - /root/all")
    cleared = twins.same("pkg.set_selections", selection={"install": ["ant"]}, clear=True)
    assert cleared == {"ant": {"old": "deinstall", "new": "install"}}
    twins.check_alike()
    twins.sh("dpkg --set-selections </root/all")


def test_downloads(twins):
    first, second = twins.converge(
        {
            "bee": state("pkg.downloaded"),
            "several": state("pkg.downloaded", pkgs=[{"cat": "1.5"}, "dog"]),
            "none": state("pkg.downloaded", pkgs=[]),
            "tuned": state("pkg.downloaded"),
        }
    )
    assert failed(first) == failed(second) == {"tuned"}
    ours, theirs = (outcome.value for outcome in twins.each("pkg.list_downloaded"))
    assert set(ours) == set(theirs) == {"bee", "cat", "dog"}
    assert ours["cat"]["1.5"].keys() == theirs["cat"]["1.5"].keys()
    assert all(ours["cat"]["1.5"][key] == theirs["cat"]["1.5"][key] for key in ("path", "size"))


def test_keys_are_listed(twins, repository):
    twins.sh(f"gpg --dearmor <{repository.key} >/etc/apt/keyrings/ours.gpg")
    keys = twins.same("pkg.get_repo_keys", aptkey=False)
    assert [key["fingerprint"] for key in keys.values()] == [repository.fingerprint]
    assert any("subkey" in key for key in twins.same("pkg.get_repo_keys").values())
    twins.sh("rm /etc/apt/keyrings/ours.gpg")


def test_a_ppa_that_is_there(twins):
    managed = {"ppa": state("pkgrepo.managed", ppa="some/one", refresh=False)}
    assert changed(twins.apply(managed, test=True)) == {"ppa"}
    twins.write(PPA_FILE, f"deb {PPA_URI} noble main\ndeb-src {PPA_URI} noble main\n")
    assert twins.same("pkg.get_repo", "ppa:some/one")["file"] == PPA_FILE
    assert not changed(twins.apply(managed))
    first, second = twins.converge({"gone": state("pkgrepo.absent", ppa="some/one")})
    assert changed(first) == {"gone"} and not changed(second)


@pytest.mark.parametrize("aptkey", [True, False])
def test_a_new_ppa(twins, repository, aptkey):
    machine = twins.pinch_machine
    if not machine.path("/run/listening").exists():
        machine.write("/root/launchpad.py", LAUNCHPAD)
        machine.sh(START_LAUNCHPAD, repository.fingerprint, repository.key)
    key = {"keyserver": "hkp://127.0.0.1:11371", "aptkey": aptkey, "refresh": False}
    names = ["some/one", "some/other", "some/one main\ndeb"]
    states = {name: state("pkgrepo.managed", ppa=name, **key) for name in names}
    first, second = twins.apply_with_pinch(states), twins.apply_with_pinch(states)
    assert first["some/one"]["changes"] == {"repo": "ppa:some/one"} and not changed(second)
    assert "Launchpad does not know about some/other" in first["some/other"]["comment"]
    assert "not of the form" in first[names[2]]["comment"]
    signed = "" if aptkey else "[signed-by=/etc/apt/keyrings/some-one.gpg] "
    assert machine.sh("cat /etc/apt/sources.list.d/*") == f"deb {signed}{PPA_URI} noble main"

    def has_key():
        return repository.fingerprint[-16:] in twins.oracle.pinch("pkg.get_repo_keys", aptkey).value

    assert has_key()
    gone = state("pkgrepo.absent", ppa="some/one", keyid_ppa=True, aptkey=aptkey, refresh=False)
    assert not failed(twins.apply_with_pinch({"gone": gone})) and not has_key()
    twins.check_alike()
