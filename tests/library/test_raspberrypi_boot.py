"""The states of config.txt and cmdline.txt, on imaginary boards."""

import pytest

from grains.devices import lines
from grains.machine import Machine
from library.pi_boards import CM_4, CMDLINE, CONFIG, PI_3, PI_4, PI_5, ZERO, Pi
from states.twin_machines import state

INTERFACES = ("i2c", "spi", "uart", "onewire")


def pi_state(function, name, **arguments):
    return state(f"raspberrypi.{function}", name=name, **arguments)


@pytest.fixture
def make_pi(tmp_path, cleanup):
    def make(device):
        machine = Machine(device, tmp_path)
        return Pi(machine, cleanup.enter_context(machine.pinch()))

    return make


@pytest.fixture
def pi(make_pi):
    return make_pi(PI_4)


@pytest.mark.parametrize("device", [ZERO, PI_3, PI_4, PI_5, CM_4])
def test_the_interfaces(make_pi, device):
    pi = make_pi(device)
    pi.converge(
        *(pi_state("interface_enabled", name) for name in INTERFACES),
        pi_state("interface_disabled", "serial_console"),
    )
    buses = lines("dtparam=audio=on", "dtparam=i2c_arm=on", "dtparam=spi=on")
    buses, end = (
        (buses + "dtparam=uart0=on\n", "") if device is PI_5 else (buses, "enable_uart=1\n")
    )
    assert pi.read() == CONFIG.replace("dtparam=audio=on\n", buses) + end + "dtoverlay=w1-gpio\n"
    assert pi.read("cmdline.txt") == CMDLINE.removeprefix("console=serial0,115200 ")
    assert (pi.root / "etc/modules-load.d/pinch-i2c.conf").read_text() == "i2c-dev\n"
    assert pi.ask("interfaces") == {**dict.fromkeys(INTERFACES, True), "serial_console": False}

    pi.converge(
        *(pi_state("interface_disabled", name) for name in INTERFACES),
        pi_state("interface_enabled", "serial_console"),
    )
    assert pi.ask("interfaces") == {**dict.fromkeys(INTERFACES, False), "serial_console": True}
    assert pi.read("cmdline.txt") == CMDLINE


def test_interfaces_that_are_enabled_in_other_words(pi):
    pi.write(lines("[pi4]", "device_tree_param=i2c,spi=yes", "dtoverlay=w1-gpio:gpiopin=17"))
    (pi.root / "etc/modules").write_text("i2c_dev\n")
    results = pi.converge(*(pi_state("interface_enabled", it) for it in ("i2c", "spi", "1-Wire")))
    assert not any(result["changes"] for result in results)


@pytest.mark.parametrize(
    ("device", "seen"),
    [
        (ZERO, {"pi0", "pi0w"}),
        (PI_3, {"pi3", "pi3+"}),
        (PI_4, {"pi4", "board-type=0x11"}),
        (PI_5, {"pi5"}),
        (CM_4, {"pi4", "cm4"}),
    ],
)
def test_what_each_board_sees(make_pi, device, seen):
    pi = make_pi(device)
    filters = "pi0 pi0w pi02 pi3 pi3+ pi4 pi400 cm4 board-type=0x11 pi5 cm5 none tryboot gpio4=1"
    names = [*filters.split(), "0xa1b2c3d4", "0x12345678"]
    pi.write("".join(f"[all]\n[{name}]\nkey{n}={name}\n" for n, name in enumerate(names)))
    assert set(pi.ask("config")["settings"].values()) == seen | {"0xa1b2c3d4"}


def test_a_change_is_reported_and_needs_a_reboot(pi):
    assert pi.ask("reboot_required") is False
    (result,) = pi.converge(pi_state("config_present", "arm_boost", value=False))
    assert result["comment"] == "arm_boost is now set to 0, which needs a reboot"
    assert result["changes"]["reboot_required"] is True
    assert "-arm_boost=1\n+arm_boost=0\n" in result["changes"]["diff"]["/boot/firmware/config.txt"]
    reboot = state("test.succeed_with_changes", onlyif=[{"fun": "raspberrypi.reboot_required"}])
    assert pi.apply(reboot)[0]["changes"]
    pi.apply(pi_state("config_present", "arm_boost=2"), pi_state("config_present", "arm_boost=1"))
    assert not pi.apply(reboot)[0]["changes"]
    assert pi.read() == pi.read("config.txt.pinch-old") == CONFIG


