"""The pkgrepo states and the functions under them, against stock Salt with real apt and gpg."""

import http.server
import threading

import pytest

from states.apt_repository import make_repository
from states.twin_machines import changed, failed, make_twins, state

LIST = "/etc/apt/sources.list.d/ours.list"
STANZAS = "/etc/apt/sources.list.d/ours.sources"
RESET = """
cd /etc/apt
rm -f sources.list.d/* keyrings/* trusted.gpg trusted.gpg~
echo '# Nothing yet' >sources.list
"""
SNAPSHOT = """
cd /etc/apt
grep -r '' sources.list sources.list.d | sort -s -t: -k1,1
find keyrings -type f -printf '%m ' -exec sha256sum {} ';' | sort
[ ! -e trusted.gpg ] || gpg --show-keys --with-colons trusted.gpg 2>/dev/null | grep ^fpr || true
"""


@pytest.fixture(scope="module")
def repository():
    with make_repository() as made:
        yield made


@pytest.fixture(scope="module")
def shared_twins(repository):
    with make_twins("true", SNAPSHOT, packages=["gnupg"]) as twins:
        twins.stock_machine.bind(repository.path)
        twins.pinch_machine.bind(repository.path)
        twins.serve("ours.asc", repository.key.read_bytes())
        yield twins


@pytest.fixture
def twins(shared_twins):
    shared_twins.sh(RESET)
    return shared_twins


@pytest.fixture
def line(repository):
    def make(rest, options="", kind="deb", key=repository.key):
        return f"{kind} [{options}signed-by={key}] {repository.uri} {rest}"

    return make


@pytest.fixture
def keyserver(twins, repository):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(repository.key.read_bytes())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        twins.stock_machine.forward(server.server_port)
        twins.pinch_machine.forward(server.server_port)
        yield f"hkp://127.0.0.1:{server.server_port}"
        server.shutdown()


def managed(name, **arguments):
    return state("pkgrepo.managed", name=name, **{"refresh": False, **arguments})


def test_new_lines(twins, line):
    first, second = twins.converge(
        {
            "plain": managed(line("stable main"), humanname="Ours", gpgcheck=1, refresh=True),
            "file": managed(line("testing main", "arch=amd64 "), file=LIST, dist="testing"),
            "off": managed(line("backports main"), file=LIST, enabled=False),
            "more": managed(line("stable main", kind="deb-src"), file=LIST, comps="main,extra"),
            "both": managed(line("stable main"), enabled=True, disabled=True),
        }
    )
    assert failed(first) == {"both"} and len(changed(first)) == 4 and not changed(second)
    assert "warnings" not in first["plain"]


def test_changed_lines_keep_their_place_among_comments(twins, line):
    lines = ["# First", line("stable main"), "", "# " + line("testing main"), "# Last"]
    lines += [line("backports main"), line("stable main", kind="deb-src")]
    twins.write(LIST, "\n".join(lines) + "\n")
    first, second = twins.converge(
        {
            "components": managed(line("stable contrib main")),
            "on": managed(line("testing main")),
            "architectures": managed(line("backports main", "arch=amd64,i386 ")),
            "off": managed(line("stable main", kind="deb-src"), disabled=True),
        }
    )
    assert changed(first) == set(first) and not changed(second)
    twins.apply({"note": managed(line("testing main"), comments=["a", "note"])})
    assert len(twins.same("pkg.list_repos").popitem()[1]) == 4


def test_clean_file(twins, line):
    twins.write(LIST, f"# Old\n{line('testing main')}\n{line('stable main')}\n")
    twins.converge({"only": managed(line("stable main"), file=LIST, clean_file=True)})
    twins.converge({"other": managed(line("backports main"), file=LIST, clean_file=True)})
    assert twins.sh(f"cat {LIST}") == line("backports main")


