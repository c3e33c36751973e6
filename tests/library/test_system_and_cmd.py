"""`system`, `environ` and the rest of `cmd`, `service` and `lowpkg`, against stock Salt."""

from datetime import UTC, datetime, timedelta

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

# The clock is the host's, so these two only note what they would set.
SETUP = r"""
cd /usr/local/sbin
printf '#!/bin/sh\ncase $1 in +*) exec /bin/date "$@";; esac; echo date "$@" >>/run/set\n' >date
printf '#!/bin/sh\necho hwclock "$@" >>/run/set\n' >hwclock
chmod 755 date hwclock
ln -sf /usr/share/zoneinfo/Asia/Kolkata /etc/localtime
mkdir -p /jail/etc /jail/proc /jail/dev /jail/sys /jail/srv /image/etc
programs='/bin/bash /bin/cat /bin/id /bin/sleep'
cp --parents $programs $(ldd $programs | grep -o '/lib[^ ]*') /jail 2>/dev/null
echo here >/srv/f
echo 'inmate:x:4321:4321::/:/bin/sh' >/jail/etc/passwd
useradd guest
"""
SNAPSHOT = "cat /etc/machine-info /run/made 2>/dev/null || true; grep -c jail /proc/mounts || true"


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as made:
        yield made


def same_but_pid(twins, *args, **kwargs):
    ours, theirs = twins.each(*args, **kwargs)
    assert {**ours.value, "pid": 0} == {**theirs.value, "pid": 0}
    return ours.value


def test_the_clock_is_read(twins):
    for offset, ahead in [(None, 330), ("'-0930'", -570)]:
        told = twins.oracle.pinch("system.get_system_date_time", offset).value
        now = datetime.now(UTC).replace(tzinfo=None) + timedelta(minutes=ahead)
        assert abs(datetime.fromisoformat(told) - now) < timedelta(minutes=1)
    for function, form in [("time", "%I:%M:%S %p"), ("date", "%a %m/%d/%Y")]:
        for outcome in twins.each(f"system.get_system_{function}", "'+0000'"):
            assert datetime.strptime(outcome.value, form).strftime(form) == outcome.value
    twins.same_error("Invalid UTC offset", "system.get_system_time", "east")


def test_the_clock_is_set(twins):
    assert twins.same("system.set_system_date_time", 2031, 2, 3, 4, 5, 6)
    assert twins.same("system.set_system_date_time", 2031, 1, 1, 0, 0, 0, "'+0130'")
    orders = twins.sh("cat /run/set; rm /run/set").splitlines()
    assert orders[::3] == ["date 020304052031.06", "date -u 123122302030.00"]
    assert orders[1:3] == ["hwclock --test --systohc", "hwclock --systohc"]

    assert twins.same("system.set_system_time", "11:16 pm")
    assert twins.sh("sed -n 's/^date ....//p' /run/set | cut -c1-4,9-; rm /run/set") == "2316.00"
    for date in ("2031-05-12", "5/12/31", "05-12-2031"):
        assert twins.same("system.set_system_date", date)
        assert twins.sh("sed -n 's/^date //p' /run/set | cut -c1-4,9-12; rm /run/set") == "05122031"
    assert twins.same("system.set_system_time", "teatime") is False
    twins.same_error("Invalid date format", "system.set_system_date", "2031-02-30")
    assert "is no time" in twins.oracle.pinch("system.set_system_date_time", months=13).stderr
    twins.sh("[ ! -e /run/set ]")


def test_the_description(twins):
    assert twins.same("system.set_computer_desc", 'Pump "7"\nnorth')
    assert twins.same("system.get_computer_desc") == 'Pump "7"\nnorth'
    twins.check_alike()

    twins.sh("mv /usr/bin/hostnamectl /root; printf 'CHASSIS=embedded' >/etc/machine-info")
    assert twins.same("system.get_computer_desc") is False
    text = "$(id) `id` C:\\new\\"
    assert twins.oracle.pinch("system.set_computer_desc", text).value
    assert twins.oracle.pinch("system.get_computer_desc").value == text
    read = twins.pinch_machine.sh('. /etc/machine-info; printf "%s" "$CHASSIS $PRETTY_HOSTNAME"')
    assert read == f"embedded {text}"
    twins.sh("mv /root/hostnamectl /usr/bin; rm /etc/machine-info")


def test_the_name(twins):
    assert twins.same("system.set_computer_name", "pump-7")
    assert twins.same("system.get_computer_name") == "pump-7"


def test_environ_functions(twins):
    assert twins.same("environ.get", "HOME") == "/root"
    assert twins.same("environ.item", ["HOME", "UNSET"], 1) == {"HOME": "/root", "UNSET": 1}
    assert twins.same("environ.has_value", "HOME", "/root")
    assert not twins.same("environ.has_value", "HOME", "/")
    assert twins.same("environ.setval", "ONE", "a") == "a"
    assert twins.same("environ.setval", "ONE", False) == ""
    assert twins.same("environ.setval", "ONE", 1) is False
    assert twins.same("environ.setval", key="A=B", val="c") is False
    assert twins.same("environ.setenv", {"ONE": False}, True) == {"ONE": None}
    assert twins.same("environ.setenv", "text") is False