def test_sections(pi):
    pi.write(lines("[pi3]", "gpu_mem=64", "[all]", "gpu_mem=32", "[cm4]", "arm_freq=1", "[none]"))
    pi.converge(
        pi_state("config_present", "gpu_mem", value=128, section="pi3"),
        pi_state("config_present", "arm_freq", value=2, section="[pi4]"),
        pi_state("config_present", "arm_freq", value=3, section="all"),
        pi_state("config_present", "hdmi_mode:1", value=4, section=["pi4", "EDID=DEL-U2422H"]),
        pi_state("config_present", "sdtv_mode", value=2, section=0x0012ABCD),
    )
    assert pi.ask("config")["settings"] == {"gpu_mem": "32", "arm_freq": "2"}
    assert pi.ask("config", "section=pi3")["settings"] == {"gpu_mem": "128"}
    order = [line for line in pi.read().split() if line.startswith(("arm_freq", "gpu_mem"))]
    assert order.index("gpu_mem=32") < order.index("gpu_mem=128")
    assert [it for it in order if "arm" in it] == ["arm_freq=3", "arm_freq=2", "arm_freq=1"]
    assert "[pi4]\n[EDID=DEL-U2422H]\nhdmi_mode:1=4\n[all]\n" in pi.read()
    assert "[0x0012abcd]\nsdtv_mode=2\n[all]\n" in pi.read()


def test_all_else_in_the_file_stays(pi):
    pi.write(
        "# caf\xe9\r\nwhat is this\r\n gpu_mem = 64  # why\r\nhdmi_safe=1 # old\r\nmask=0x10\r\n"
        "dtparam=audio=on,i2c=off,spi\r\ngpio=4=ip\r\ngpio=17=ip"
    )
    pi.write("", "initrd.img")
    pi.converge(
        pi_state("config_present", "gpu_mem", value=16),
        pi_state("config_present", "mask", value=16),
        pi_state("config_absent", "hdmi_safe"),
        pi_state("config_present", "gpio=4", value="op,dh"),
        pi_state("config_present", "initramfs", value="initrd.img followkernel"),
        pi_state("dtparam_present", "i2c_arm"),
        pi_state("dtparam_absent", "audio"),
    )
    assert pi.read() == (
        "# caf\xe9\r\nwhat is this\r\ngpu_mem=16  # why\r\n# old\r\nmask=0x10\r\n"
        "dtparam=i2c_arm=on,spi\r\ngpio=4=op,dh\r\ngpio=17=ip\r\n"
        "initramfs initrd.img followkernel\r\n"
    )


def test_overlays(pi):
    pi.write(
        lines("dtoverlay=", "dtoverlay=gpio-fan", "dtoverlay=w1-gpio", "dtparam=gpiopin=17")
        + lines("dtoverlay=i2c-rtc,ds1307", "dtparam=addr=0x10", "dtoverlay=gpio-key,gpio=5")
    )
    *_, unknown = pi.converge(
        pi_state("dtparam_present", "spi", value=True),
        pi_state("dtoverlay_absent", "w1-gpio"),
        pi_state("dtoverlay_present", "i2c-rtc", params=["ds3231", {"addr": "0x68"}]),
        pi_state("dtoverlay_present", "gpio-key", params={"gpio": 6, "keycode": 1}, repeat=True),
        pi_state("dtoverlay_present", "gpio-key,gpio=7", repeat=True),
        pi_state("dtoverlay_present", "gpio-key", params="keycode=1,gpio=6"),
        pi_state("dtoverlay_absent", "gpio-key", params="gpio=5"),
        pi_state("dtoverlay_present", "gpio-fan"),
    )
    assert pi.read().split() == [
        *("dtoverlay=", "dtparam=spi=on", "dtoverlay=gpio-fan", "dtoverlay=", "dtparam=gpiopin=17"),
        *("dtoverlay=i2c-rtc,ds3231,addr=0x68", "dtparam=addr=0x68"),
        *("dtoverlay=gpio-key,gpio=6,keycode=1", "dtoverlay=gpio-key,gpio=7"),
    ]
    assert "overlays/gpio-fan.dtbo is missing" in unknown["warnings"][0]
    pi.refuses((pi_state("dtoverlay_present", "gpio-key,gpio=8"), "config.txt:9: gpio-key is"))


def test_removing_an_overlay_does_not_shut_out_the_hat(pi):
    pi.write(lines("dtoverlay=w1-gpio", "dtoverlay=", "dtparam=spi=on"))
    pi.converge(pi_state("interface_disabled", "onewire"))
    assert pi.read() == "dtparam=spi=on\n"


def test_includes(pi):
    pi.write(lines("include old.txt", "include user.txt"))
    pi.write(lines("arm_freq=900", "gpu_mem=64", "[pi3]"), "user.txt")
    pi.write("disable_splash=1\n", "fleet.txt")
    pi.converge(
        pi_state("config_present", "arm_freq", value=1000),
        pi_state("config_present", "gpu_mem", value=64),
        pi_state("include_absent", "old.txt"),
        pi_state("include_present", "fleet.txt"),
    )
    assert pi.read("user.txt") == lines("arm_freq=1000", "gpu_mem=64", "[pi3]")
    assert pi.read() == lines("gpu_mem=64", "include user.txt", "[all]", "include fleet.txt")
    pi.write("include config.txt\n", "fleet.txt")
    pi.refuses((pi_state("config_absent", "arm_freq"), "do the files include each other?"))


