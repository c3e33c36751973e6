"""The grain, the sensors and the beacon of a Raspberry Pi, on imaginary boards."""

import struct

import pytest

from beacons.support import wait_for_events
from grains import devices
from grains.comparison import ask, grains_of
from grains.machine import Machine
from grains.surroundings import Surroundings
from library.pi_boards import CM_4, PI_3, PI_4, PI_5, THERMOMETER, TREE, ZERO

DECODED = ("revision_code", "type", "revision", "soc", "ram_mb", "manufacturer")
REVISION = f"{TREE}/system/linux,revision"
FIRST_MODEL = ZERO.but(files={REVISION: None, "proc/cpuinfo": "Revision\t: 1000005\n"})
FUTURE_MODEL = PI_5.but(
    files={
        REVISION: struct.pack(">I", 0xF97FF0),
        f"{TREE}/chosen/rpi-sdram-size-gbit": struct.pack(">I", 24),
    }
)


@pytest.mark.parametrize(
    ("device", "decoded", "boot", "card"),
    [
        (ZERO, ["9000c1", "Zero W", "1.1", "BCM2835", 512, "Sony UK"], "/boot", "SD"),
        (PI_3, ["a020d3", "3B+", "1.3", "BCM2837", 1024, "Sony UK"], "/boot", "SD"),
        (PI_4, ["c03114", "4B", "1.4", "BCM2711", 4096, "Sony UK"], "/boot/firmware", "SD"),
        (PI_5, ["e04171", "5", "1.1", "BCM2712", 16384, "Sony UK"], "/boot/firmware", None),
        (CM_4, ["b03140", "CM4", "1.0", "BCM2711", 2048, "Sony UK"], "/boot/firmware", "MMC"),
        (FIRST_MODEL, ["1000005", "B", "2.0", "BCM2835", 256, "Qisda"], "/boot", "SD"),
        (FUTURE_MODEL, ["f97ff0", None, "1.0", None, 3072, None], "/boot/firmware", None),
    ],
)
def test_the_grain_of_each_board(tmp_path, device, decoded, boot, card):
    grain = grains_of(Machine(device, tmp_path).pinch())["raspberrypi"]
    assert [grain[name] for name in DECODED] == decoded
    assert grain["model"] + "\0" == device.files[f"{TREE}/model"]
    assert (grain["serial"], grain["hat"]) == ("10000000a1b2c3d4", None)
    assert grain["boot_partition"]["path"] == boot
    assert (grain["sd_card"] or {}).get("type") == card


def test_a_hat_a_card_and_a_read_only_boot_partition(tmp_path):
    hat = {"vendor": "Example", "product": "Relay HAT", "product_id": "0x0001"}
    device = PI_4.but(
        files={f"{TREE}/hat/{name}": f"{value}\0" for name, value in hat.items()},
        setup=["sh", "-c", 'mount --bind -o ro "$ROOT/boot/firmware" "$ROOT/boot/firmware"'],
    )
    with Machine(device, tmp_path).pinch() as minion:
        grain = ask(minion, "grains.get", "raspberrypi")
        done = minion.call("--local", "state.single", "raspberrypi.interface_enabled", "spi")
    assert grain["hat"] == {**hat, "product_ver": None, "uuid": None}
    assert grain["boot_partition"]["read_only"] is True
    card = grain["sd_card"]
    assert (card["device"], card["size_mb"], card["date"]) == ("/dev/mmcblk0", 30436, "05/2021")
    assert done.returncode != 0 and "Read-only file system" in done.stdout


def test_other_hardware_has_none_of_it(tmp_path):
    with Machine(devices.OLD_BOARD_IN_CHROOT, tmp_path).pinch() as minion:
        assert "raspberrypi" not in ask(minion, "grains.items")
        assert "raspberrypi" not in ask(minion, "sys.list_modules")
        assert "raspberrypi" not in ask(minion, "beacons.list_available")


def test_the_sensors(tmp_path):
    with Machine(PI_4.but(files={"flags": "0xd0005"}), tmp_path).pinch() as minion:
        assert ask(minion, "raspberrypi.temperature") == 48.7
        assert ask(minion, "raspberrypi.clocks") == {"arm": 1500398464, "core": 500000992}
        assert ask(minion, "raspberrypi.voltages") == {"core": 0.8563}
        assert ask(minion, "raspberrypi.throttled") == {
            "now": ["under-voltage", "throttled"],
            "since_boot": ["under-voltage", "throttled", "soft temperature limit"],
            "raw": "0xd0005",
        }
        (tmp_path / "stubs/vcgencmd").write_text("#!/bin/sh\necho cannot open /dev/vcio; exit 255")
        for function in "clocks", "throttled":
            assert "/dev/vcio" in minion.call("--local", f"raspberrypi.{function}").stderr


def test_the_sensors_without_vcgencmd(tmp_path):
    flags = "sys/devices/platform/soc/soc:firmware/get_throttled"
    files = {
        flags: "20002\n",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": "600000\n",
        "sys/class/hwmon/hwmon0/name": "cpu_thermal\n",
        "sys/class/hwmon/hwmon1/name": "rpi_volt\n",
        "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "1\n",
    }
    with Machine(PI_3.but(files=files, programs={"vcgencmd": None}), tmp_path).pinch() as minion:
        assert ask(minion, "raspberrypi.clocks") == {"arm": 600_000_000}
        assert ask(minion, "raspberrypi.throttled")["since_boot"] == ["frequency capped"]
        (tmp_path / flags).unlink()
        alarm = {"now": ["under-voltage"], "since_boot": None, "raw": None}
        assert ask(minion, "raspberrypi.throttled") == alarm
        assert "vcgencmd" in minion.call("--local", "raspberrypi.voltages").stderr


def test_the_beacon_fires_at_each_change(master, cleanup, tmp_path):
    ports = cleanup.enter_context(Surroundings({}, [master.port, master.publish_port]))
    ports.answer()
    machine = Machine(PI_4.but(setup=ports.setup, files={"flags": "0x10000"}), tmp_path)
    beacons = {"raspberrypi": [{"temperature": 70}]}
    minion = cleanup.enter_context(machine.pinch(master, beacons=beacons, loop_interval=0.1))
    minion.start()
    wait_for_events(minion, "raspberrypi")
    changes = [(THERMOMETER, "71000"), ("flags", "0x10001"), (THERMOMETER, "69000")]
    changes += [("flags", "0x10000"), (THERMOMETER, "60000")]
    for (name, content), count in zip(changes, [2, 3, 3, 4, 5], strict=True):
        machine.root.write("new", content).rename(tmp_path / name)
        events = wait_for_events(minion, "raspberrypi", count)
    earlier = {"now": [], "since_boot": ["under-voltage"], "raw": "0x10000"}
    assert events == [
        ("throttled", earlier),
        ("temperature", {"temperature": 71.0, "hot": True}),
        ("throttled", {**earlier, "now": ["under-voltage"], "raw": "0x10001"}),
        ("throttled", earlier),
        ("temperature", {"temperature": 60.0, "hot": False}),
    ]