def test_environ_states_reach_later_states(twins):
    show = 'echo "$ONE|${TWO-unset}|${THREE-unset}" >/run/made'
    states = {
        "ONE": state("environ.setenv", value="1"),
        "again": state("environ.setenv", name="ONE", value="1"),
        "several": state("environ.setenv", value={"TWO": "2", "THREE": False}),
        "TWO": state("environ.setenv", value=False, false_unsets=True),
        "number": state("environ.setenv", value=1),
        "probe": state("test.succeed_without_changes", unless=show),
    }
    quiet = {name: body for name, body in states.items() if name != "probe"}
    twins.apply(quiet, test=True)
    results = twins.apply(states)
    assert (changed(results), failed(results)) == ({"ONE", "several", "TWO"}, {"number"})
    assert twins.sh("cat /run/made; rm /run/made") == "1|unset|"

    bad = twins.apply_with_pinch({"bad": state("environ.setenv", value={"A": "1", "B": 2})})
    assert failed(bad) and not changed(bad) and "B: expected text" in bad["bad"]["warnings"][0]

    only = state("environ.setenv", value={"KEPT": "1"}, clear_all=True, false_unsets=True)
    listing = state("cmd.run", name="/usr/bin/env", reset_system_locale=False, python_shell=False)
    assert twins.apply_with_pinch({"a": only, "b": listing})["b"]["changes"]["stdout"] == "KEPT=1"


def test_code_shells_and_terminals(twins):
    assert twins.same("cmd.exec_code", "sh", 'echo "$1 $PWD"', "/etc", "'a b'") == "a b /etc"
    code = 'id -un; echo "$#" >&2; exit 3'
    ran = same_but_pid(twins, "cmd.exec_code_all", "sh", code, args=["a", "b"], runas="guest")
    assert (ran["stdout"], ran["stderr"], ran["retcode"]) == ("guest", "2", 3)
    assert twins.pinch_machine.sh("find /tmp -name '.pinch-tmp-*'") == ""
    assert "/bin/sh" in twins.same("cmd.shells")
    assert twins.same("cmd.shell_info", "fish")["installed"] is None
    version = twins.sh("bash -c 'echo $BASH_VERSION'")
    bash = twins.oracle.pinch("cmd.shell_info", "bash").value
    assert (bash["version_raw"], bash["version"]) == (version, version.split("(")[0])
    assert twins.oracle.pinch("cmd.shell_info", "zsh").value["installed"] is False

    twins.sh("touch /dev/tty9")
    assert "Success" in twins.same("cmd.tty", "tty9", "hello") and "Error" in twins.same(
        "cmd.tty", "x"
    )
    assert twins.sh("cat /dev/tty9") == "hello"
    for device in ("tty8", "pts../../etc/hostname"):
        assert "Error" in twins.oracle.pinch("cmd.tty", device, "hello").value


def test_another_root(twins):
    line = "echo $UID /etc/*; echo oops >&2; exit 4"
    ran = same_but_pid(twins, "cmd.run_chroot", "/jail", line, runas="4321")
    assert (ran["stdout"], ran["retcode"]) == ("4321 /etc/passwd", 4)
    twins.check_alike()

    line = "sleep 777 >/dev/null 2>&1 & cat /srv/f; test -c /dev/null -a -d /proc/self; id -un"
    inside = state("cmd.run", name=line, root="/jail", binds=["/srv"])
    result = twins.apply_with_pinch(
        {"inside": inside, "user": state("cmd.run", name="echo $UID", root="/jail", runas="inmate")}
    )
    assert result["inside"]["changes"]["stdout"] == "here\n0"
    assert result["user"]["changes"]["stdout"] == "4321"
    assert (
        twins.pinch_machine.sh("pgrep -c -x sleep || true; grep -c jail /proc/mounts || true")
        == "0\n0"
    )
    assert "is not a folder" in twins.oracle.pinch("cmd.run_chroot", "/none", "id").stderr
    assert twins.oracle.pinch("cmd.run_chroot", "/jail", "id", binds="/opt").value["retcode"] == 125


def test_lowpkg_info(twins):
    assert twins.same("lowpkg.info", "dpkg", "libc6")["libc6"]["source"] == "glibc"
    assert twins.same("lowpkg.info", "nosuch", failhard=False) == {}


def test_firstboot(twins):
    assert twins.same("service.firstboot", hostname="pump", locale="C.UTF-8", root="/image")
    assert twins.sh("cat /image/etc/hostname /image/etc/default/locale") == "pump\nLANG=C.UTF-8"
    assert twins.oracle.pinch("service.firstboot", machine_id="a" * 32, root="/image").value
    assert twins.pinch_machine.sh("cat /image/etc/machine-id") == "a" * 32
