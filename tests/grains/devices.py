"""The devices that grains are compared on. Their files imitate those of real installations."""

import struct

from grains.machine import Device, File, Link


def lines(*rows: str) -> str:
    return "".join(f"{row}\n" for row in rows)


def os_release(**fields: str) -> dict[str, File]:
    return {"etc/os-release": lines(*(f'{name}="{value}"' for name, value in fields.items()))}


def with_dpkg(device: Device, architecture: str) -> Device:
    """Salt runs the stand-in, and Pinch reads the header that a real dpkg would have."""
    width, machine, flags = {
        "amd64": (2, 62, 0),
        "arm64": (2, 183, 0),
        "armhf": (1, 40, 0x05000400),
        "armel": (1, 40, 0x05000200),
        "riscv64": (2, 243, 0),
    }[architecture]
    header = struct.pack("<4sBB12xH16xI24x", b"\x7fELF", width, 1, machine, flags)
    return device.but(files={"usr/bin/dpkg": header}, programs={"dpkg": f"echo {architecture}"})


def block_device(name: str, bus: str, rotational: int) -> dict[str, File]:
    return {
        f"sys/block/{name}": Link(f"../devices/{bus}/block/{name}"),
        f"sys/devices/{bus}/block/{name}/queue/rotational": f"{rotational}\n",
    }


def pci_device(slot: str, vendor: str, kind: str) -> dict[str, File]:
    folder = f"sys/bus/pci/devices/0000:{slot}"
    return {f"{folder}/vendor": f"{vendor}\n", f"{folder}/class": kind, "proc/bus/pci/devices": ""}


def dmi(**fields: str) -> dict[str, File]:
    return {
        "sys/class/dmi/id": Link("../../devices/virtual/dmi/id"),
        **{f"sys/devices/virtual/dmi/id/{name}": f"{value}\n" for name, value in fields.items()},
    }


def pi_board(model: str, cores: int, features: str, processor: str = "") -> dict[str, File]:
    """A 64-bit kernel names no processor."""
    core = lines(
        "processor\t: {}",
        *([f"model name\t: {processor}"] if processor else []),
        "BogoMIPS\t: 108.00",
        f"Features\t: {features}",
        "CPU implementer\t: 0x41",
        "CPU architecture: 7",
        "",
    )
    board = lines("Revision\t: c03114", "Serial\t\t: 10000000a1b2c3d4", f"Model\t\t: {model}")
    tree = "sys/firmware/devicetree/base"
    return {
        "proc/cpuinfo": "".join(core.format(number) for number in range(cores)) + board,
        "proc/device-tree": Link(f"/{tree}"),
        f"{tree}/model": f"{model}\0",
        f"{tree}/compatible": "raspberrypi,model-b\0brcm,bcm2711\0",
        f"{tree}/serial-number": "10000000a1b2c3d4\0",
    }


def ethernet(name: str, number: int) -> list[str]:
    """An interface that is up, with no address that the kernel would add in its own time."""
    return [
        f"link add {name} address 02:00:00:00:00:{number:02x} type bridge",
        f"link set {name} addrgenmode none",
        f"link set {name} up",
    ]


NOT_INSTALLED = (
    *("dmidecode", "fw_printenv", "getenforce", "localectl", "lsb_release", "lspci", "lvm", "rpm"),
    *("selinuxenabled", "systemctl", "systemd-detect-virt", "transactional-update", "virt-what"),
)

_MEMORY = lines("MemTotal:         436980 kB", "MemFree: 9000 kB", "MemAvailable: 9000 kB")

#: No file that any grain comes from, but for the one that Salt cannot start without.
EMPTY = Device(
    files={
        **dict.fromkeys([".dockerenv", "usr/lib/os-release", "var/lib/dbus/machine-id"]),
        **dict.fromkeys(["etc/os-release", "etc/lsb-release", "etc/debian_version"]),
        **dict.fromkeys(["etc/hosts", "etc/resolv.conf", "etc/machine-id", "etc/localtime"]),
        "etc/nsswitch.conf": lines("passwd: files", "group: files", "hosts: files dns"),
        "etc/host.conf": "multi on\n",
        "proc/meminfo": _MEMORY,
    },
    programs=dict.fromkeys(NOT_INSTALLED),
)

