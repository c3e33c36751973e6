"""A throwaway Debian system with a real systemd, in namespaces of its own."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from harness import debian, kernel
from harness.forward import Forward
from harness.process import Process, run_to_end
from harness.programs import LATEST, salt_program
from harness.tree import Content, Tree
from harness.waiting import DEADLINE, wait_for

_SYSTEM = ["systemd", "systemd-sysv", "dbus", "procps", "init-system-helpers", "passwd"]
# Stock Salt runs on the host's interpreter. This brings the libraries that any build of it needs.
_SYSTEM += ["python3"]

_PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Arguments: the cgroup, the shared root, the scratch folder, the user namespace, then a command.
_OUTSIDE = """
echo $$ >"$1/cgroup.procs"
mount -t overlay -o "lowerdir=$2,upperdir=$3/changes,workdir=$3/work" overlay "$3/root"
cd "$3"
users=$4
shift 4
exec nsenter --user="$users" \
    unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child --mount-proc "$@"
"""

_INSIDE = f"""
mount --bind root root
cd root
mount -t proc proc proc
# The kernel forgets an emulator with the last mount of this.
emulators=proc/sys/fs/binfmt_misc
[ ! -e /$emulators/register ] || mount --bind /$emulators $emulators
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
    touch dev/$device
    mount --bind /dev/$device dev/$device
