"""Debian's CFEngine, unpacked in the user's cache and run under a temporary work folder."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmark import work
from harness import Process, Tree, free_port, wait_for
from harness.process import run_to_end

_DAEMONS = ("cf-execd", "cf-monitord", "cf-serverd")

# cf-execd never starts a run of its own, as the minions have no schedule either.
_CONTROL = """\
body executor control { schedule => { "!any" }; }
body server control { bindtointerface => "127.0.0.1"; port => "%d"; }
"""


def unpacked() -> Path:
    """The package and the libraries that this machine lacks for it, fetched on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinch"
    root = cache / "cfengine"
    if not root.is_dir():
        print(f"Unpacking CFEngine into {root}; this is done once.", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as name:
            folder = Path(name)
            plan = _apt(folder, "--simulate", "--no-install-recommends", "install", "cfengine3")
            lacking = re.findall(r"^Inst (\S+)", plan, re.MULTILINE)
            _apt(folder, "download", *{"cfengine3", "libpromises3", *lacking})
            for package in sorted(folder.glob("*.deb")):
                subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
            (folder / "root").rename(root)
    return root


def _apt(folder: Path, *words: str) -> str:
    done = subprocess.run(["apt-get", *words], cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(
            f"{done.stderr}Could not fetch CFEngine. Run `apt-get update`, or pass --peers=salt."
        )
    return done.stdout


class CFEngine:
    """A work folder whose policy keeps the templated files. `cleanup` removes it."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.installation = unpacked()
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pinch-")))
        self._daemons: list[Process] = []
        self.output = Tree(self._folder / "units")
        patterns = ("usr/lib", "usr/lib/*-linux-*", "lib/*-linux-*")
        libraries = [path for pattern in patterns for path in self.installation.glob(pattern)]
        self.env = {
            "CFENGINE_TEST_OVERRIDE_WORKDIR": str(self._folder),
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        }
        (self._folder / "bin").symlink_to(self.installation / "usr/bin")
        inputs, control = Tree(self._folder / "inputs"), _CONTROL % free_port()
        inputs.write("promises.cf", control + work.cfengine_policy(inputs, self.output.path))
        # The built-in fallback for a bad policy would listen on every address.
        inputs.write("failsafe.cf", control + "bundle agent main { }\n")
        for file in inputs.path.iterdir():
            file.chmod(0o600)
        self.version = self._run("cf-promises", "--version").strip()
        self._run("cf-promises")
        #: Without --no-lock, it would skip what it has checked in the last minute.
        self.agent_command = [str(self._folder / "bin/cf-agent"), "--no-lock"]

    def apply(self) -> None:
        self._run("cf-agent", "--no-lock")

    def start(self, cleanup: ExitStack) -> None:
        """Starts the three daemons that Debian's service does, until `cleanup` ends them."""
        self._run("cf-key")
        for name in _DAEMONS:
            daemon = Process([self._folder / "bin" / name, "--no-fork"], self._log, self.env)
            cleanup.callback(daemon.kill)
            self._daemons.append(daemon)
        addresses = wait_for(self._addresses, "cf-serverd to listen")
        if addresses != {"127.0.0.1"}:
            raise RuntimeError(f"CFEngine listens on {addresses}, not on loopback alone")

    def family(self) -> list[psutil.Process]:
        """The processes of all its daemons, none of which may have ended."""
        if not all(daemon.running for daemon in self._daemons):
            raise RuntimeError(f"A daemon of CFEngine has exited:\n{self._log.read_text()}")
        return [member for daemon in self._daemons for member in daemon.family()]

    @property
    def _log(self) -> Path:
        return self._folder / "console.log"

    def _addresses(self) -> set[str]:
        pids = {member.pid for member in self.family()}
        listening = (it for it in psutil.net_connections() if it.status == psutil.CONN_LISTEN)
        return {it.laddr[0] for it in listening if it.pid in pids and it.laddr}

    def _run(self, program: str, *words: str) -> str:
        done = run_to_end([self._folder / "bin" / program, *words], self.env)
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")
        return done.stdout
