"""The packages themselves, and dpkg at work in real ARM roots."""

import subprocess

import pytest

from harness import PROJECT

ALL = ["arm64", "armhf", "armv6", "amd64"]


def field(package, name):
    return subprocess.check_output(["dpkg-deb", "--field", package, name], text=True).strip()


@pytest.mark.parametrize("architecture", ALL)
def test_a_package_is_small_and_needs_only_glibc(package, architecture):
    deb = package(architecture)
    assert field(deb, "Depends") == "libc6 (>= 2.28)"
    assert deb.stat().st_size <= 5_000_000
    assert int(field(deb, "Installed-Size")) * 1024 <= 15_000_000


def test_lintian_finds_no_errors(package):
    for deb in [*map(package, ALL), package("all", "pinch-salt-compat")]:
        subprocess.run(["lintian", "--allow-root", "--fail-on=error", deb], check=True)


def test_the_build_refuses_a_program_for_another_processor(package, tmp_path):
    subprocess.run(["dpkg-deb", "--extract", package("armhf"), tmp_path / "files"], check=True)
    for architecture, program, complaint in [
        ("armv6", tmp_path / "files/usr/bin/pinch", "Tag_CPU_arch is 'v7'"),
        ("arm64", tmp_path / "files/usr/bin/pinch", "Class is 'ELF32'"),
        ("amd64", "/bin/true", "newer than 2.28"),
    ]:
        command = [PROJECT / "cross/check", architecture, program]
        refusal = subprocess.run(command, capture_output=True, text=True)
        assert refusal.returncode == 1
        assert complaint in refusal.stderr


@pytest.fixture
def make_root(make_machine, tmp_path):
    def make(architecture):
        root = make_machine(architecture=architecture, systemd=False).start()
        root.bind(tmp_path)
        return root

    return make


@pytest.mark.parametrize(
    ("architecture", "debian"), [("arm64", "arm64"), ("armhf", "armhf"), ("armv6", "armhf")]
)
def test_install_upgrade_and_purge(make_root, package, next_release, architecture, debian):
    root, deb = make_root(debian), package(architecture)
    assert root.sh("dpkg --print-architecture") == debian
    root.write("/etc/salt/minion", {"id": "pi", "master": "127.0.0.1", "file_client": "local"})
    root.write("/etc/salt/pki/minion/minion.pem", "a key", 0o400)
    snapshot = "find /etc /usr /lib/ | sort; cat /etc/salt/minion /etc/salt/pki/minion/*"
    before = root.sh(snapshot).splitlines()

    root.sh('dpkg --install "$@"', deb, package("all", "pinch-salt-compat"))
    assert root.sh("dpkg --verify pinch pinch-salt-compat") == ""
    assert root.sh("salt-call --out=txt cmd.run 'dpkg --print-architecture'") == f"local: {debian}"
    assert "cannot" not in root.sh("pinch modules")
    assert "sys.doc" in root.sh("pinch call sys.list_functions")
    root.sh("""
        test -L /etc/systemd/system/multi-user.target.wants/pinch.service
        cd /usr/share
        zgrep -q -e deadline man/man1/pinch-takeover.1.gz
        bash -c '. bash-completion/completions/pinch; complete -p pinch'
        sed 's/^#\\(disable\\|  -\\)/\\1/' doc/pinch/examples/disable.conf >/tmp/minion
        printf 'id: pi\\nmaster: 127.0.0.1\\n' >>/tmp/minion
        pinch modules -c /tmp | grep -q '^exec/cmdmod .* disabled'
    """)

    root.sh('dpkg --install "$1"', next_release(deb))
    assert root.sh("pinch call --out=txt test.ping") == "local: True"
    assert root.run("pinch", "call", "sys.list_functions").returncode != 0

    root.sh("dpkg --purge pinch-salt-compat pinch")
    after = root.sh(snapshot).splitlines()
    assert set(before) <= set(after)
    assert [path for path in set(after) - set(before) if "pinch" in path or "salt" in path] == []


def test_the_armv7_package_refuses_a_pi_zero(make_root, package):
    root = make_root("armhf")
    # Debian's own programs cannot run on an emulated ARMv6, so only the answer is changed.
    root.write("/usr/local/bin/uname", "#!/bin/sh\necho armv6l\n", 0o755)
    refusal = root.run("dpkg", "--install", package("armhf"))
    assert refusal.returncode != 0
    assert "armv6 build" in refusal.stderr
    assert not root.path("/usr/bin/pinch").exists()
    root.sh('dpkg --install "$1"', package("armv6"))
