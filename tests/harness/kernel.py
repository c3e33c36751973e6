"""Namespaces, mounts and cgroups, for `harness.machine`. All of it needs root."""

import contextlib
import ctypes
import os
import socket
import struct
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from harness.waiting import wait_for

T = TypeVar("T")

#: Root inside a user namespace is this user outside, who owns nothing of the host's.
FIRST_ID = 100_000

_libc = ctypes.CDLL(None, use_errno=True)
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_FDCWD, _AT_EMPTY_PATH, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 0x1000, 1, 4
_MOUNT_ATTR_RDONLY, _MOUNT_ATTR_IDMAP, _MS_PRIVATE, _CLONE_FS = 1, 0x100000, 1 << 18, 0x200


def _checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def new_user_namespace() -> int:
    """A descriptor for a namespace whose ids start at `FIRST_ID`."""
    command = ["unshare", "--user", "sh", "-c", "echo; read -r _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout and holder.stdout.readline(), "cannot make a user namespace"
        for table in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{table}").write_text(f"0 {FIRST_ID} 65536")
        return os.open(f"/proc/{holder.pid}/ns/user", os.O_RDONLY)


def in_namespace(pid: int, kind: str, work: Callable[[], T]) -> T:
    """A thread can change its namespaces without the rest of the process."""

    def enter() -> T:
        with Path(f"/proc/{pid}/ns/{kind}").open() as namespace:
            _checked(_libc.unshare(_CLONE_FS), "unshare")
            _checked(_libc.setns(namespace.fileno(), 0), f"entering a {kind} namespace")
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter).result()


def bind_into(pid: int, folder: Path, target: Path, writable: bool) -> None:
    """Mounts a folder of the host where `pid` sees it, and sees the same owners."""
    flags = _OPEN_TREE_CLONE | os.O_CLOEXEC
    tree = _checked(_libc.syscall(_OPEN_TREE, _AT_FDCWD, bytes(folder), flags), f"opening {folder}")
    try:
        with Path(f"/proc/{pid}/ns/user").open() as users:
            wanted = _MOUNT_ATTR_IDMAP | (0 if writable else _MOUNT_ATTR_RDONLY)
            change = struct.pack("4Q", wanted, 0, _MS_PRIVATE, users.fileno())
            size = ctypes.c_size_t(len(change))
            status = _libc.syscall(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH, change, size)
            _checked(status, f"mapping the owners of {folder}")
        move = (_MOVE_MOUNT, tree, b"", _AT_FDCWD, bytes(target), _MOVE_MOUNT_F_EMPTY_PATH)
        in_namespace(pid, "mnt", lambda: _checked(_libc.syscall(*move), f"mounting {target}"))
    finally:
        os.close(tree)


def listen_inside(pid: int, port: int) -> socket.socket:
    """Listens on the loopback interface that `pid` sees."""
    return in_namespace(pid, "net", lambda: socket.create_server(("127.0.0.1", port)))


def new_cgroup() -> Path:
    """A child of this process's cgroup, which root inside a user namespace may manage."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    top = next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    for old in (top / own).glob("pinch-machine-*"):
        # Left by tests that were killed.
        if not Path("/proc", old.name.split("-")[2]).exists():
            prune_cgroup(old)
    cgroup = Path(tempfile.mkdtemp(prefix=f"pinch-machine-{os.getpid()}-", dir=top / own))
    cgroup.chmod(0o755)
    for name in (".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"):
        os.chown(cgroup / name, FIRST_ID, FIRST_ID)
    return cgroup


def remove_cgroup(cgroup: Path) -> None:
    """Ends its processes, and removes it with all below it."""
    (cgroup / "cgroup.kill").write_text("1")
    wait_for(lambda: prune_cgroup(cgroup), f"{cgroup} to empty", interval=0.02)


def prune_cgroup(cgroup: Path) -> bool:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with contextlib.suppress(OSError):
            Path(folder).rmdir()
    return not cgroup.exists()