_BOOKWORM = {"VERSION_ID": "12", "VERSION": "12 (bookworm)", "VERSION_CODENAME": "bookworm"}
_DEBIAN_12 = os_release(NAME="Debian GNU/Linux", ID="debian", **_BOOKWORM)
_LOCAL_HOSTS = lines("127.0.0.1\tlocalhost", "::1\t\tlocalhost ip6-localhost ip6-loopback")

_WITH_SYSTEMD = EMPTY.but(
    files={
        "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
        "etc/resolv.conf": lines("search lan", "nameserver 127.0.0.1"),
        "proc/1/cmdline": "/sbin/init\0",
        "proc/1/cgroup": "0::/init.scope\n",
        "proc/1/environ": "TERM=linux\0",
        "proc/1/root": Link("/"),
        "proc/meminfo": _MEMORY + "SwapTotal:        102396 kB\n",
        "run/systemd/system/.keep": "",
    },
    programs={
        "systemctl": "printf 'systemd 252 (252.31-1~deb12u1)\\n+PAM +AUDIT -GNUTLS\\n'",
        "localectl": "",
        "systemd-detect-virt": "echo none; exit 1",
    },
    network=[
        *ethernet("eth0", 1),
        "address add 192.0.2.7/24 broadcast + dev eth0",
        "address add fe80::7/64 dev eth0 nodad",
        "route add default via 192.0.2.1",
    ],
)

_PI = _WITH_SYSTEMD.but(
    hostname="raspberrypi",
    files={
        "etc/hosts": _LOCAL_HOSTS + "\n127.0.1.1\t\traspberrypi\n",
        "proc/cmdline": "coherent_pool=1M  console=ttyS0,115200 root=PARTUUID=4e63-02 rootwait\n",
        "usr/lib/locale/en_GB.utf8": Link("C.utf8"),
        **block_device("mmcblk0", "platform/emmc2bus", 0),
        **block_device("loop0", "virtual", 1),
    },
    programs={"dmidecode": "echo '# No SMBIOS nor DMI entry point found'", "lspci": ""},
    env={"LANG": "en_GB.UTF-8", "TZ": "CET-1"},
)
_RASPBIAN = with_dpkg(_PI, "armhf").but(
    files=os_release(NAME="Raspbian GNU/Linux", ID="raspbian", ID_LIKE="debian", **_BOOKWORM)
)
_PI_4 = {
    **pi_board("Raspberry Pi 4 Model B Rev 1.4", 4, "fp asimd evtstrm crc32 cpuid"),
    **pci_device("01:00.0", "0x1106", "0x0c0330"),
}

PI_OS_32 = _RASPBIAN.but(
    files=pi_board(
        "Raspberry Pi 3 Model B Rev 1.2", 4, "half thumb vfp neon ", "ARMv7 Processor rev 4 (v7l)"
    ),
    narrow=True,
)
PI_OS_32_ON_64 = _RASPBIAN.but(files=_PI_4)
PI_OS_64 = with_dpkg(_PI, "arm64").but(files={**_DEBIAN_12, **_PI_4})

_PC_CORE = lines(
    "processor\t: 0", "vendor_id\t: GenuineIntel", "model name\t: Atom x5", "flags\t\t: fpu sse", ""
)

