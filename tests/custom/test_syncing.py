"""The tree's own modules reach the device, and replace their older versions."""

from pathlib import Path

import pytest

from agent.support import PROBE, ask, blocked_on, call
from custom.support import Interpreter, attempt, write_all
from engine.compare import same_run
from harness import wait_for

VERSION = "def version():\n    return {}\n"
TREE = {
    "top.sls": "base: {'*': [plain]}",
    "plain.sls": "plain: test.nop",
    "_modules/pump.py": VERSION.format(1),
    "_modules/deep/part.py": "",
    "_modules/notes.txt": "",
    "_states/valve.py": """
        def opened(name):
            comment = f"{__salt__['pump.version']()} {__grains__.get('site')}"
            return {"name": name, "result": True, "comment": comment, "changes": {}}
    """,
    "_utils/gauges.py": "",
    "_engines/modem.py": "",
}


def synced(minion):
    root = minion.root / "var/cache/salt/minion/extmods"
    return sorted(
        str(path.relative_to(root)) for path in root.rglob("*.*") if path.suffix != ".pyc"
    )


def test_syncing_as_stock_does(make_oracle):
    oracle = make_oracle(extmod_blacklist={"utils": ["gauges"]})
    tree = oracle.file_roots
    write_all(tree, TREE)
    assert oracle.same("saltutil.sync_modules", extmod_whitelist="pump") == ["modules.pump"]
    assert oracle.same("saltutil.sync_all")["modules"] == ["modules.deep.part"]
    assert oracle.same("saltutil.sync_states") == []

    tree.write("_states/valve.py", "")
    (tree.path / "_modules/deep/part.py").unlink()
    same_run(oracle, "state.single", "saltutil.sync_all", name="sync", test=True)
    same_run(oracle, "state.single", "saltutil.sync_all", name="sync", refresh=False)
    assert synced(oracle.pinch_minion) == synced(oracle.stock_minion) != []
    oracle.same("saltutil.list_extmods")
    assert "does not run these files of _engines: modem.py" in oracle.pinch("state.apply").stderr


def test_the_options_of_syncing(make_minion):
    minion = make_minion(autoload_dynamic_modules=False, clean_dynamic_modules=False)
    write_all(minion.file_roots, TREE)
    call(minion, "state.apply")
    assert synced(minion) == []
    call(minion, "state.apply", "plain", "sync_mods=modules")
    (minion.file_roots.path / "_modules/pump.py").unlink()
    call(minion, "saltutil.sync_modules")
    assert synced(minion) == ["modules/deep/part.py", "modules/pump.py"]

    minion.file_roots.write("top.sls", "{{ nope }}")
    assert "Unable to render top file" in attempt(minion, "saltutil.sync_all")[1]


def test_a_sync_that_goes_wrong_leaves_the_modules(make_minion):
    minion = make_minion()
    tree, root = minion.file_roots, minion.root / "var/cache/salt/minion/extmods"
    write_all(tree, {"top.sls": "base: {other: [plain]}", "_modules/pump.py": VERSION.format(1)})
    call(minion, "saltutil.sync_all")
    attempt(minion, "state.show_highstate")
    assert "has no files at all" in attempt(minion, "saltutil.sync_all", "saltenv=bsae")[1]

    tree.write("_modules/pump.py", VERSION.format(2))
    unreadable = tree.write("_utils/gauges.py", "")
    unreadable.unlink()
    # Reading its start gives an I/O error.
    unreadable.symlink_to("/proc/self/mem")
    assert "gauges.py" in attempt(minion, "saltutil.sync_all")[1]
    assert [path.name for path in root.iterdir()] == ["modules"]

    pump = tree.path / "_modules/pump.py"
    pump.unlink()
    pump.symlink_to("gone")
    assert "pump.py is listed but not served" in attempt(minion, "saltutil.sync_modules")[1]
    assert (root / "modules/pump.py").read_text() == VERSION.format(1)

    pump.unlink()
    call(minion, "saltutil.sync_modules")
    assert synced(minion) == []


def test_a_highstate_stops_if_new_grains_break_pillar(make_minion):
    minion = make_minion()
    write_all(minion.file_roots, {**TREE, "_grains/site.py": "def site(): return {'site': 1}"})
    breaks = "a: {{ nope if 'site' in grains else 1 }}"
    write_all(minion.pillar_roots, {"top.sls": "base: {'*': [a]}", "a.sls": breaks})
    assert "Pillar failed to render" in str(attempt(minion, "state.apply")[0])


