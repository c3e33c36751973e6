"""Debian root folders, made once and kept in the user's cache, and small packages for them."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import kernel
from harness.tree import Content, Tree

#: The architectures that need an emulator, with qemu's names for them.
EMULATED = {"arm64": "aarch64", "armhf": "arm"}

# The cache may lie where the namespace's root cannot go, so it is mounted where that can.
_BOOTSTRAP = """
mount --bind "$1" "$2" && users=$3 && shift 3 &&
exec nsenter --user="$users" unshare --mount --pid --fork --kill-child --mount-proc "$@"
"""


def emulator_setup(architecture: str) -> str:
    """Shell code that lets a user namespace, and no other, run that architecture's programs."""
    if architecture not in EMULATED:
        return ""
    return f"""
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-{EMULATED[architecture]}.conf >/proc/sys/fs/binfmt_misc/register
    """


def root_folder(suite: str, architecture: str, variant: str, packages: Sequence[str]) -> Path:
    """A root that mmdebstrap has made. It is shared, so never change it."""
    options = [f"--variant={variant}", f"--arch={architecture}"]
    options += [f"--include={package}" for package in sorted(packages)]
    mark = hashlib.sha256(" ".join(options).encode()).hexdigest()[:8]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinch/roots"
    cache.mkdir(parents=True, exist_ok=True)
    root = cache / f"{suite}-{architecture}-{mark}"
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            unfinished = root.with_suffix(".unfinished")
            _bootstrap(unfinished, architecture, [*options, suite])
            unfinished.rename(root)
    return root


def _bootstrap(root: Path, architecture: str, arguments: Sequence[str]) -> None:
    if not shutil.which("mmdebstrap"):
        raise RuntimeError("a Debian root takes mmdebstrap, and for ARM qemu-user-static")
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(mode=0o755)
    os.chown(root, kernel.FIRST_ID, kernel.FIRST_ID)
    script = emulator_setup(architecture) + 'exec mmdebstrap --mode=root --skip=check/qemu "$@"'
    with (
        os.fdopen(kernel.new_user_namespace()) as users,
        tempfile.TemporaryDirectory(prefix="pinch-") as place,
    ):
        outside = ["sh", "-c", _BOOTSTRAP, "sh", root, place, f"/proc/self/fd/{users.fileno()}"]
        inside = ["sh", "-ec", script, "sh", "--dpkgopt=force-unsafe-io", *arguments, place]
        command = ["unshare", "--mount", *map(str, outside), *inside]
        subprocess.run(command, pass_fds=[users.fileno()], cwd="/", check=True)


def build_deb(
    folder: Path,
    name: str,
    version: str = "1.0",
    files: Mapping[str, Content] | None = None,
    **fields: str,
) -> Path:
    """Builds a package in `folder`. `fields` join its control file: `Depends="a, b"`.

    A path in `files` is relative, and `DEBIAN/postinst` is one. Scripts become executable.
    """
    control = {
        "Package": name,
        "Version": version,
        "Architecture": "all",
        "Maintainer": "Pinch tests <root@localhost>",
        "Description": "a package for a test",
        **fields,
    }
    package = folder / f"{name}_{version}_{control['Architecture']}.deb"
    with tempfile.TemporaryDirectory(prefix="pinch-") as place:
        tree = Tree(Path(place) / "root")
        tree.write("DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in control.items()))
        for path, content in (files or {}).items():
            file = tree.write(path, content)
            file.chmod(0o755 if file.read_bytes().startswith(b"#!") else 0o644)
        command = ["dpkg-deb", "--root-owner-group", "-Znone", "--build", tree.path, package]
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return package
