"""The `mount` module and its states.

The machine has no block devices and must not swap. So a tmpfs is mounted under a device's name,
and stand-ins take the place of `blkid`, `swapon`, `swapoff`, `/proc/swaps` and NFS.
"""

import pytest

from library.in_one_run import values
from library.support import library_twins
from states.twin_machines import changed, failed, state

STAND_INS = {
    "blkid": """
        echo '/dev/sda1: LABEL="data" UUID="AB12-CD34" PARTUUID="0a1b-01"' |
            grep -F -- "$(echo "${2-$1}" | cut -d= -f2)" || exit 2""",
    "swapon": """
        [ "$1" != -p ] || shift 2
        [ -e "$1" ] || { echo "swapon: no $1" >&2; exit 255; }
        echo "$1 file 1024 0 -2" >>/run/swaps""",
    "swapoff": 'rest=$(grep -v "^$1 " /run/swaps); echo "$rest" >/run/swaps',
}
SETUP = """
echo 'Filename Type Size Used Priority' >/run/swaps
mount --bind /run/swaps /proc/swaps
touch /dev/sda1 /var/swap /var/swap2
printf '#!/bin/sh\\nmount -i -t ramfs "$@"\\n' | install /dev/stdin /sbin/mount.nfs
mkdir /m /m/source
useradd pump
mount -t tmpfs -o size=1m source /m/source
mkdir /m/source/sub
"""
SNAPSHOT = """
cat /etc/fstab /proc/swaps
grep ' /m/' /proc/mounts
find /m -maxdepth 1 -printf '%p %U\\n' | sort
"""
FSTAB = """\
# The system
PARTUUID=0a1b-02  /  ext4  defaults,noatime  0  1
old /m/listed ramfs nosuid
not an entry
gone /m/gone ramfs defaults 0 0
purged /m/purged ramfs defaults 0 0
twice /m/twice ramfs defaults 0 0
again /m/twice ramfs defaults 0 0
"""


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        for name, script in STAND_INS.items():
            twins.write(f"/usr/local/sbin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
        yield twins


def mounted(device, fstype="ramfs", **arguments):
    return state("mount.mounted", device=device, fstype=fstype, **{"mkmnt": True, **arguments})


def entry(point, fstype="ramfs", **arguments):
    return state("mount.fstab_present", fs_file=point, fs_vfstype=fstype, **arguments)


def premount(**sources):
    script = "mkdir -p /m/{0}; mount -t ramfs {1} /m/{0}"
    return "\n".join(script.format(*pair) for pair in sources.items())


def test_states(twins):
    twins.write("/etc/fstab", FSTAB, 0o640)
    names = ("flags", "other", "kept", "purged", "hidden", "bare")
    twins.sh(premount(uuid="/dev/sda1", **{name: name for name in names}) + "; mkdir /m/entry")
    twins.sh(premount(nfs="pump:/a", held="pump:/b", **{"held/sub": "holder"}))
    states = {
        "/m/nfs": mounted("pump:/a", "nfs", opts="ro"),
        "/m/held": mounted("pump:/b", "nfs", opts="ro"),
        "/m/new/": mounted("tmpfs", "tmpfs", opts=["size=2m", "nosuid"], dump=1, pass_num=2),
        "/m/listed": mounted("old", opts="nodev,nofail"),
        "/m/flags": mounted("flags", opts="ro,noexec"),
        "/m/other": mounted("wanted", persist=False),
        "/m/kept": mounted("any", device_name_regex=["ke.t"]),
        "/m/hidden": mounted("hidden", opts="mode=700,size=1m", hidden_opts="mode=700"),
        "/m/uuid": mounted("UUID=AB12-CD34"),
        "/m/label": mounted("LABEL=none"),
        "/m/later": mounted("later", mount=False, user="pump"),
        "/m/never": mounted("never", mount=False, mkmnt=False),
        "/m/nowhere": mounted("nowhere", mkmnt=False),
        "/m/bad": mounted("bad", "nosuchfs"),
        "/m/purged": state("mount.unmounted", persist=True),
        "/m/bare": state("mount.unmounted"),
        "/m/twice": state("mount.unmounted", device="stranger", persist=True),
        "/var/swap": state("mount.swap"),
        "/var/lost": state("mount.swap", persist=False),
        "entry": entry("/m/entry/", fs_mntops="nosuid"),
        "/dev/sda1": entry("/m/by", "vfat", mount_by="label", mount=False),
        "/dev/sdz": entry("/m/by", mount_by="uuid"),
        "same": entry("/m/twice", match_on="name", not_change=True),
        "gone": state("mount.fstab_absent", fs_file="/m/gone"),
    }
    first, second = twins.converge(states)
    assert failed(first) == {"/m/label", "/m/nowhere", "/m/bad", "/var/lost", "/dev/sdz"}
    assert len(changed(first)) == 17 and not changed(second)
    assert "lazy unmount" in first["/m/held"]["changes"]["umount"]
    assert twins.sh("stat -c %a /etc/fstab") == "640"


def test_bind_mounts_and_watching(twins):
    watch = {"watch": [{"test": "change"}]}
    bind = {"/m/bind": mounted("/m/source", "none", opts="bind")}
    _, second = twins.converge(bind)
    assert second["/m/bind"]["changes"] == {"persist": "update"}
    results = twins.apply({
        **bind,
        "change": state("test.succeed_with_changes"),
        "/m/watch": mounted("watch", opts="nodev", persist=False),
        "again": mounted("watch", name="/m/watch", opts="nodev", persist=False, **watch),
        "/m/idle": state("mount.unmounted", **watch),
    })  # fmt: skip
    assert results["again"]["comment"] == "/m/watch remounted"


def test_functions(twins):
    twins.write("/srv/fstab", FSTAB)
    twins.sh(premount(tagged="/dev/sda1"))
    keys = ("root", "opts", "superopts", "device", "alt_device", "device_uuid", "device_label")
    returned = values(twins, [
        "mount.mount('/m/f', 'f', True, 'tmpfs', 'size=1m,uid=pump')",
        "mount.remount('/m/f', 'f', opts='ro')",
        "mount.active()['/m/f']",
        "mount.active(True)['/m/f'].keys() | list",
        *(f"mount.active(True)['/m/tagged'].{key}" for key in keys),
        *("mount.get_mount_from_path('/m/f/a/b')", "mount.get_device_from_path('/m/f/a')"),
        *("mount.umount('/m/f', lazy=True)", "mount.umount('/m/f')", "mount.is_mounted('/m/f')"),
        *("mount.mount('/m/unknown')", "mount.is_fuse_exec('ls')"),
        "mount.set_fstab('/m/a', 'a', 'ext4', config='/srv/fstab', test=True)",
        "mount.set_fstab('/m/b', 'old', 'ext4', ['ro'], config='/srv/fstab')",
        "mount.rm_fstab('/m/gone', None, '/srv/fstab')",
        "mount.fstab('/srv/fstab')",
        *("mount.swapon('/var/swap2', 5)", "mount.swapon('/var/swap2')", "mount.swaps()"),
        *("mount.swapoff('/var/swap2')", "mount.swapoff('/var/lost')", "mount.swapon('/var/lost')"),
        "mount.write_mount_cache('/m/c', 'c', False, 'ext4', ['ro'])",
        *("mount.read_mount_cache('/m/c')", "mount.delete_mount_cache('/m/c')"),
    ])  # fmt: skip
    assert "ro" in returned["mount.active()['/m/f']"]["opts"]
    twins.sh("cat /srv/fstab")
    twins.same_error("Bad config file", "mount.set_fstab", "/a", "a", "ext4", "ro", 0, 0, "/srv/no")


# From here on Pinch is alone, and the machines are no longer alike.


def test_nothing_that_stops_the_boot_is_written(twins):
    machine = twins.pinch_machine
    machine.write("/etc/fstab", FSTAB)
    machine.sh(premount(busy="busy", keep="keep") + "; mkdir /m/x; mount -t tmpfs t /m/x")
    before = machine.sh(SNAPSHOT)
    results = twins.apply_with_pinch({
        "line break": mounted("a", name="/m/a", opts="ro\nb /b ext4 ro"),
        "not an absolute": mounted("a", name="m/a"),
        "filesystem type": mounted("a", "ext4 ro", name="/m/a"),
        "whole number": mounted("a", name="/m/a", pass_num="x"),
        "match_on": mounted("a", name="/m/a", match_on="point"),
        "Bad config file": mounted("a", name="/m/a", config="/etc/fstabb"),
        "line 2: the entry for / would be lost": mounted("PARTUUID=0a1b-02", name="/m/a"),
        "Unable to remount": mounted("t", "tmpfs", name="/m/x", opts="ro,nonsense"),
        "stays mounted": mounted("UUID=0000", name="/m/keep"),
        "cannot be unmounted": mounted("other", name="/", persist=False),
        "would stop the boot": entry("/m/source/sub", "nosuchfs", name="a"),
        "failed to activate": state("mount.swap", name="/var/lost"),
        "and not source": state("mount.unmounted", name="/m/busy", device="source"),
    })  # fmt: skip
    for complaint, result in results.items():
        assert result["result"] is False and complaint in result["comment"], result
    assert machine.sh(SNAPSHOT) == before


def test_entries_are_found_and_kept(twins):
    machine = twins.pinch_machine
    machine.sh(r"""
        printf '  # a b c d caf\351\n/dev/old /m/disk ext4 ro 0 0 # USB\n' >/etc/fstab
        printf '/var/swap2 none swap pri=5' >>/etc/fstab
    """)
    machine.sh(premount(part="/dev/sda1"))
    states = {
        "/m/a b": mounted("a b", opts="exec,x-systemd.device-timeout=5"),
        "/m/disk": mounted("/dev/new", "ext4", mount=False),
        "/m/part": mounted("PARTUUID=0A1B-01", persist=False),
        "/var/swap2": state("mount.swap"),
        "/m/one": mounted("none", "tmpfs", mount=False),
        "/m/wide\u3000two": mounted("none", mount=False),
        "typo": state("mount.fstab_absent", fs_file="/m/disk"),
    }
    first, second = twins.apply_with_pinch(states), twins.apply_with_pinch(states)
    assert changed(first) == set(states) - {"/m/part", "typo"}
    assert not changed(second) and not failed(second)
    assert "nofail" in first["/m/disk"]["warnings"][0] and "stays" in first["typo"]["warnings"][0]
    assert machine.path("/etc/fstab").read_bytes().splitlines() == [
        b"  # a b c d caf\xe9",
        b"/dev/new\t\t/m/disk\text4\tdefaults\t0 0 # USB",
        b"/var/swap2 none swap pri=5",
        b"a\\040b\t\t/m/a\\040b\tramfs\texec,x-systemd.device-timeout=5\t0 0",
        b"none\t\t/m/one\ttmpfs\tdefaults\t0 0",
        "none\t\t/m/wide\u3000two\tramfs\tdefaults\t0 0".encode(),
    ]
    assert machine.sh("findmnt --fstab -no SOURCE '/m/a b'") == "a b"


def test_changed_options_take_effect(twins):
    def apply(size, flags, source):
        results = twins.apply_with_pinch({
            "/m/size": mounted("tmpfs", "tmpfs", opts=f"size={size},mode=0755"),
            "/m/drop": mounted("drop", opts=flags),
            "/m/view": mounted(source, "none", opts="bind,ro"),
        })  # fmt: skip
        assert not failed(results)
        return {name: result["changes"].get("umount") for name, result in results.items()}

    machine = twins.pinch_machine
    apply("1M", "nodev,noexec", "/m/source")
    assert not any(apply("1M", "nodev,noexec", "/m/source").values())
    assert "rw" not in machine.sh("findmnt --fstab -no OPTIONS /m/view").split(",")
    changes = apply("2M", "nodev", "/m/source/sub")
    assert changes["/m/size"] == "Forced remount because options (size=2M) changed"
    assert changes["/m/drop"] == "Forced remount because options (noexec) changed"
    assert machine.sh("findmnt -no SIZE /m/size").strip() == "2M"
    assert "noexec" not in machine.sh("findmnt -no OPTIONS /m/drop")
    assert machine.sh("findmnt -no FSROOT /m/view") == "/sub"