def test_a_py_file_imports_what_its_highstate_has_synced(make_minion):
    minion = make_minion()
    files = {
        "top.sls": "#!py\ndef run(): return {'base': {'*': ['made']}}",
        "made.sls": "#!py\nimport gauges\ndef run(): return {gauges.NAME: 'test.nop'}",
        "_utils/gauges.py": "NAME = 'old'",
    }
    files["top.sls"] += "\ntry: import gauges\nexcept ImportError: pass"
    write_all(minion.file_roots, files)
    for name in "old", "new":
        minion.file_roots.write("_utils/gauges.py", f"NAME = '{name}'")
        assert [it["name"] for it in call(minion, "state.apply").values()] == [name]


def test_a_run_starts_python_once_or_never(make_minion, tmp_path):
    python = Interpreter(tmp_path)
    minion = make_minion(python_interpreter=python.path)
    adds_to_test = "def __virtual__():\n    return 'test'\n" + VERSION.format(0)
    write_all(minion.file_roots, {**TREE, "_modules/more.py": adds_to_test})
    minion.file_roots.write("plain.sls", "plain: {test.nop: [name: {{ salt['test.echo']('a') }}]}")
    call(minion, "state.apply")
    call(minion, "test.ping")
    call(minion, "sys.doc", "cmd.run")
    assert ask(minion, "modules")["exec/pump"]["state"] == "available"
    assert python.take_starts() == []

    write_all(
        minion.file_roots,
        {
            "_grains/site.py": "def site():\n    return {'site': 'well'}\n",
            "plain.sls": "include: [made]\n{{ salt.pump.version() }}a: valve.opened",
            "made.sls": "#!py\ndef run():\n    return {'b': {'valve.opened': []}}\n",
        },
    )
    minion.pillar_roots.write("top.sls", "#!py\ndef run():\n    return {'base': {}}\n")
    for _ in range(2):
        assert [it["comment"] for it in call(minion, "state.apply").values()] == ["1 well"] * 2
        assert len(python.take_starts()) == 1


@pytest.fixture
def agent(master, make_minion, cleanup):
    minion = make_minion(master, beacons={"memusage": [{"percent": 100}]}).start()

    def remove():
        for path in master.file_roots.path.glob("_*/**/*.*"):
            path.unlink()

    cleanup.callback(remove)
    return minion


def sync_until(agent, name):
    """The master keeps its list of files for a while."""
    master = agent.master
    for cache in master.root.glob("var/cache/salt/master/file_lists/*/*.p"):
        cache.unlink()
    wait_for(lambda: name in agent.run("saltutil.sync_modules", "base"), f"{name} to be synced")


def test_new_versions_reach_later_jobs_alone(master, agent, tmp_path):
    target = ask(agent, "status")["target"]
    native, started, gate = f"_modules/{target}/probe.so", tmp_path / "started", tmp_path / "gate"
    master.file_roots.write("_modules/pump.py", VERSION.format(1))
    master.file_roots.write(native, PROBE.read_bytes())
    master.file_roots.write("_modules/mips-unknown-linux-gnu/other.so", "")
    beacon = PROBE.with_name("libpinch_beacons_memusage.so").read_bytes()
    master.file_roots.write(f"_beacons/{target}/memusage.so", beacon)
    sync_until(agent, f"modules.{target}.probe")
    assert synced(agent) == ["modules/pump.py", f"modules/{target}/probe.so"]
    agent.wait_for_log(f"has 'other' only for other devices; build {target}/other.so")

    agent.run("saltutil.sync_beacons", "base")
    maps = Path(f"/proc/{agent.pid}/maps")
    wait_for(lambda: "extmods/beacons" in maps.read_text(), "the new beacon to take over")

    both = "{{ salt.probe.lines(1) | trim }} {{ salt.pump.version() }}"
    wait = f"{{{{ salt.cmd.shell('touch {started}; {blocked_on(gate)}') }}}}"
    text = f"was {both} is {wait}{both}"
    running = agent.publish("slsutil.renderer", string=text, default_renderer="jinja")
    wait_for(started.exists, "the job to use both modules")
    master.file_roots.write("_modules/pump.py", VERSION.format(2))
    master.file_roots.write(native, PROBE.read_bytes().replace(b"line\n", b"LINE\n"))
    sync_until(agent, f"modules.{target}.probe")
    assert (agent.run("probe.lines", 1), agent.run("pump.version")) == ("LINE\n", 2)
    gate.touch()
    assert running.wait().value == "was line 1 is line 1"

    (agent.root / "var/cache/salt/minion/extmods/modules").chmod(0o777)
    agent.run("saltutil.refresh_modules")
    for function in "probe.litter", "pump.version":
        assert "another user could replace it" in str(agent.job(function).value)
