"""Runs the packaged agents under an emulator that logs each piece of code on its first run."""

import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cold_code

from benchmark import work
from benchmark.emulated import EmulatedMinion, packaged_build
from harness import Master

# With its default x86-64 processor, qemu 7.2 computes wrong hashes.
_PROCESSORS = {"amd64": "Nehalem", "arm64": "max", "armhf": "max"}
# Which of these run depends on the processor, the kernel or timing.
_VARYING = re.compile(
    r"_(3aes|4sha1|4sha2|6memchr|12hybrid_array)|9core_arch|vdso|2io5error|contended|lock_slow"
)
# Long enough for a heartbeat, and for the idle connections and modules to go.
_REST = 17


def live_a_usual_life(master: Master, minion: EmulatedMinion) -> None:
    master.set_pillar(minion.id, work.pillar_of(minion))
    minion.start()
    work.check_states(minion.name, minion.run("state.apply"), work.FILES, changed=work.FILES)
    # What it runs on its way out does not count.
    minion.kill()
    minion.start()
    work.check_states(minion.name, minion.run("state.apply"), work.FILES)
    master.restart()
    minion.wait_until_answers()
    minion.run("saltutil.find_job", "1")
    minion.run("grains.items")
    minion.run("cmd.run", "true")
    time.sleep(_REST)
    minion.run("test.ping")
    minion.kill()


def functions_run(master: Master, architecture: str, program: Path, folder: Path) -> set[str]:
    env = {"QEMU_LOG": "in_asm", "QEMU_LOG_FILENAME": f"{folder}/%d.log"}
    env["QEMU_CPU"] = _PROCESSORS[architecture]
    env |= {"NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": "120000000"}
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        EmulatedMinion(master, architecture, program, env, module_idle_timeout=5) as minion,
    ):
        systemd.bind(env["NOTIFY_SOCKET"])
        live_a_usual_life(master, minion)
    logs = (log.read_text(errors="replace") for log in folder.glob("*.log"))
    return {name for log in logs for name in re.findall(r"^IN: (\S+)", log, re.MULTILINE)}


def functions_of(program: Path) -> list[set[str]]:
    """The names of each function. Those with the same code have been made one."""
    table = subprocess.check_output(["readelf", "--wide", "--syms", program], text=True)
    names = defaultdict(set)
    for address, name in re.findall(r": (\w+) +\w+ FUNC .* (_R\S+)$", table, re.MULTILINE):
        names[address].add(name)
    return list(names.values())


def main() -> None:
    architectures = sys.argv[1:] or list(_PROCESSORS)
    if not set(architectures) <= set(_PROCESSORS):
        sys.exit(f"usage: tests/record-cold-code [{'|'.join(_PROCESSORS)}]...")
    hot: set[str] = set()
    cold: set[str] = set()
    with Master() as master:
        work.write_highstate(master.file_roots)
        master.start()
        for architecture in architectures:
            built = packaged_build(architecture).parents[1]
            with tempfile.TemporaryDirectory(prefix="pinch-") as name:
                program = Path(shutil.copytree(built, Path(name, "usr")), "bin/pinch")
                shutil.copy(f"{built}.unstripped", program)
                run = functions_run(master, architecture, program, Path(name))
                for names in functions_of(program):
                    is_hot = names & run or any(map(_VARYING.search, names))
                    (hot if is_hot else cold).update(map(cold_code.mark, names))
    cold_code.save(cold - hot)
    print(f"{len(hot)} functions ran, and {len(cold - hot)} did not.")


if __name__ == "__main__":
    main()
