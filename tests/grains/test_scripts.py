"""Executables in `grains.d` are collectors. Stock Salt has nothing like them."""

import json
import os
import shlex
from pathlib import Path

import pytest

from agent.support import ask, call, mapped, usage
from harness import PinchMinion, wait_for
from harness.programs import pinch_command

FAILING = {
    "exit": ("echo 'half: way'; echo 'no bus' >&2; exit 3", "failed with exit code 3: no bus"),
    "signal": ("echo 'half: way'; kill -9 $$", "was ended by signal 9"),
    "syntax": ("printf 'half: way\\nb: [1\\n'", "neither JSON nor YAML"),
    "list": ("echo '[1]'", "not a mapping of grains"),
    "binary": ("printf 'half: \\377'", "not UTF-8"),
    "endless": ("yes 'half: way'", "printed more than 1048576 bytes"),
}


def install(minion, name, script, mode=0o755):
    path = minion.config.write(f"grains.d/{name}", f"#!/bin/sh\n{script}\n")
    path.chmod(mode)
    return path


@pytest.fixture(scope="module")
def agent(master):
    options = {"grains": {"fixed": "static"}, "grains_blacklist": ["secret"]}
    with PinchMinion(master, module_idle_timeout=0, **options) as minion:
        install(minion, "10-rack.py", r"""printf '{\t"rack": {"volts": 1e3}, "row": 1}'""")
        install(minion, "20 row", "printf 'row: 2\\nlit: yes\\nfixed: script\\nsecret: 1\\n'")
        install(minion, "os", "echo 'osfinger: mine'; echo 'a bit dusty' >&2")
        install(minion, "quiet", "true")
        for name in ("old~", ".hidden", "rack.dpkg-old", "folder/inner"):
            install(minion, name, "echo 'half: way'")
        for name, (script, _) in FAILING.items():
            install(minion, name, script)
        yield minion.start()


def test_scripts_lie_between_the_collectors_and_the_static_grains(agent):
    grains = agent.run("grains.items")
    wanted = {"rack": {"volts": 1000.0}, "row": 2, "lit": True, "osfinger": "mine"}
    assert {name: grains[name] for name in wanted} == wanted
    assert (grains["fixed"], grains["kernel"]) == ("static", "Linux")
    assert not {"half", "secret"} & set(grains)
    assert list(agent.master.publish("row:2", "test.ping", tgt_type="grain").wait_all()) == [
        agent.id
    ]
    assert f"{agent.config.path}/grains.d/os said: a bit dusty" in agent.log
    assert "quiet" not in agent.log


@pytest.mark.parametrize("name", FAILING)
def test_a_failure_is_logged_with_the_script(agent, name):
    lines = [line for line in agent.log.split("\n") if f"grains.d/{name} failed" in line]
    assert FAILING[name][1] in lines[0]


def test_each_script_is_listed_and_nothing_of_them_stays(agent):
    rows = ask(agent, "modules")
    listed = {name.removeprefix("grains.d/") for name in rows if name.startswith("grains.d/")}
    assert listed == {"10-rack.py", "20 row", "os", "quiet", *FAILING}
    assert rows["grains.d/10-rack.py"]["aliases"] == ["10-rack"]
    assert rows["grains.d/os"]["state"] == rows["grains/os"]["state"] == "available"

    def at_rest(refreshes):
        for _ in range(refreshes):
            agent.run("saltutil.refresh_grains", refresh_pillar=False)
        wait_for(lambda: not mapped(agent) and usage(agent)["threads"] <= 2, "the agent to rest")
        assert len(agent.process.family()) == 1
        return usage(agent)

    before, after = at_rest(2), at_rest(5)
    # One script prints 1 MiB each time.
    assert after.pop("anonymous_kib") - before.pop("anonymous_kib") < 96
    assert after == before


def test_a_refresh_follows_the_folder(agent):
    def refreshed():
        agent.run("saltutil.refresh_grains", refresh_pillar=False)
        return agent.run("grains.get", "late")

    path = install(agent, "late", "echo 'late: 1'")
    assert refreshed() == 1
    path.chmod(0o757)
    assert refreshed() == ""
    assert "writable by others" in ask(agent, "modules")["grains.d/late"]["reason"]
    install(agent, "late", "echo 'late: 2'")
    assert refreshed() == 2
    path.unlink()
    assert refreshed() == ""
    assert "grains.d/late" not in ask(agent, "modules")


@pytest.mark.parametrize("entry", ["rack", "rack.sh"])
def test_a_disabled_script_is_not_run(make_minion, tmp_path, entry):
    minion = make_minion(disable_grains=[entry])
    install(minion, "rack.sh", f"touch {tmp_path}/ran")
    install(minion, "row.sh", "echo 'row: 1'")
    assert call(minion, "grains.get", "row") == 1
    assert not (tmp_path / "ran").exists()
    assert ask(minion, "modules")["grains.d/rack.sh"]["state"] == "disabled"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: path.chmod(0o644), "not an executable file"),
        (lambda path: path.chmod(0o757), "rack is writable by others"),
        (lambda path: path.parent.chmod(0o777), "grains.d is writable by others"),
        (lambda path: os.chown(path, 12345, -1), "rack has another owner"),
    ],
)
def test_an_unfit_script_is_refused_with_the_reason(make_minion, tmp_path, spoil, reason):
    minion = make_minion()
    spoil(install(minion, "rack", f"touch {tmp_path}/ran"))
    done = minion.call("--out=json", "grains.get", "kernel")
    assert json.loads(done.stdout) == {"local": "Linux"}
    assert reason in done.stderr
    assert not (tmp_path / "ran").exists()
    row = ask(minion, "modules")["grains.d/rack"]
    assert row["state"] == "unfit"
    assert reason in row["reason"]


def test_a_script_that_hangs_is_killed_with_what_it_started(make_minion, tmp_path):
    minion = make_minion(grains_script_timeout=1)
    install(minion, "hang", f"sleep 600 & echo $! >{tmp_path}/pid; wait")
    done = minion.call("--out=json", "grains.get", "kernel")
    assert json.loads(done.stdout) == {"local": "Linux"}
    assert "grains.d/hang timed out after 1 seconds" in done.stderr
    command = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline")
    wait_for(lambda: not command.exists() or not command.read_bytes(), "its child to end")


def test_a_script_runs_only_for_grains_and_may_call_pinch(make_minion, tmp_path):
    minion = make_minion(grains_script_timeout=100)
    pinch = shlex.join([*pinch_command(), "call", "-c", str(minion.config.path), "--out=json"])
    runs = tmp_path / "runs"
    # The count keeps a broken guard from filling the machine.
    install(
        minion, "nested", f"echo >>{runs}; [ $(wc -l <{runs}) -lt 3 ] && {pinch} grains.get kernel"
    )
    assert call(minion, "test.ping") is True
    assert not runs.exists()
    assert call(minion, "grains.get", "local") == "Linux"
    assert runs.read_text() == "\n"
