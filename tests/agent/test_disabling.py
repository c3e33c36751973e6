"""`disable_modules`, `disable_grains`, `whitelist_modules`, `grains_blacklist` and `providers`."""

import pytest

from agent.support import ask, call, install, mapped


@pytest.mark.parametrize("entry", ["[cmdmod]", "[cmd]", "[cmdmod.py]", "cmd", "\n  - cmd.py"])
def test_a_module_is_disabled_by_any_of_its_names(make_minion, entry):
    minion = make_minion(files={"minion.d/off.conf": f"# Lean\ndisable_modules: {entry}\n"})
    done = minion.call("cmd.run", "true")
    assert done.returncode == 255
    assert done.stderr.startswith("'cmd.run' is not available.")
    assert f"disable_modules in {minion.config.path}/minion.d/off.conf:2" in done.stderr
    assert ask(minion, "modules")["exec/cmdmod"]["state"] == "disabled"


def test_no_route_maps_a_disabled_file(make_minion, master, tmp_path):
    install(tmp_path, "exec/probe")
    minion = make_minion(
        master,
        module_dirs=[str(tmp_path)],
        disable_modules=["cmd"],
        disable_grains=["disks"],
        providers={"shell": "cmdmod"},
        log_level="debug",
    ).start()
    assert "is disabled by" in minion.job("cmd.run", "true").value
    assert "is disabled by" in minion.job("probe.relay", "cmd.run", "true").value
    assert "is disabled by" in minion.job("shell.run", "true").value
    assert minion.run("sys.doc", "cmd") == {}
    assert not [name for name in minion.run("sys.list_functions") if name.startswith("cmd.")]
    modules = minion.run("sys.list_modules")
    assert {"sys", "probe", "sonde"} <= set(modules)
    assert not {"cmd", "cmdmod", "shell", "sysmod"} & set(modules)
    minion.run("saltutil.refresh_grains")
    assert "disks" not in minion.run("grains.ls")

    assert "exec/probe" in mapped(minion)
    assert not {"exec/cmdmod", "grains/disks"} & mapped(minion)
    assert "Loaded grains/os" in minion.log
    assert "Loaded exec/cmdmod" not in minion.log
    assert "Loaded grains/disks" not in minion.log


def test_an_alias_disables_every_file_that_has_it_and_a_name_only_its_own(make_minion, tmp_path):
    for name in ("exec/first", "exec/second"):
        install(tmp_path, name)
    minion = make_minion(module_dirs=[str(tmp_path)], log_level="debug")
    assert "Loaded exec/first" in minion.call("probe.litter").stderr
    minion.configure(disable_modules=["first"])
    assert "Loaded exec/second" in minion.call("probe.litter").stderr
    minion.configure(disable_modules=["sonde"])
    assert minion.call("probe.litter").returncode == 255


def test_providers_choose_the_file_and_may_add_an_alias(make_minion, tmp_path):
    for name in ("exec/first", "exec/second"):
        install(tmp_path, name)
    providers = {"probe": "second", "trial": "test", "cmd": "cmdmdo"}
    minion = make_minion(module_dirs=[str(tmp_path)], providers=providers, log_level="debug")
    log = minion.call("probe.litter").stderr
    assert "Loaded exec/second" in log
    assert "no module file 'cmdmdo' to provide 'cmd'; did you mean 'cmdmod'?" in log
    assert call(minion, "trial.ping") is True
    assert call(minion, "cmd.run", "echo hi") == "hi"


def test_states_can_be_disabled_with_their_file_or_alone(make_minion, tmp_path):
    install(tmp_path, "exec/probe")
    minion = make_minion(module_dirs=[str(tmp_path)])
    assert "marker" in call(minion, "sys.list_state_modules")
    minion.configure(disable_states=["marker"])
    assert "disable_states" in minion.call("probe.run_state", "marker.present", "name=/").stderr
    minion.configure(disable_states=..., disable_modules=["probe"])
    assert "marker" not in call(minion, "sys.list_state_modules")


def test_the_whitelist_gates_the_operator_alone(make_minion, master, tmp_path):
    install(tmp_path, "exec/probe")
    whitelist = ["test", "probe", "sys"]
    minion = make_minion(master, module_dirs=[str(tmp_path)], whitelist_modules=whitelist).start()
    refusal = "'cmd.run' is not available. 'cmd' is not in whitelist_modules."
    assert minion.job("cmd.run", "echo hi").value == refusal
    assert minion.run("probe.relay", "cmd.run", "echo hi") == "hi"
    assert "cmd" not in minion.run("sys.list_modules")


def test_core_stands_for_the_collectors_of_salts_core_grains(make_minion):
    grains = call(make_minion(disable_grains="core", grains={"role": "pump"}), "grains.items")
    assert {"id", "role", "disks"} <= set(grains)
    assert not {"os", "ipv4", "num_cpus", "fqdn"} & set(grains)


def test_the_grains_blacklist_takes_names_globs_and_regexes(make_minion):
    blacklist = ["os", "ipv*", "kernel(release|version)", "role"]
    names = call(make_minion(grains_blacklist=blacklist, grains={"role": "pump"}), "grains.ls")
    assert not {"os", "ipv4", "ipv6", "kernelrelease", "kernelversion"} & set(names)
    assert {"os_family", "kernel", "role"} <= set(names)


def test_unknown_names_make_one_line_and_a_near_miss_a_suggestion(make_minion, master):
    minion = make_minion(
        master, disable_modules=["zenoss", "cmdmdo", "vsphere"], disable_grains=["esxi", "disk"]
    ).start()
    assert [line.split("names: ")[1] for line in minion.log.splitlines() if "zenoss" in line] == [
        "disable_modules: zenoss, cmdmdo, vsphere; disable_grains: esxi, disk"
    ]
    assert "'cmdmdo'; did you mean 'cmdmod'?" in minion.log
    assert "'disk'; did you mean 'disks'?" in minion.log
    assert minion.log.count("did you mean") == 2


def test_with_nearly_everything_off_it_still_matches_and_explains(make_minion, master):
    off = ["test", "sys", "grains", "match", "saltutil", "pillar", "config"]
    minion = make_minion(
        master,
        disable_modules=off,
        process_count_max=1,
        multiprocessing=False,
        grains={"role": "lean"},
        pillar={"tier": "thin"},
    ).start()
    target = "G@role:lean and I@tier:thin and E@minion-"
    assert master.publish(target, "cmd.run", ["echo hi"], tgt_type="compound").wait().value == "hi"
    for alias in off:
        value = minion.job(f"{alias}.get").value
        assert value.startswith(f"'{alias}.get' is not available. It is disabled by")