def test_deb822(twins, line):
    states = {
        "first": managed(line("stable main"), file=STANZAS, refresh=True),
        "second": managed(line("testing main", "arch=amd64 "), file=STANZAS, enabled=False),
    }
    twins.apply(states, test=True)
    assert changed(twins.apply(states)) == set(states)
    assert all("already" in r["comment"] for r in twins.apply_with_pinch(states).values())
    assert changed(twins.apply({"more": managed(line("stable main extra"), file=STANZAS)}))
    twins.sh(f"sed -i 's/^Suites: stable/& backports/; 1i # Ours' {STANZAS}")
    assert len(twins.same("pkg.list_repos").popitem()[1]) == 3
    assert changed(twins.converge({line("backports main extra"): state("pkgrepo.absent")})[0])


def test_absent(twins, line):
    twins.write(LIST, f"{line('stable main')}\n")
    twins.write("/etc/apt/sources.list", f"# Ours\n{line('testing main extra')}\n")
    first, second = twins.converge(
        {
            "other architecture": state("pkgrepo.absent", name=line("stable main", "arch=i386 ")),
            "whole file": state("pkgrepo.absent", name=line("stable main")),
            "component": state("pkgrepo.absent", name=line("testing extra")),
        }
    )
    assert changed(first) == {"whole file", "component"} and not changed(second)


def test_keys_in_files_of_their_own(twins, line):
    def signed(suite, name):
        key = f"/etc/apt/keyrings/{name}"
        name = line(f"{suite} main", key=key)
        return managed(name, key_url="salt://ours.asc", aptkey=False, refresh=True)

    states = {"binary": signed("stable", "a.gpg"), "armored": signed("testing", "b.asc")}
    first, second = twins.converge(states)
    assert changed(first) == set(states) and not changed(second)


@pytest.mark.parametrize("way", ["key_url", "key_text", "keyid"])
def test_keys_with_apt_key(twins, repository, keyserver, way):
    name, keyid = f"deb {repository.uri} stable main", repository.fingerprint
    arguments = {
        "key_url": {"key_url": "salt://ours.asc"},
        "key_text": {"key_text": repository.key.read_text()},
        "keyid": {"keyid": keyid, "keyserver": keyserver},
    }
    assert changed(twins.apply({"add": managed(name, refresh=True, **arguments[way])}))
    assert repository.fingerprint in twins.sh(SNAPSHOT)
    assert changed(twins.apply({name: state("pkgrepo.absent", keyid=keyid)}))
    assert repository.fingerprint not in twins.sh(SNAPSHOT)


def test_a_key_from_a_keyserver_without_apt_key(twins, repository, keyserver, line):
    """Salt's gpg writes a keybox, which apt cannot read."""
    key = {"aptkey": False, "keyid": repository.fingerprint}
    name = line("stable main", key="/etc/apt/keyrings/ours.asc")
    added = twins.apply_with_pinch({"add": managed(name, refresh=True, keyserver=keyserver, **key)})
    assert changed(added), added
    assert changed(twins.apply_with_pinch({name: state("pkgrepo.absent", **key)}))
    twins.check_alike()


def test_functions(twins, line):
    name = line("stable main")
    assert twins.same("pkg.get_repo", repo=name) == {}
    twins.same("pkg.mod_repo", repo=name, file=LIST, refresh=False)
    twins.same("pkg.mod_repo", repo=name, comps="main,extra", architectures="amd64", refresh=False)
    assert twins.same("pkg.get_repo", repo=line("stable extra"))["architectures"] == ["amd64"]
    twins.same("pkg.del_repo", repo=line("stable extra", "arch=amd64 "))
    twins.same("pkg.del_repo", repo=line("stable main", "arch=amd64 "))
    twins.same_error("doesn't exist in the sources", "pkg.del_repo", f"repo={name}")
    assert twins.same("pkg.add_repo_key", "salt://ours.asc", aptkey=False, keyfile="ours.gpg")
    twins.check_alike()
