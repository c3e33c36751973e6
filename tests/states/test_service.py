"""The service states and module under a real systemd."""

import pytest

from states.twin_machines import changed, failed, make_twins, state

# Each unit writes down what is done to it.
SETUP = r"""
cat >/usr/local/bin/make-units <<'END'
#!/bin/sh
for name; do
    printf '%s\n' '[Service]' 'ExecStart=/bin/sleep infinity' \
        "ExecStartPre=/bin/sh -c 'echo start %N >>/run/actions'" \
        "ExecReload=/bin/sh -c 'echo reload %N >>/run/actions'" \
        "ExecStop=/bin/sh -c 'echo stop %N >>/run/actions'" \
        '[Install]' 'WantedBy=multi-user.target' >"/lib/systemd/system/$name.service"
done
END
chmod +x /usr/local/bin/make-units
touch /run/actions
"""
SNAPSHOT = """
cat /run/actions
find /etc/systemd/system /run/systemd/system /etc/rc2.d -name '*t-*' -printf '%p %l\n' | sort
systemctl list-units --plain --no-legend --state=active 't-*' | cut -d' ' -f1
"""
BROKEN = """[Service]
Type=oneshot
ExecStart=/bin/false
[Install]
WantedBy=multi-user.target
"""
SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: t-script
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
echo "$1 t-script" >>/run/actions
"""


@pytest.fixture(scope="module")
def twins():
    with make_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def test_running_and_dead(twins):
    twins.write("/lib/systemd/system/t-broken.service", BROKEN)
    twins.write("/lib/systemd/system/t-brief.service", BROKEN.replace("false", "true"))
    twins.sh("""
        make-units t-a t-b t-c t-d t-e t-f t-g t-h t-i t-j t-k t-l t-m t-n t-o@
        systemctl -q enable t-c t-e t-g t-h
        echo t-d t-e t-f t-g t-l t-m | xargs -n1 systemctl start
        systemctl -q mask t-j t-k t-l
    """)
    first, second = twins.converge({
        "t-a": state("service.running"),
        "t-b": state("service.running", enable=True, init_delay=0.1),
        "t-c": state("service.running", enable="True", sig="nothing"),
        "t-d": state("service.running", enable=True),
        "t-e": state("service.running", enable=False),
        "t-f": state("service.dead"),
        "t-g": state("service.dead", enable=False),
        "t-h": state("service.dead", enable=False),
        "t-i": state("service.dead", enable=True),
        "t-j": state("service.running", unmask=True, enable=True),
        "t-k": state("service.running"),
        "t-l": state("service.running", unmask=True),
        "t-m.service": state("service.dead", enable=True, init_delay=0.1),
        "t-n": state("service.running", enabled=True),
        "t-o@one": state("service.running", enable=True),
        "t-broken": state("service.running"),
        "t-brief": state("service.running", enable=True),
        "t-none": state("service.running"),
        "t-gone": state("service.dead", enable=False),
    })  # fmt: skip
    assert failed(first) == failed(second) == {"t-k", "t-n", "t-broken", "t-brief", "t-none"}
    assert len(changed(first)) == 13 and not changed(second)


def test_enabled_and_masked(twins):
    twins.write("/etc/init.d/t-script", SCRIPT, 0o755)
    twins.write("/lib/systemd/system/t-static.service", "[Service]\nExecStart=/bin/true\n")
    twins.write("/etc/systemd/system/t-local.service", BROKEN + "Alias=t-alias.service\n")
    twins.sh("""
        make-units t-on t-off t-mask t-brake t-unmask t-barred
        systemctl -q enable t-off t-local
        systemctl -q mask t-unmask t-barred
    """)
    first, second = twins.converge({
        "t-on": state("service.enabled", enable=True),
        "t-off": state("service.disabled"),
        "t-alias": state("service.enabled"),
        "t-static": state("service.disabled"),
        "t-script": state("service.enabled"),
        "t-barred": state("service.enabled"),
        "t-none": state("service.enabled"),
        "t-gone": state("service.disabled"),
        "t-mask": state("service.masked"),
        "t-brake": state("service.masked", runtime=True),
        "t-unmask": state("service.unmasked"),
    })  # fmt: skip
    assert failed(first) == {"t-barred", "t-none"}
    assert changed(first) == {"t-on", "t-off", "t-script", "t-mask", "t-brake", "t-unmask"}
    assert not changed(second)
    undone = {
        "t-script": state("service.disabled"),
        "t-brake": state("service.unmasked", runtime=True),
    }
    assert changed(twins.apply(undone)) == set(undone)
    twins.same_error("t-local.service already exists", "service.mask", "t-local")


def test_watching(twins):
    twins.sh("make-units t-w1 t-w2 t-w3 t-w4 t-w5 t-w6 t-w7")
    # One at a time, or they would write down their starts in any order.
    twins.sh("echo t-w1 t-w2 t-w3 t-w7 | xargs -n1 systemctl start")
    watch = [{"test": "cause"}]
    states = {
        "cause": state("test.succeed_with_changes"),
        "t-w1": state("service.running", watch=watch, enable=False),
        "t-w2": state("service.running", watch=watch, reload=True),
        "t-w3": state("service.running", watch=watch, full_restart=True),
        "t-w4": state("service.running", watch=watch),
        "t-w5": state("service.dead", watch=watch),
        "t-w6": state("service.disabled", watch=watch),
        "t-w7": state("service.running", listen=watch, reload=True, force=True, no_block=False),
    }
    first, second = twins.converge(states)
    assert first["t-w2"]["comment"] == "Service reloaded"
    assert [run["t-w4"]["comment"] for run in (first, second)] == [
        "Started service t-w4",
        "Service restarted",
    ]
    assert not any("warnings" in result for result in first.values())


def test_a_changed_or_new_unit_file_is_read(twins):
    twins.sh("""
        make-units t-edited
        systemctl start t-edited
        sed -i 's/echo reload/echo edited/' /lib/systemd/system/t-edited.service
    """)
    assert twins.same("service.reload", "t-edited")
    assert twins.sh("tail -1 /run/actions") == "edited t-edited"


def test_functions(twins):
    twins.sh("make-units t-x t-y")
    for function, answer in [
        ("available", True), ("missing", False), ("status", False), ("start", True),
        ("status", True), ("restart", True), ("reload", True), ("enable", True),
        ("enabled", True), ("disabled", False), ("disable", True), ("mask", True),
        ("masked", True), ("unmask", True), ("masked", False),
    ]:  # fmt: skip
        assert twins.same(f"service.{function}", "t-x") is answer, function
    assert twins.same("service.status", "t-[xy]") == {"t-x": True, "t-y": False}
    assert "t-x" in twins.same("service.get_all")
    assert "t-x" in twins.same("service.get_disabled")
    assert "t-x" in twins.same("service.get_running")
    assert "apt-daily.timer" in twins.same("service.get_enabled")
    assert "dbus" in twins.same("service.get_static")
    assert twins.same("service.stop", "t-x") and twins.same("service.systemctl_reload")
    assert twins.same("service.offline") is False
    for function in ("available", "status", "enabled", "stop", "disable"):
        assert twins.same(f"service.{function}", "t-none") is False
    twins.same_error("Unit t-none.service not found", "service.start", "t-none")
    twins.same_error("t-none.service does not exist", "service.enable", "t-none")
    twins.check_alike()
    stock = twins.oracle.stock("service.show", "t-y").value
    pinch = twins.oracle.pinch("service.show", "t-y").value
    assert pinch.keys() == stock.keys() and sorted(pinch["After"]) == sorted(stock["After"])
    assert (pinch["Id"], pinch["ExecStart"]) == (stock["Id"], stock["ExecStart"])


def test_the_calls_that_pinch_makes(twins):
    machine, pinch = twins.pinch_machine, twins.oracle.pinch_minion
    twins.sh("make-units t-idle; systemctl -q enable --now t-idle")

    def calls(*words):
        machine.sh(": >/run/calls")
        pinch.call("--local", *words)
        # The grains ask for the version.
        return machine.sh("grep -v -e --version /run/calls").splitlines()

    for program in ("systemctl", "systemd-run"):
        spy = f'#!/bin/sh\necho {program} "$@" >>/run/calls\nexec /usr/bin/{program} "$@"\n'
        machine.write(f"/usr/local/bin/{program}", spy, 0o755)
    try:
        assert len(calls("state.single", "service.running", "t-idle", "enable=True")) == 2
        assert calls("service.start", "t-idle")[1].startswith("systemd-run --scope")
        assert calls("service.stop", "name=--all")[-1] == "systemctl stop -- --all.service"
        assert calls("service.restart", "pinch")[-1].startswith("systemctl restart --no-block")
        pinch.configure(**{"systemd.scope": False})
        assert calls("service.start", "t-idle")[1:] == ["systemctl start -- t-idle.service"]
    finally:
        pinch.configure(**{"systemd.scope": True})
        machine.sh("rm /usr/local/bin/systemctl /usr/local/bin/systemd-run")
