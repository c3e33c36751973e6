"""`sysctl`, `timezone`, `locale`, `keyboard`, `kmod` and `debconf`.

The kernel is the host's. So only parameters of the machine's own network are set, and stand-ins
take the place of the programs that load modules or set the hardware clock. One also stands in for
`setxkbmap`, as there is no X server.
"""

import pytest

from library.in_one_run import values
from library.support import library_twins
from states.twin_machines import changed, failed, state

STAND_INS = {
    "lsmod": "echo 'Module Size Used by'; cat /run/loaded",
    "modprobe": """
        [ "$1" != -- ] || shift
        add() { grep -q "^$1 " /run/loaded || echo "$@" >>/run/loaded; }
        case $1 in
            w1_gpio) add wire 200 1 w1_gpio; add w1_gpio 100 0;;
            i2c?dev | wire | snd | snd_pcm) add "$(echo "$1" | tr - _)" 300 0;;
            ext4) ;;
            *) echo "modprobe: no $1" >&2; exit 1;;
        esac""",
    "rmmod": """
        [ "$1" != -- ] || shift
        name=$(echo "$1" | tr - _)
        grep -q "^$name [0-9]* 0" /run/loaded || { echo "rmmod: not $1" >&2; exit 1; }
        sed -i "/^$name /d" /run/loaded""",
    "timedatectl": r"""
        case $* in
            "set-local-rtc true") printf '0.0 0 0\n0\nLOCAL\n' >/etc/adjtime;;
            "set-local-rtc false") printf '0.0 0 0\n0\nUTC\n' >/etc/adjtime;;
            set-*) ;;
            *) systemctl stop systemd-timedated; systemctl reset-failed; /usr/bin/timedatectl;;
        esac""",
    "setxkbmap": """
        if [ "$1" = -query ]; then echo "layout:     $(cat /run/layout)"
        else echo "$1" >/run/layout; fi""",
}
SETUP = """
modules=/lib/modules/$(uname -r)
mkdir -p "$modules/kernel/drivers" /srv/debconf
(cd "$modules/kernel"; touch drivers/i2c-dev.ko.xz drivers/w1-gpio.ko wire.ko snd.ko broken.ko)
echo kernel/fs/ext4/ext4.ko >"$modules/modules.builtin"
echo 'busy 10 2 one,two' >/run/loaded
echo us >/run/layout
printf '# caf\\351\\nnet.ipv4.ip_forward=0\\n' >/srv/latin.conf
"""
# Salt leaves blank lines where it edits.
SNAPSHOT = """
sysctl net.ipv4.ip_forward net.ipv4.ip_local_port_range net.ipv4.ip_default_ttl
readlink /etc/localtime
locale -a
grep -s . /etc/sysctl.d/99-salt.conf /srv/sysctl/* /etc/timezone /etc/adjtime /run/layout \
    /etc/default/locale /etc/locale.conf /etc/default/keyboard /run/loaded \
    /etc/modules-load.d/salt_managed.conf || true
grep '^[^#]' /etc/locale.gen || true
grep -hA3 '^Name: pump' /var/cache/debconf/config.dat /var/cache/debconf/passwords.dat || true
"""
BOOT_MODULES = "/etc/modules-load.d/salt_managed.conf"


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        for name, script in STAND_INS.items():
            twins.write(f"/usr/local/sbin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
        yield twins


def sysctl(value, **arguments):
    return state("sysctl.present", value=value, **arguments)


def answers(**data):
    return {f"pump/{key}": {"type": kind, "value": value} for key, (kind, value) in data.items()}


def test_states(twins):
    twins.write("/srv/sysctl/own.conf", "# ours\nnet.ipv4.ip_default_ttl=60\n; end\n", 0o600)
    twins.write("/etc/adjtime", "0.0 0 0\n0\nLOCAL\n")
    twins.write(BOOT_MODULES, "# ours\n#snd\n")
    twins.serve("answers", b"pump pump/file string from a file\n")
    twins.serve("answers.j2", b"pump pump/site string {{ site }} {{ grains.kernel }}\n")
    first, second = twins.converge({
        "net.ipv4.ip_forward": sysctl(1),
        "net.ipv4.ip_local_port_range": sysctl("20000  40000"),
        "net.ipv4.ip_default_ttl": sysctl(70, config="/srv/sysctl/own.conf"),
        "net.ipv4.conf.lo.forwarding": sysctl(1),
        "net.no_such": sysctl(1),
        "Europe/Oslo": state("timezone.system"),
        "C.UTF-8": state("locale.present"),
        "en_GB.ISO-8859-15": state("locale.present"),
        "xx_XX.UTF-8": state("locale.present"),
        "C.utf8": state("locale.system"),
        "de": state("keyboard.xorg"),
        "w1_gpio": state("kmod.present"),
        # Salt lists several modules in random order, so each sentence here has one.
        "some": state("kmod.present", mods=["snd"], persist=True),
        "missing": state("kmod.present", mods=["missing", "busy"]),
        "broken": state("kmod.present"),
        "ext4": state("kmod.present"),
        "busy": state("kmod.absent"),
        "never": state("kmod.absent", mods=["one", "two"]),
        "pump": state("debconf.set", data=answers(on=("boolean", True), rate=("string", 3))),
        "file": state("debconf.set_file", source="salt://answers"),
        "template": state(
            "debconf.set_file", source="salt://answers.j2", template="jinja", context={"site": "n"}
        ),
        "lost": state("debconf.set_file", source="salt://lost"),
    })  # fmt: skip
    assert failed(first) == {
        "net.no_such",
        "xx_XX.UTF-8",
        "lost",
        "missing",
        "broken",
        "ext4",
        "busy",
    }
    assert len(changed(first)) == 11 and not changed(second)
    assert "built into the kernel" in first["ext4"]["warnings"][0]
    assert twins.sh("stat -c %a /srv/sysctl/own.conf") == "600"


def test_functions(twins):
    assert twins.same("sysctl.assign", "net.ipv4.ip_default_ttl", 71)
    assert twins.same("sysctl.persist", "net.ipv4.ip_default_ttl", 72) == "Updated"
    twins.same_error("sysctl net.no does not exist", "sysctl.assign", "net.no", 1)
    assert twins.same("timezone.set_zone", "Asia/Kolkata") is True
    assert twins.same("timezone.set_hwclock", "localtime") is True
    assert twins.same("kmod.load", "i2c_dev", persist=True) == ["i2c_dev"]
    assert "Error loading" in twins.same("kmod.load", "broken")
    assert twins.same("debconf.set", "pump", "pump/words", "string", "a", "b") is True
    calls = [
        *(f"timezone.get_{what}()" for what in ("zone", "zonecode", "offset", "hwclock")),
        *("timezone.zone_compare('UTC')", "timezone.set_zone('Mars/Base')"),
        *("locale.list_avail()", "locale.avail('C.UTF-8')", "locale.avail('de_DE')"),
        *("kmod.available()", "kmod.check_available('wire')", "kmod.lsmod()"),
        *("kmod.mod_list()", "kmod.mod_list(True)", "kmod.is_loaded('busy')"),
        *("debconf.show('pump')", "debconf.show('nothing')", "debconf.show('tzdata')"),
        *("debconf.get_selections(False).locales", "keyboard.get_x()"),
    ]
    assert values(twins, calls)["timezone.get_offset()"] == "+0530"
    _, second = twins.converge({"i2c_dev": state("kmod.absent", persist=True)})
    assert not changed(second)


def test_the_keyboard_as_salt_sets_it_without_localectl(twins):
    twins.sh("mv /usr/bin/localectl /srv")
    first, second = twins.converge({"gb": state("keyboard.system")})
    twins.sh("mv /srv/localectl /usr/bin")
    assert changed(first) and not changed(second)


# From here on Pinch is alone, and the machines are no longer alike.


def test_bad_input_changes_nothing(twins):
    before = twins.pinch_machine.sh(SNAPSHOT)
    cases = {
        "Invalid argument": sysctl("many", name="net.ipv4.ip_default_ttl"),
        "line break": sysctl("1\nnet.ipv4.ip_forward = 0", name="net.ipv4.ip_forward"),
        "not a valid name": sysctl(1, name="-a"),
        "Zone does not exist": state("timezone.system", name="Mars/Base"),
        "zoneinfo/Europe": state("timezone.system", name="Europe"),
        "zoneinfo/../zoneinfo/UTC": state("timezone.system", name="../zoneinfo/UTC"),
        "not a valid locale": state("locale.system", name="en_GB.UTF-8 UTF-8"),
        "is not a valid locale": state("locale.present", name="en_GB.UTF-8\nC"),
        "no keyboard layout": state("keyboard.system", name="gb,uk"),
        "not a valid keyboard": state("keyboard.system", name="gb;true"),
        "no type": state("debconf.set", name="pump", data=answers(odd=("strnig", "x"))),
        "a line break": state("debconf.set", name="pump", data=answers(odd=("string", "a\nb"))),
        "needs a type": state("debconf.set", name="pump", data={"pump/odd": "x"}),
    }
    results = twins.apply_with_pinch(cases)
    for complaint, result in results.items():
        assert result["result"] is False and complaint in result["comment"], result
    assert "/etc/modprobe.d" in twins.oracle.pinch("kmod.load", "snd a=1", persist=True).stderr
    assert "are allowed" in twins.oracle.pinch("timezone.set_hwclock", "local").stderr
    assert twins.pinch_machine.sh(SNAPSHOT) == before


def test_settings_that_salt_would_miss(twins):
    machine = twins.pinch_machine
    machine.sh("""
        sysctl -w net.ipv4.ip_forward=1
        printf '0.0 0 0\\n0\\nUTC\\n' >/etc/adjtime
        sed -i /^w/d /run/loaded
        printf '# ours\\nLANG=C\\nLC_TIME=C\\n' >/etc/default/locale
        ln -s /bin/false /usr/local/sbin/localectl
    """)
    machine.write(BOOT_MODULES, "snd\nsnd_pcm\nidle\n")
    machine.write("/srv/debconf/local", "pump pump/local string {{ a }}{{ b }}\n")
    data = answers(off=("boolean", "false"), key=("password", "hunter2"))
    variables = {"defaults": {"a": 1, "b": 1}, "context": {"b": 2}}
    states = {
        "net.ipv4.ip_forward": sysctl(1, config="/srv/latin.conf"),
        "UTC": state("timezone.system", utc=False),
        "POSIX": state("locale.system"),
        "fr": state("keyboard.system"),
        "load": state("kmod.present", mods=["i2c-dev", "w1_gpio", "wire"], persist=True),
        "snd": state("kmod.absent", persist=True),
        "idle": state("kmod.absent", persist=True, comment=False),
        "pump": state("debconf.set", data=data),
        "f": state("debconf.set_file", source="/srv/debconf/local", template="jinja", **variables),
    }
    dry, first, second = (twins.apply_with_pinch(states, test) for test in (True, False, False))
    assert all(result["result"] is None for result in dry.values())
    assert changed(first) == set(states) - {"f"} and not changed(second) and not failed(second)
    assert "hunter2" not in str([dry, first])
    assert "stays in UTC" in first["UTC"]["warnings"][0]
    assert machine.path("/srv/latin.conf").read_bytes() == b"# caf\xe9\nnet.ipv4.ip_forward = 1\n"
    assert machine.sh("cat /etc/default/locale") == '# ours\nLANG="POSIX"\nLC_TIME=C'
    assert machine.sh("grep LAYOUT /etc/default/keyboard") == "XKBLAYOUT=fr"
    assert machine.sh(f"cat {BOOT_MODULES}").split() == [
        "#snd",
        "snd_pcm",
        "i2c-dev",
        "w1_gpio",
        "wire",
    ]
    stored = twins.oracle.pinch("debconf.show", "pump").value
    assert ["pump/off", "boolean", "false"] in stored and ["pump/local", "string", "12"] in stored


def test_an_image_that_is_being_built(twins):
    machine = twins.pinch_machine
    machine.sh("""
        mv /run/systemd/system /run/systemd/hidden
        rm /etc/adjtime /etc/localtime
        cp /usr/share/zoneinfo/Asia/Tokyo /etc/localtime
    """)
    assert twins.oracle.pinch("timezone.set_hwclock", "localtime").value is True
    results = twins.apply_with_pinch({"Asia/Tokyo": state("timezone.system")})
    machine.sh("mv /run/systemd/hidden /run/systemd/system")
    assert results["Asia/Tokyo"]["changes"] == {"utc": True}
    assert machine.sh("cat /etc/adjtime") == "0.0 0 0.0\n0\nUTC"