def test_the_command_line(pi):
    pi.write(
        CMDLINE.strip() + ' cgroup_enable=cpuset a-b=1 a_b=2 x="1  2" -- single', "cmdline.txt"
    )
    pi.converge(
        pi_state("cmdline_absent", "quiet"),
        pi_state("cmdline_absent", "console", value="tty1"),
        pi_state("cmdline_present", "console", value="serial0,9600"),
        pi_state("cmdline_present", "console=tty3"),
        pi_state("cmdline_present", "cgroup_enable=memory"),
        pi_state("cmdline_present", "a_b", value=3),
        pi_state("cmdline_present", "x", value="3 4", repeat=True),
        pi_state("cmdline_present", "root", value="/dev/sda2", force=True),
    )
    assert pi.read("cmdline.txt") == (
        'console=serial0,9600 root=/dev/sda2 rootwait cgroup_enable=cpuset a_b=3 x="1  2" '
        'console=tty3 cgroup_enable=memory x="3 4" -- single'
    )


def test_config_txt_chooses_the_command_line(pi):
    pi.write(lines("os_prefix=current/", "[pi4]", "cmdline=four.txt"))
    pi.write("root=/dev/a\r\n", "current/four.txt")
    pi.converge(pi_state("cmdline_present", "splash"))
    assert pi.read("current/four.txt") == "root=/dev/a splash\r\n"
    assert pi.ask("cmdline") == ["root=/dev/a", "splash"]
    pi.write(lines("[gpio4=1]", "cmdline=rescue.txt", "arm_freq=600"))
    pi.refuses((pi_state("cmdline_present", "splash"), "config.txt:2: only the firmware can tell"))
    _, doubtful = pi.converge(
        pi_state("cmdline_absent", "quiet", file="cmdline.txt"),
        pi_state("config_present", "arm_freq=900"),
    )
    assert "quiet" not in pi.read("cmdline.txt")
    assert "config.txt:3 has another value" in doubtful["warnings"][0]


def test_bad_input_changes_nothing(pi):
    pi.write("root=/dev/a\nquiet\n", "two.txt")
    pi.write('root=/dev/a x="1\n', "open.txt")
    pi.refuses(
        (pi_state("config_present", "gpu_mem", value="1\nkernel=x"), "cannot contain '\\n'"),
        (pi_state("config_present", "gpu mem", value=1), "cannot contain ' '"),
        (pi_state("config_present", "[pi4]=1"), "cannot contain '['"),
        (pi_state("config_present", "gpu_mem"), "needs a value"),
        (pi_state("config_present", "gpu_mem", value=[1]), "expected text"),
        (pi_state("config_present", "x", value="1" * 97), "the firmware reads 98"),
        (pi_state("config_present", "dtoverlay", value="x"), "use raspberrypi.dtoverlay_present"),
        (pi_state("config_absent", "gpio"), "name the pins too"),
        (pi_state("config_present", "kernel", value="kernal8.img"), "kernal8.img is missing"),
        (pi_state("config_present", "x=1", section="rpi4"), "[rpi4] is not a filter"),
        (pi_state("config_present", "x=1", section=["pi3", "pi4"]), "would replace a filter"),
        (pi_state("dtparam_present", "spi", value="on,audio=off"), "cannot contain ','"),
        (pi_state("dtoverlay_present", "../x"), "cannot contain '/'"),
        (pi_state("dtoverlay_absent", ""), "name"),
        (pi_state("include_present", "nothing.txt"), "nothing.txt is missing"),
        (pi_state("include_present", "../../etc/passwd"), "not on the boot partition"),
        (pi_state("include_present", "CONFIG.TXT"), "other than config.txt"),
        (pi_state("interface_enabled", "can"), "is not i2c"),
        (pi_state("cmdline_present", "x", value="1\ny"), "cannot contain '\\n'"),
        (pi_state("cmdline_present", "quiet splash"), "cannot contain ' '"),
        (pi_state("cmdline_present", "x", value=False), "put it in quotes"),
        (pi_state("cmdline_present", "x", value="1" * 1000), "must have 1 to 1023"),
        (pi_state("cmdline_present", "root=/dev/sda2"), "force: True"),
        (pi_state("cmdline_present", "init=/bin/sh"), "force: True"),
        (pi_state("cmdline_absent", "rootwait"), "force: True"),
        (pi_state("cmdline_present", "x", file="two.txt"), "two.txt:2: the firmware reads only"),
        (pi_state("cmdline_present", "x", file="open.txt"), "a quote is not closed"),
        (pi_state("cmdline_present", "x", file="none.txt"), "missing or empty"),
    )


def test_a_boot_partition_that_is_damaged_or_not_mounted(pi):
    spi = pi_state("interface_enabled", "spi")
    pi.write("a=1\n\0\0")
    pi.refuses((spi, "config.txt:2: a NUL byte"))
    (pi.boot / "config.txt").unlink()
    pi.refuses((spi, "is the boot partition mounted?"))
    (pi.root / "boot/config.txt").write_text(CONFIG)
    (pi.root / "etc/fstab").write_text("/dev/mmcblk0p1 /boot/firmware vfat defaults 0 2\n")
    pi.refuses((spi, "is the boot partition mounted?"))
