"""Imaginary Raspberry Pi boards, whose files follow Raspberry Pi's documentation."""

import json
import struct
from collections.abc import Mapping
from typing import Any

from grains import devices
from grains.comparison import ask
from grains.machine import Device, File, Machine
from harness import Minion

TREE = "sys/firmware/devicetree/base"
THERMOMETER = "sys/class/thermal/thermal_zone0/temp"

CONFIG = """\
# Buses
#dtparam=spi=on
dtparam=audio=on

# Graphics
dtoverlay=vc4-kms-v3d
max_framebuffers=2

[cm4]
otg_mode=1

[pi4]
arm_boost=1

[all]
"""
CMDLINE = "console=serial0,115200 console=tty1 root=PARTUUID=4e63-02 rootwait quiet\n"

VCGENCMD = """case "$*" in
get_throttled) echo "throttled=$(cat /flags)";;
'measure_clock arm') echo 'frequency(48)=1500398464';;
'measure_clock core') echo 'frequency(1)=500000992';;
'measure_volts core') echo volt=0.8563V;;
*) echo 'error=2 error_msg="Invalid arguments"'; exit 2;;
esac"""


def board(model: str, code: int, boot: str, card: str | None = "SD") -> Device:
    files: dict[str, File] = {
        **dict.fromkeys(["boot", "etc/fstab", "etc/modules", "etc/modules-load.d"]),
        "etc/modules-load.d/loop.conf": "loop\n",
        f"{TREE}/model": f"Raspberry Pi {model}\0",
        f"{TREE}/system/linux,revision": struct.pack(">I", code),
        f"{boot}/config.txt": CONFIG,
        f"{boot}/cmdline.txt": CMDLINE,
        **{f"{boot}/overlays/{name}.dtbo": "" for name in ("w1-gpio", "gpio-key", "i2c-rtc")},
        THERMOMETER: "48686\n",
        "flags": "0x0\n",
    }
    if boot != "boot":
        files["boot/config.txt"] = "DO NOT EDIT\nIt has moved to /boot/firmware/config.txt\n"
    if card:
        folder = "sys/devices/platform/emmc2bus/block/mmcblk0"
        files[f"{folder}/size"] = "62333952\n"
        identity = {"type": card, "name": "SC32G", "manfid": "0x000003", "oemid": "0x5344"}
        identity |= {"serial": "0x1a2b3c4d", "date": "05/2021", "cid": "0353445343333247"}
        files |= {f"{folder}/device/{name}": f"{value}\n" for name, value in identity.items()}
    return devices.PI_OS_64.but(files=files, programs={"vcgencmd": VCGENCMD})


ZERO = board("Zero W Rev 1.1", 0x9000C1, "boot")
PI_3 = board("3 Model B Plus Rev 1.3", 0xA020D3, "boot")
PI_4 = board("4 Model B Rev 1.4", 0xC03114, "boot/firmware")
PI_5 = board("5 Model B Rev 1.1", 0xE04171, "boot/firmware", card=None)
CM_4 = board("Compute Module 4 Rev 1.0", 0xB03140, "boot/firmware", card="MMC")


class Pi:
    """Pinch on one of these boards. Files are named from the top of the boot partition."""

    def __init__(self, machine: Machine, minion: Minion) -> None:
        self.root = machine.root.path
        self.minion = minion
        newer = self.root / "boot/firmware"
        self.boot = newer if newer.exists() else newer.parent

    def ask(self, function: str, *words: str) -> Any:
        return ask(self.minion, f"raspberrypi.{function}", *words)

    def read(self, name: str = "config.txt") -> str:
        return (self.boot / name).read_bytes().decode("latin-1")

    def write(self, text: str, name: str = "config.txt") -> None:
        (self.boot / name).parent.mkdir(exist_ok=True)
        (self.boot / name).write_bytes(text.encode("latin-1"))

    def files(self) -> dict[str, bytes]:
        found = [*self.boot.rglob("*"), *(self.root / "etc/modules-load.d").iterdir()]
        return {str(path): path.read_bytes() for path in found if path.is_file()}

    def apply(self, *states: Mapping[str, Any], test: bool = False) -> list[dict[str, Any]]:
        self.minion.file_roots.write("pi.sls", {f"s{n}": body for n, body in enumerate(states)})
        done = self.minion.call("--local", "--out=json", "state.apply", "pi", f"test={test}")
        results = json.loads(done.stdout)["local"]
        assert isinstance(results, dict), results
        return sorted(results.values(), key=lambda result: result["__run_num__"])

    def converge(self, *states: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A dry run and two runs, of which only the first may change anything."""
        before = self.files()
        forecast = self.apply(*states, test=True)
        assert self.files() == before
        assert all(it["result"] is (None if it["changes"] else True) for it in forecast), forecast
        results = self.apply(*states)
        assert all(result["result"] for result in results), results
        after = self.files()
        assert [it for it in self.apply(*states) if it["changes"] or not it["result"]] == []
        assert self.files() == after
        return results

    def refuses(self, *cases: tuple[Mapping[str, Any], str]) -> None:
        """Each state must fail with its message, and change nothing."""
        before = self.files()
        results = self.apply(*(state for state, _ in cases))
        for result, (_, message) in zip(results, cases, strict=True):
            assert result["result"] is False and message in result["comment"], result
        assert self.files() == before