DEBIAN_PC = with_dpkg(_WITH_SYSTEMD, "amd64").but(
    hostname="gateway",
    files={
        **_DEBIAN_12,
        **dmi(
            sys_vendor="Example Inc.",
            product_name="Box 2 ",
            product_serial="To be filled by O.E.M.",
            product_uuid="0A1B2C3D-0000-4000-8000-00000000ABCD",
            board_name="B2",
            bios_vendor="Example Firmware",
            bios_version="1.20",
            bios_date="04/01/2021",
        ),
        **block_device("sda", "pci0000:00", 1),
        **block_device("nvme0n1", "pci0000:00", 0),
        **pci_device("00:02.0", "0x8086", "0x030000"),
        "etc/hosts": _LOCAL_HOSTS + lines("127.0.1.1 gateway.plant.test gateway # installer"),
        "etc/selinux/config": "SELINUX=permissive\n",
        "proc/cmdline": 'BOOT_IMAGE=/vmlinuz ro acpi_osi="Windows 2015" empty=\n',
        "proc/cpuinfo": _PC_CORE * 2,
        "proc/mdstat": lines(
            "Personalities : [raid1]",
            "md1 : active raid1 sdb2[1] sda2[0]",
            "      104320 blocks [2/2] [UU]",
            "md0 : inactive sdb1[1]",
            "unused devices: <none>",
        ),
        "sys/class/fc_host/host0": "",
        "sys/firmware/efi/efivars/SecureBoot-8be4df61": b"\x06\0\0\0\x01",
        "sys/fs/selinux/enforce": "0",
    },
    programs={
        "lspci": "printf 'Slot:\\t00:02.0\\nClass:\\tVGA compatible controller\\n"
        "Vendor:\\tIntel Corporation\\nDevice:\\tHD Graphics 500\\n\\n"
        "Slot:\\t00:0e.0\\nClass:\\tAudio device\\nVendor:\\tIntel\\nDevice:\\tAudio\\n\\n'",
        "lvm": "case $1$5 in vgs) printf ' data\\n idle\\n';; lvsdata) printf ' a\\n b\\n'; esac",
        "selinuxenabled": "",
        "getenforce": "echo Permissive",
    },
    env={"SHELL": "/bin/dash", "LC_ALL": "C"},
)

UBUNTU_VM = with_dpkg(_WITH_SYSTEMD, "arm64").but(
    hostname="builder.cloud.test",
    files={
        **os_release(
            NAME="Ubuntu",
            ID="ubuntu",
            ID_LIKE="debian",
            VERSION_ID="24.04",
            VERSION_CODENAME="noble",
        ),
        "etc/lsb-release": lines(
            "DISTRIB_ID=Ubuntu",
            "DISTRIB_RELEASE=24.04",
            "DISTRIB_CODENAME=noble",
            'DISTRIB_DESCRIPTION="Ubuntu 24.04.1 LTS"',
        ),
        **dmi(sys_vendor="QEMU", product_name="KVM Virtual Machine"),
        "etc/hosts": _LOCAL_HOSTS,
        "etc/resolv.conf": "nameserver 127.0.0.53\n",
        "proc/device-tree/model": "linux,dummy-virt\0",
        "proc/device-tree/compatible": "linux,dummy-virt\0",
        "run/systemd/resolve/resolv.conf": lines("nameserver 192.0.2.53", "search ."),
    },
    programs={"systemd-detect-virt": "echo kvm"},
)

DEBIAN_TESTING_IN_DOCKER = with_dpkg(EMPTY, "riscv64").but(
    files={
        **os_release(NAME="Debian GNU/Linux", ID="debian", VERSION_CODENAME="forky"),
        "etc/debian_version": "forky/sid\n",
        ".dockerenv": "",
        "proc/1/cmdline": "/stubs/tini\0--\0pinch\0",
    },
    programs={"systemd-detect-virt": "echo docker", "tini": ""},
)

OLD_BOARD_IN_CHROOT = with_dpkg(EMPTY, "armel").but(
    files={
        "usr/lib/os-release": lines("NAME='Devuan GNU/Linux'", "ID=devuan", "VERSION_ID=5"),
        "proc/cpuinfo": lines("Processor\t: ARM926EJ-S rev 5 (v5l)", "Features\t: swp half"),
        "proc/device-tree/model": "Example,Meter 9\0",
        "proc/1/cmdline": "init [2]\0",
        "proc/1/root": Link("/.host"),
        "var/lib/dbus/machine-id": "fedcba9876543210fedcba9876543210\n",
    },
    programs={
        "init": "# SysVinit",
        "fw_printenv": "case $1 in '' | serial#) echo 'serial#=M9-0042';; *) exit 1;; esac",
    },
)

FEDORA_IN_LXC = EMPTY.but(
    files={
        **os_release(
            NAME="Fedora Linux",
            ID="fedora",
            VERSION="40 (IoT Edition)",
            VERSION_ID="40",
            VERSION_CODENAME="",
        ),
        "proc/1/environ": "container=lxc\0",
    },
    programs={"rpm": "echo aarch64"},
)
