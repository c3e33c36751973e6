"""How Pinch runs apt, and where its pkg and pkgrepo states differ from Salt's on purpose."""

import functools
import http.server
import threading

import pytest

from harness import Machine, Process, pinch_command, wait_for
from states.apt_repository import PACKAGES, make_repository
from states.twin_machines import state

HOLD_LOCK = """
import fcntl, os, sys, time
lock = open(sys.argv[1], "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
open("/run/locked", "w")
while os.path.exists("/run/locked"):
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def repository():
    with make_repository() as made:
        yield made


@pytest.fixture
def machine(repository):
    with Machine() as made:
        repository.attach(made.start())
        yield made


@pytest.fixture
def oracle(machine, make_oracle):
    return make_oracle(machine=machine)


def apply(oracle, states):
    oracle.file_roots.write("case.sls", states)
    outcome = oracle.pinch("state.apply", "case")
    assert isinstance(outcome.value, dict), outcome.stderr
    return {key.split("_|-")[1]: result for key, result in outcome.value.items()}


def call_command(oracle):
    return [*pinch_command(), "call", "-c", oracle.pinch_minion.config.path, "--local"]


def record_programs(machine):
    """From now on, apt and dpkg note each of their starts in /run/started."""
    machine.write("/run/started", "")
    for program in ("apt-get", "apt-cache", "apt-mark", "dpkg", "dpkg-query"):
        script = f'#!/bin/sh\necho {program} "$@" >>/run/started\nexec /usr/bin/{program} "$@"\n'
        machine.write(f"/usr/local/sbin/{program}", script, 0o755)
    return machine.path("/run/started")


def test_one_refresh_in_a_run_and_no_program_when_nothing_changes(machine, oracle, repository):
    started = record_programs(machine)
    line = f"deb [signed-by={repository.key}] {repository.uri} stable main"
    states = {
        line: state("pkgrepo.managed"),
        "ant": state("pkg.installed", version=">=1.0,<2,!=1.5", hold=True),
        "bee": state("pkg.installed"),
        "cat": state("pkg.purged"),
        "held": state("pkg.held", name="bee"),
    }
    assert apply(oracle, states)["ant"]["changes"]["ant"]["new"] == "1.0\nhold"
    assert started.read_text().count("apt-get -q update") == 1
    machine.write("/run/started", "")
    assert all(r["result"] and not r["changes"] for r in apply(oracle, states).values())
    assert started.read_text() == ""


def test_a_name_is_never_an_option_or_an_order_to_remove(machine, oracle):
    machine.sh("apt-get install -y ant")
    names = ["--version", "ant-", "-oDir::Cache=/run/x", "~nbee", "bee cat"]
    results = apply(oracle, {name: state("pkg.installed") for name in names})
    assert all("is not a package name" in results[name]["comment"] for name in names)
    assert "is not a package name" in oracle.pinch("pkg.hold", pkgs=["a\nant"]).stderr
    assert machine.sh(PACKAGES) == "ant 2.0 install ok installed"


@pytest.mark.parametrize(
    "lock, words, left",
    [
        ("/var/lib/dpkg/lock-frontend", ["pkg.install", "bee"], "bee 2.0 install"),
        ("/var/lib/dpkg/lock-frontend", ["pkg.hold", "ant"], "ant 2.0 hold"),
        ("/var/lib/apt/lists/lock", ["pkg.refresh_db"], "ant 2.0 install"),
    ],
)
def test_locks_are_waited_for_up_to_a_limit(machine, oracle, cleanup, tmp_path, lock, words, left):
    machine.sh("apt-get install -y ant")
    holder = Process([*machine.launcher, "python3", "-c", HOLD_LOCK, lock], tmp_path / "holder")
    cleanup.callback(holder.kill)
    wait_for(machine.path("/run/locked").exists, "the lock to be taken")
    oracle.pinch_minion.configure(aptpkg_lock_timeout=0)
    assert "Gave up after 0 seconds (aptpkg_lock_timeout)" in oracle.pinch(*words).stderr

    oracle.pinch_minion.configure(aptpkg_lock_timeout=...)
    call = Process([*machine.launcher, *call_command(oracle), *words], tmp_path / "call")
    cleanup.callback(call.kill)
    wait_for(lambda: "Waiting for another" in (tmp_path / "call").read_text(), "Pinch to wait")
    machine.sh("rm /run/locked")
    assert call.wait() == 0
    assert left in machine.sh(PACKAGES)


def test_apt_outlives_the_unit_that_started_it(machine, oracle):
    command = call_command(oracle)
    machine.sh('touch /run/wait; systemd-run --unit=agent "$@" pkg.install slow', *command)
    cgroup = wait_for(lambda: machine.run("cat", "/run/slow").stdout, "the package's script")
    assert cgroup.strip().endswith(".scope")
    machine.sh("systemctl stop agent; rm /run/wait")
    wait_for(lambda: machine.sh(PACKAGES) == "slow 1.0 install ok installed", "dpkg to finish")


def test_apt_outlives_a_killed_job(machine, master, make_minion):
    minion = make_minion(master, machine=machine).start()
    machine.sh("touch /run/wait")
    job = minion.publish("state.single", "pkg.installed", "slow", refresh=False)
    wait_for(machine.path("/run/slow").exists, "the package's script")
    minion.run("saltutil.kill_job", job.jid)
    assert "killed" in job.wait().value
    assert minion.run("state.running") == []
    assert "half-configured" in machine.sh("dpkg --status slow")
    machine.sh("rm /run/wait")
    wait_for(lambda: machine.sh(PACKAGES) == "slow 1.0 install ok installed", "dpkg to finish")


def test_apt_runs_without_a_scope_if_told_to_or_if_there_is_none(machine, oracle):
    oracle.pinch_minion.configure(**{"systemd.scope": False})
    assert oracle.pinch("pkg.install", "slow").status == 0
    assert machine.sh("cat /run/slow").endswith("/init.scope")
    oracle.pinch_minion.configure(**{"systemd.scope": ...})
    refusal = "#!/bin/sh\necho Failed to connect to bus >&2\nexit 1\n"
    machine.write("/usr/local/sbin/systemd-run", refusal, 0o755)
    outcome = oracle.pinch("pkg.install", "ant")
    assert list(outcome.value) == ["ant"] and "without a systemd scope" in outcome.stderr


def test_the_database_is_read_as_it_is_now(machine, oracle):
    results = apply(
        oracle,
        {
            "absent": state("pkg.removed", name="ant"),
            "apt-get install -y ant bee": state("cmd.run"),
            "present": state("pkg.installed", name="ant"),
        },
    )
    assert results["present"]["comment"] == "All specified packages are already installed"
    # What a power cut during an upgrade leaves in dpkg's journal.
    record = machine.sh("dpkg --status bee").replace("ok installed", "reinstreq half-installed")
    machine.write("/var/lib/dpkg/updates/0000", record + "\n")
    assert oracle.pinch("pkg.version", "ant", "bee").value == {"ant": "2.0", "bee": ""}


def test_settings_that_salt_ignores(machine, oracle):
    machine.sh("apt-get install -y ant=1.0 bee=1.0 cat dog eel=1.0; apt-mark hold eel")
    results = apply(
        oracle,
        {
            "one": state("pkg.uptodate", pkgs=["ant"]),
            "old": state("pkg.removed", pkgs=[{"cat": "<2"}, "dog"]),
            "any-postman": state("pkg.installed", resolve_capabilities=True),
            "fox": state("pkg.held"),
            "eel": state("pkg.installed", version="1.5", update_holds=False),
        },
    )
    assert all(result["result"] for result in results.values()), results
    assert [list(result["changes"]) for result in results.values()] == [
        ["ant"],
        ["dog"],
        ["postman"],
        ["fox"],
        ["eel"],
    ]
    assert "update_holds" in results["eel"]["warnings"][0]
    assert machine.sh("apt-mark showhold").split() == ["eel", "fox"]
    assert oracle.pinch("pkg.latest_version", "nosuch", "bee").value == {"nosuch": "", "bee": "2.0"}


def test_a_package_from_the_web(machine, oracle, repository, cleanup):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=repository.path)
    server = cleanup.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
    threading.Thread(target=server.serve_forever).start()
    cleanup.callback(server.shutdown)
    machine.forward(server.server_port)
    url = f"http://127.0.0.1:{server.server_port}/pool/{repository.deb('ant').name}"
    states = {"web": state("pkg.installed", sources=[{"ant": url}], refresh=False)}
    assert apply(oracle, states)["web"]["changes"] == {"ant": {"old": "", "new": "1.0"}}
    assert apply(oracle, states)["web"]["comment"] == "All specified packages are already installed"


def test_a_stanza_loses_nothing_of_its_other_repositories(machine, oracle, repository):
    path = "/etc/apt/sources.list.d/all.sources"

    def stanza(types, suites, more=""):
        return (
            f"# Ours\nTypes: {types}\nURIs: {repository.uri}\nSuites: {suites}\n"
            f"Components: main\nSigned-By: {repository.key}\n{more}"
        )

    machine.sh(": >/etc/apt/sources.list")
    machine.write(path, stanza("deb deb-src", "stable testing"))
    states = {
        f"deb {repository.uri} stable main": state("pkgrepo.managed", file=path),
        f"deb-src {repository.uri} testing main": state("pkgrepo.managed", enabled=False),
    }
    assert [bool(result["changes"]) for result in apply(oracle, states).values()] == [False, True]
    assert machine.path(path).read_text() == "\n".join(
        [
            stanza("deb deb-src", "stable"),
            stanza("deb", "testing"),
            stanza("deb-src", "testing", "Enabled: no\n"),
        ]
    )
    assert all("already" in result["comment"] for result in apply(oracle, states).values())


def test_a_bad_definition_or_key_changes_nothing(machine, oracle, repository):
    machine.sh('cp "$1" /etc/apt/keyrings/ours.asc', repository.key)
    line = f"deb [signed-by=/etc/apt/keyrings/ours.asc] {repository.uri} testing main"
    clean = {"name": line, "file": "/etc/apt/sources.list", "clean_file": True, "aptkey": False}
    before = machine.sh("grep -r '' /etc/apt")
    cases = {
        "not an OpenPGP public key": {**clean, "key_text": "<html>Not found</html>"},
        "file not found": {**clean, "key_url": "salt://nosuch.asc"},
        "is not one word": {**clean, "dist": "testing\ndeb file:/x y"},
        "is not valid": {"name": "docker"},
        "cannot parse": {"ppa": "some/one"},
    }
    results = apply(oracle, {why: state("pkgrepo.managed", **case) for why, case in cases.items()})
    for why, result in results.items():
        assert result["result"] is False and why in result["comment"]
    assert machine.sh("grep -r '' /etc/apt") == before


def test_apt_sees_holds_that_change_within_a_second(machine, oracle):
    # With the status file's time pinned, every change falls in one second.
    pin = "touch -d @1700000000 /var/lib/dpkg/status"
    machine.sh(f"apt-get install -y ant=1.0 bee=1.0; apt-mark hold ant; {pin}; apt-cache gencaches")
    states = {"ant": state("pkg.unheld"), "bee": state("pkg.held"), pin: state("cmd.run")}
    results = apply(oracle, {**states, "all": state("pkg.uptodate")})
    assert results["all"]["changes"] == {"ant": {"old": "1.0", "new": "2.0"}}