done
mkdir -m 1777 dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
grep -qs machine etc/hosts || {{
    tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
    echo machine >etc/hostname
    printf '127.0.0.1 localhost\\n127.0.1.1 machine\\n' >etc/hosts
    : >etc/resolv.conf
}}
pivot_root . mnt
umount --lazy /mnt
touch /run/held
hold='while [ -e /run/held ]; do sleep 0.05; done; exec "$@"'
exec env -i container=test {_PATH} sh -c "$hold" sh "$@"
"""


class Machine:
    """Debian on a layer that `close` throws away. It has no network but its own loopback.

    packages: more of Debian's packages. Each set is fetched once, and then cached.
    systemd:  False gives the essential packages and no init, as when an image is being built.
    """

    def __init__(
        self,
        packages: Sequence[str] = (),
        *,
        architecture: str = "amd64",
        suite: str = "bookworm",
        systemd: bool = True,
    ) -> None:
        if os.geteuid() != 0:
            raise PermissionError("a throwaway machine takes root")
        # The start-up script needs `umount`, which is not essential.
        variant, system = ("apt", _SYSTEM) if systemd else ("essential", ["mount"])
        self._base = debian.root_folder(suite, architecture, variant, [*system, *packages])
        self._architecture = architecture
        self._systemd = systemd
        self._scratch = Path(tempfile.mkdtemp(prefix="pinch-machine-"))
        self._scratch.chmod(0o755)
        for name in ("changes", "work", "root"):
            (self._scratch / name).mkdir(mode=0o755)
            os.chown(self._scratch / name, kernel.FIRST_ID, kernel.FIRST_ID)
        self._binds: dict[Path, bool] = {}
        self._forwards: dict[int, Forward] = {}
        self._cgroup: Path | None = None
        self._process: Process | None = None
        self._init = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> Self:
        """Boots it, and waits until systemd has started everything."""
        self._cgroup = kernel.new_cgroup()
        init = ["/lib/systemd/systemd"] if self._systemd else ["sleep", "infinity"]
        inside = ["sh", "-ec", debian.emulator_setup(self._architecture) + _INSIDE, "sh", *init]
        with os.fdopen(kernel.new_user_namespace()) as users:
            places = [self._cgroup, self._base, self._scratch, f"/proc/self/fd/{users.fileno()}"]
            outside = ["unshare", "--mount", "sh", "-ec", _OUTSIDE, "sh", *map(str, places)]
            log = self._scratch / "console.log"
            self._process = Process([*outside, *inside], log, pass_fds=[users.fileno()])
        self._init = wait_for(self._find_init, "the machine's first process")
        # Services may need these at once. The writable ones wait, since a boot empties /tmp.
        for folder in (folder for folder, writable in self._binds.items() if not writable):
            kernel.bind_into(self._init, folder, folder, writable=False)
        subprocess.run([*self._nsenter, "rm", "/run/held"], check=True)
        if self._systemd:
            wait_for(self.path("/run/systemd/private").exists, "systemd to start")
            wait_for(self._has_booted, "the machine to boot")
        for folder in [folder for folder, writable in self._binds.items() if writable]:
            del self._binds[folder]
            self.bind(folder, writable=True)
        return self

    def kill(self) -> None:
        """Ends every process at once. The files stay for the next `start`; the forwards do not."""
        self.stop_forwarding(*self._forwards)
        if self._process is not None:
            self._process.kill()
        if self._cgroup is not None:
            kernel.remove_cgroup(self._cgroup)
        self._process = self._cgroup = None

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def launcher(self) -> list[str]:
        """The words that make a command run inside, as root."""
        assert self._cgroup is not None, "the machine is not running"
        # systemd moves no process into a scope from outside its own cgroups.
        cgroup = self._cgroup / "init.scope" if self._systemd else self._cgroup
        join = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', str(cgroup)]
        return [*join, *self._nsenter]

    @property
    def _nsenter(self) -> list[str]:
        # Parallel test runs set COLUMNS, and `ps` cuts its lines to that.
        env = ["env", "--unset=COLUMNS", _PATH, "HOME=/root"]
        return ["nsenter", f"--target={self._init}", "--all", *env]

    def run(
        self, *command: str | Path, stdin: str = "", timeout: float = DEADLINE
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program inside, whatever its exit status."""
        return run_to_end([*self.launcher, *command], stdin=stdin, timeout=timeout)

    def sh(self, script: str, *arguments: str | Path, stdin: str = "") -> str:
        """The output of a script that must succeed, without the last newline."""
        done = self.run("sh", "-ec", script, "sh", *arguments, stdin=stdin)
        assert done.returncode == 0, f"{script} failed:\n{done.stdout}{done.stderr}"
        return done.stdout.removesuffix("\n")

    def path(self, path: str | Path) -> Path:
        """A path inside, for reading from here. Absolute links along it lead to the host."""
        return Path(f"/proc/{self._init}/root") / Path(path).relative_to("/")

    def write(self, path: str | Path, content: Content, mode: int = 0o644) -> None:
        """Writes a file inside, with the folders that lead to it. A mapping becomes YAML."""
        staged = Tree(self._scratch).write("staged", content)
        self.sh('install -D -m "$1" /dev/null "$2"', f"{mode:o}", path)
        self.path(self.sh('realpath "$1"', path)).write_bytes(staged.read_bytes())

    def bind(self, folder: Path, writable: bool = False) -> None:
        """Shows a folder of the host inside, at the same path."""
        if folder not in self._binds:
            self.sh('mkdir -p "$1"', folder)
            kernel.bind_into(self._init, folder, folder, writable)
            self._binds[folder] = writable

    def bind_salt(self, version: str = LATEST) -> Path:
        """Shows a release of stock Salt inside, and returns the folder of its programs."""
        python = salt_program("python", version)
        self.bind(python.parents[1])
        if (interpreter := python.resolve().parents[1]) != Path("/usr"):
            self.bind(interpreter)
        return python.parent

    def forward(self, *ports: int) -> None:
        """Lets programs inside reach these ports of the host's loopback, as their own."""
        for port in set(ports) - set(self._forwards):
            self._forwards[port] = Forward(kernel.listen_inside(self._init, port))

    def stop_forwarding(self, *ports: int) -> None:
        """Also cuts the open connections."""
        for port in ports:
            self._forwards.pop(port).close()

    def _find_init(self) -> int | None:
        assert self._process is not None
        if not self._process.running:
            log = (self._scratch / "console.log").read_text()
            raise RuntimeError(f"the machine did not start:\n{log}")
        for process in self._process.family()[1:2]:
            # It may be a short-lived step of the set-up.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                environment = Path(f"/proc/{process.pid}/environ").read_bytes()
                return process.pid if environment.startswith(b"container=test\0") else None
        return None

    def _has_booted(self) -> bool:
        # It may be degraded, since a container cannot mount all that systemd would like.
        state = self.run("systemctl", "is-system-running", "--wait").stdout.strip()
        return state in ("running", "degraded")
