"""The ARM builds under qemu-user, against a real master."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PROJECT, PinchMinion, wait_for

MACHINES = {"arm64": "aarch64", "armhf": "armv7l"}

EXTENSION = {"aese", "aesd", "sha1c", "sha256h"}
#: AT_HWCAP, which is 16, as a Pi 3 or 4 has it.
WITHOUT_EXTENSION = "unsigned long getauxval(unsigned long key) { return key == 16 ? 0x887 : 0; }"


@pytest.fixture(scope="module", params=MACHINES)
def build(request):
    """The architecture and its folder. The probe comes along, outside the standard modules."""
    command = [PROJECT / "tests/packaging/build-emulated", request.param]
    return request.param, Path(subprocess.check_output(command, text=True).strip())


@pytest.fixture
def make_emulated(build, master, cleanup, monkeypatch):
    architecture, folder = build
    command = [PROJECT / "cross/run", architecture, folder / "bin/pinch"]
    monkeypatch.setenv("PINCH_COMMAND", shlex.join(map(os.fspath, command)))
    return lambda **options: cleanup.enter_context(PinchMinion(master, **options))


def is_mapped(minion, module):
    return f"/{module}.so" in Path(f"/proc/{minion.pid}/maps").read_text()


def test_it_answers_and_loads_unloads_and_disables_modules(build, make_emulated):
    minion = make_emulated(module_idle_timeout=3, disable_modules=["cmd"]).start()
    assert minion.run("test.echo", "hello") == "hello"
    wait_for(lambda: not is_mapped(minion, "exec/test"), "the module to be unloaded")
    sleeping = minion.publish("test.sleep", 2)
    wait_for(lambda: is_mapped(minion, "exec/test"), "the module to be loaded again")
    assert sleeping.wait().value is True

    refusal = minion.job("cmd.run", "echo no")
    assert refusal.retcode != 0
    assert "disable_modules" in refusal.value
    assert not is_mapped(minion, "exec/cmdmod")

    minion.configure(disable_modules=[])
    minion.restart()
    assert minion.run("cmd.run", "echo yes") == "yes"
    by_grain = minion.master.publish(f"cpuarch:{MACHINES[build[0]]}", "test.ping", tgt_type="grain")
    assert by_grain.wait(minion.id).value is True


def test_a_module_that_panics_or_litters_is_unloaded(build, make_emulated, tmp_path):
    shutil.copy(build[1] / "lib/pinch/modules/fixture/probe.so", tmp_path)
    minion = make_emulated(module_dirs=[tmp_path], module_idle_timeout=0).start()
    assert "on purpose" in minion.job("probe.crash", "on purpose").value
    for _ in range(10):
        assert minion.run("probe.litter") == 50_000
        wait_for(lambda: not is_mapped(minion, "probe"), "the module to be unloaded")
    wait_for(lambda: not is_mapped(minion, "runtime"), "the runtime to go with the last module")
    assert "stays in memory" not in minion.log


def test_a_damaged_or_foreign_runtime_fails_calls_with_the_reason(build, tmp_path, monkeypatch):
    architecture, folder = build
    copy = shutil.copytree(folder, tmp_path / "copy")
    monkeypatch.setenv("PINCH_COMMAND", f"{PROJECT}/cross/run {architecture} {copy}/bin/pinch")
    runtime = copy / "lib/pinch/runtime.so"
    whole = runtime.read_bytes()
    for content, reason in [
        (whole[: len(whole) // 2], f"it needs {runtime}"),
        (whole.replace(b"libpinch-runtime-", b"libpinch-another-"), "libpinch-runtime-"),
    ]:
        runtime.write_bytes(content)
        with PinchMinion() as minion:
            done = minion.call("test.ping")
        assert (done.returncode, reason in done.stderr) == (255, True), done.stderr


# Debian's own C library for armhf does not load with such pages.
@pytest.mark.parametrize("build", ["arm64"], indirect=True)
def test_it_runs_with_the_16_kib_pages_of_a_pi_5(make_emulated):
    minion = make_emulated(env={"QEMU_PAGESIZE": "16384"}).start()
    assert minion.run("cmd.run", "echo yes") == "yes"
    maps = Path(f"/proc/{minion.pid}/maps").read_text().splitlines()
    starts = [int(line.split("-")[0], 16) for line in maps if "/lib/pinch/" in line]
    assert starts and not any(start % 16384 for start in starts)


@pytest.mark.parametrize("build", ["arm64"], indirect=True)
@pytest.mark.parametrize("has_extension", [True, False], ids=["pi5", "pi4"])
def test_the_instructions_for_aes_and_sha_are_used_where_they_exist(
    make_emulated, tmp_path, has_extension
):
    env = {"QEMU_LOG": "in_asm", "QEMU_LOG_FILENAME": str(tmp_path / "%d.log")}
    if not has_extension:
        # Each of the emulator's processors has them.
        source, library = tmp_path / "plain.c", tmp_path / "plain.so"
        source.write_text(WITHOUT_EXTENSION)
        compiler = [PROJECT / "cross/toolchain/zig/bin/python", "-m", "ziglang", "cc", "-shared"]
        options = ["-target", "aarch64-linux-none", "-nostdlib", "-O1", "-o", library]
        subprocess.run([*compiler, *options, source], check=True)
        env["QEMU_SET_ENV"] = f"LD_PRELOAD={library}"
    minion = make_emulated(env=env).start()
    minion.stop()
    log = (tmp_path / f"{minion.pid}.log").read_text()
    instructions = set(re.findall(r"^0x\w+: +\w+ +(\w+)", log, re.MULTILINE))
    assert "ret" in instructions
    assert instructions & EXTENSION == (EXTENSION if has_extension else set())
