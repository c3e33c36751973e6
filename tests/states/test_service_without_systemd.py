"""The service states and module on Debian's init scripts, and in a chroot."""

import pytest

from states.twin_machines import changed, failed, make_twins, state

# All of Debian's tools tell whether systemd is there by that folder and by `systemctl`. Salt
# also calls `runlevel` and `insserv`, which come with sysvinit.
SETUP = r"""
rm -r /run/systemd/system /sbin/runlevel
mv /usr/bin/systemctl /root
printf '#!/bin/sh\necho N 2\n' >/sbin/runlevel
printf '#!/bin/sh\n' >/usr/local/bin/insserv
cat >/usr/local/bin/make-scripts <<'END'
#!/bin/sh
for name; do
    sed "s/NAME/$name/g" /root/template >/etc/init.d/$name
    chmod +x /etc/init.d/$name
    update-rc.d $name defaults-disabled
done
END
cat >/root/template <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: NAME
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
[ "$1" = status ] && exec test -e /run/NAME
echo "$1 NAME" >>/run/actions
case NAME:$1 in
    t-broken:start | t-stubborn:stop) exit 3 ;;
    *:start) touch /run/NAME ;;
    *:stop) rm -f /run/NAME ;;
esac
END
chmod +x /sbin/runlevel /usr/local/bin/*
touch /run/actions
"""
SNAPSHOT = "cat /run/actions; find /run /etc/rc?.d -maxdepth 1 -name '*t-*' | sort"


@pytest.fixture(scope="module")
def twins():
    with make_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def test_states(twins):
    twins.sh("""
        make-scripts t-a t-b t-c t-d t-e t-f t-sig t-broken t-stubborn
        update-rc.d t-c enable
        touch /run/t-c /run/t-e /run/t-f /run/t-stubborn
    """)
    watch = [{"test": "cause"}]
    first, second = twins.converge({
        "cause": state("test.succeed_with_changes"),
        "t-a": state("service.running"),
        "t-b": state("service.running", enable=True, no_block=True),
        "t-c": state("service.dead", enable=False),
        "t-d": state("service.enabled"),
        "t-e": state("service.running", watch=watch),
        "t-f": state("service.running", watch=watch, reload=True),
        "t-sig": state("service.running", sig="systemd-jour[n]ald$"),
        "t-broken": state("service.running", enable=True),
        "t-stubborn": state("service.dead"),
        "t-none": state("service.running"),
        "masked": state("service.masked", name="t-a"),
    })  # fmt: skip
    assert failed(first) == {"t-broken", "t-stubborn", "t-none", "masked"}
    assert changed(second) == {"cause", "t-e", "t-f"}


def test_functions(twins):
    twins.sh("make-scripts t-x t-y")
    for function, answer in [
        ("available", True), ("missing", False), ("start", True), ("status", True),
        ("restart", True), ("reload", True), ("force_reload", True), ("disabled", True),
        ("enable", True), ("enabled", True),
    ]:  # fmt: skip
        assert twins.same(f"service.{function}", "t-x") is answer, function
    assert twins.same("service.status", "t-[xy]") == {"t-x": True, "t-y": False}
    assert twins.same("service.status", "t-x", "no such command line") is False
    assert twins.same("service.status", "t-y", "systemd-journald") is True
    assert "t-y" in twins.same("service.get_all")
    assert "t-y" in twins.same("service.get_disabled")
    assert "t-x" in twins.same("service.get_enabled")
    assert twins.same("service.disable", "t-x") and twins.same("service.stop", "t-x")
    assert twins.same("service.start", "t-none") is False
    twins.check_alike()


def test_in_a_chroot_nothing_is_started(twins):
    twins.sh("make-scripts t-later t-never; cp /root/systemctl /usr/bin")
    try:
        twins.reload_stock()
        results = twins.apply({
            "t-later": state("service.running", enable=True),
            "t-never": state("service.dead"),
            "apt-daily.timer": state("service.enabled"),
        })  # fmt: skip
    finally:
        twins.sh("rm /usr/bin/systemctl")
        twins.reload_stock()
    assert results["t-later"]["comment"] == "Running in OFFLINE mode. Nothing to do"
    assert failed(results) == {"apt-daily.timer"} and not changed(results)


def test_a_new_script_with_a_digit_in_its_name(twins):
    twins.pinch_machine.sh("sed s/NAME/web2/g /root/template | install /dev/stdin /etc/init.d/web2")
    try:
        states = {"web2": state("service.enabled")}
        assert changed(twins.apply_with_pinch(states)) == {"web2"}
        assert not changed(twins.apply_with_pinch(states))
    finally:
        twins.pinch_machine.sh("rm /etc/init.d/web2; update-rc.d web2 remove")


@pytest.mark.parametrize("name", ["--status-all", "../../bin/true"])
def test_a_name_is_no_option_and_no_path(twins, name):
    outcome = twins.oracle.pinch("service.start", name=name)
    assert outcome.status != 0 and "a service's name cannot" in outcome.stderr
