"""A signed apt repository of small packages, and machines that use it."""

import hashlib
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path

from harness import Machine, Tree, build_deb

#: These come in versions 1.0, 1.5 and 2.0.
PLAIN = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"]

#: Every package of the repository that dpkg knows, with what apt thinks of it.
PACKAGES = """
dpkg-query -W -f '${Maintainer} ${binary:Package} ${Version} ${Status}\\n' |
    sed -n 's/^Pinch.*> //p'
apt-mark showauto | grep -x 'needed\\|advised' || true
"""


@dataclass(frozen=True)
class Repository:
    """Has the suites `stable`, `testing` and `backports`, which apt uses only when asked to."""

    path: Path
    fingerprint: str

    @property
    def uri(self) -> str:
        return f"file:{self.path}"

    @property
    def key(self) -> Path:
        """The public key, armored."""
        return self.path / "key.asc"

    def deb(self, name: str, version: str = "1.0") -> Path:
        return next((self.path / "pool").glob(f"{name}_{version}_*.deb"))

    def attach(self, machine: Machine) -> None:
        """Makes this the machine's only source."""
        machine.bind(self.path)
        lines = [
            f"deb [signed-by={self.key}] {self.uri} {s} main\n" for s in ("stable", "backports")
        ]
        machine.write("/etc/apt/sources.list", "".join(lines))
        machine.sh("dpkg --add-architecture i386; apt-get update")


def _stable(pool: Path) -> Iterator[Path]:
    for name in PLAIN:
        for version in ("1.0", "1.5", "2.0"):
            yield build_deb(pool, name, version)
    for version in ("1.0", "2.0"):
        files = {"etc/tuned.conf": f"{version}\n", "DEBIAN/conffiles": "/etc/tuned.conf\n"}
        yield build_deb(pool, "tuned", version, files)
    for architecture in ("amd64", "i386"):
        fields = {"Architecture": architecture, "Multi-Arch": "same"}
        yield build_deb(pool, "libboth", "1.0", {}, **fields)
    for name in ("needed", "advised", "postman"):
        yield build_deb(pool, name, Provides=f"any-{name}")
    yield build_deb(pool, "needy", Depends="needed", Recommends="advised")
    yield build_deb(pool, "epochal", "2:1.0")
    yield build_deb(pool, "broken", files={"DEBIAN/postinst": "#!/bin/sh\nexit 1\n"})
    script = (
        "#!/bin/sh\ncat /proc/self/cgroup >/run/slow\nwhile [ -e /run/wait ]; do sleep 0.1; done\n"
    )
    yield build_deb(pool, "slow", files={"DEBIAN/postinst": script})


def _publish(tree: Tree, suite: str, debs: Sequence[Path], gpg: Sequence[str]) -> None:
    records = []
    for deb in debs:
        control = subprocess.check_output(["dpkg-deb", "--field", deb], text=True)
        digest, size = hashlib.sha256(deb.read_bytes()).hexdigest(), deb.stat().st_size
        records.append(f"{control}Filename: pool/{deb.name}\nSize: {size}\nSHA256: {digest}\n\n")
    release = f"Suite: {suite}\nDate: {formatdate(usegmt=True)}\n"
    release += "NotAutomatic: yes\n" * (suite == "backports")
    release += "Architectures: amd64 i386\nComponents: main contrib extra\nSHA256:\n"
    for component in ("main", "contrib", "extra"):
        index = "".join(records).encode() if component == "main" else b""
        for name in ("binary-amd64/Packages", "binary-i386/Packages", "source/Sources"):
            content = index if name.endswith("Packages") else b""
            tree.write(f"dists/{suite}/{component}/{name}", content)
            release += f" {hashlib.sha256(content).hexdigest()} {len(content)} {component}/{name}\n"
    signed = subprocess.check_output([*gpg, "--clearsign"], input=release.encode())
    tree.write(f"dists/{suite}/InRelease", signed)


@contextmanager
def make_repository() -> Iterator[Repository]:
    with (
        tempfile.TemporaryDirectory(prefix="pinch-") as place,
        tempfile.TemporaryDirectory(prefix="pinch-") as home,
    ):
        tree, pool = Tree(Path(place)), Tree(Path(place) / "pool").path
        tree.path.chmod(0o755)
        gpg = ["gpg", "--homedir", home, "--batch", "--quiet", "--passphrase="]
        try:
            subprocess.run([*gpg, "--quick-generate-key", "Pinch tests", "ed25519"], check=True)
            _publish(tree, "stable", list(_stable(pool)), gpg)
            _publish(tree, "backports", [build_deb(pool, name, "3.0") for name in PLAIN], gpg)
            _publish(tree, "testing", [], gpg)
            tree.write("key.asc", subprocess.check_output([*gpg, "--armor", "--export"]))
            listing = subprocess.check_output([*gpg, "--with-colons", "--list-keys"], text=True)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)
        yield Repository(tree.path, listing.split("\nfpr:")[1].lstrip(":")[:40])
