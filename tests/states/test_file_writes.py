"""What Pinch's `file` module promises beyond stock Salt's: safe writes, bounded memory, FAT."""

import hashlib
import json
import os
import re
import stat
import struct
import subprocess

import pytest

from harness import PinchMinion, wait_for
from harness.process import Process, run_to_end
from harness.programs import pinch_command
from states.file_cases import FOLDER, File, Link, lay_out, snapshot, state

ACL = "system.posix_acl_access"


class Device:
    """A masterless Pinch and a folder for it to manage."""

    def __init__(self, minion, folder):
        self.minion, self.folder = minion, folder

    def command(self, *states):
        high = {
            f"state{number}": {f"file.{one.function}": [{k: v} for k, v in one.arguments.items()]}
            for number, one in enumerate(states)
        }
        text = "#!json\n" + json.dumps(high).replace("$D", str(self.folder))
        self.minion.file_roots.write("trial.sls", text)
        options = ["-c", self.minion.config.path, "--local", "--out=json"]
        return [*pinch_command(), "call", *options, "state.apply", "trial"]

    def apply(self, *states, within=None, test=False):
        """The results in order. `within` is a script for new namespaces that runs `"$@"`."""
        command = [*self.command(*states), f"test={test}"]
        if within:
            command = ["unshare", "--mount", "--uts", "sh", "-ec", within, "sh", *command]
        done = run_to_end(command, {"D": str(self.folder)})
        assert done.stdout, done.stderr
        results = json.loads(done.stdout)["local"]
        assert isinstance(results, dict), results
        return sorted(results.values(), key=lambda result: result["__run_num__"])

    def succeed(self, *states, **how):
        results = self.apply(*states, **how)
        assert [result["comment"] for result in results if not result["result"]] == []
        return results


@pytest.fixture
def device(tmp_path):
    with PinchMinion() as minion:
        yield Device(minion, tmp_path)


def acl(owner, daemon, mask):
    """Rights for the owner, for the user `daemon`, and the most that it may have."""
    entries = [(1, owner, -1), (2, daemon, 1), (4, 0, -1), (0x10, mask, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_a_run_without_changes_touches_nothing(device):
    device.minion.file_roots.write("template", "{{ grains.id }}\n")
    states = [
        state("managed", source="salt://template", template="jinja", user="bin", mode=640),
        state("managed", "$D/g", source="salt://template", check_cmd="true", tmp_dir="$D"),
        state("managed", "$D/h", contents="a", backup="minion"),
        state("replace", "$D/h", pattern="a", repl="a"),
        state("append", "$D/h", text="a"),
        state("directory", "$D", user="root", recurse=["mode"]),
    ]

    def times():
        paths = [device.folder, *device.folder.iterdir()]
        return {path: (path.stat().st_ino, path.stat().st_ctime_ns) for path in paths}

    device.succeed(*states)
    before = times()
    assert [result["changes"] for result in device.succeed(*states)] == [{}] * len(states)
    assert times() == before


def test_a_file_is_private_until_it_is_whole(device, cleanup):
    pipe = device.folder / "pipe"
    os.mkfifo(pipe)
    source = cleanup.enter_context(pipe.open("r+b", buffering=0))
    command = device.command(state("managed", source="$D/pipe", mode=644))
    process = Process(command, device.minion.root / "call.log", {})
    cleanup.callback(process.kill)
    source.write(b"half of a secret")

    def staged():
        return [path for path in device.folder.glob(".pinch-tmp-*") if path.stat().st_size]

    [half] = wait_for(staged, "the write to start")
    assert stat.S_IMODE(half.stat().st_mode) == 0o600
    process.kill()
    assert not (device.folder / "f").exists()


def test_a_full_disk_leaves_the_old_file(device):
    device.minion.file_roots.write("large", "x" * 200_000)
    lay_out(device.folder, {"small": FOLDER})
    script = """mount -t tmpfs -o size=64k none "$D/small"; echo old >"$D/small/f"
        "$@" || cp -a "$D/small" "$D/after"
    """
    [result] = device.apply(state("managed", "$D/small/f", source="salt://large"), within=script)
    assert result["result"] is False
    assert "No space left on device" in result["comment"]
    assert {path.name: path.read_text() for path in (device.folder / "after").iterdir()} == {
        "f": "old\n"
    }


def test_extended_attributes_and_access_lists_are_kept(device):
    lay_out(device.folder, {"f": File("a\n", owner="bin"), "g": "a\n", "h": "a\n"})
    f, g, h = (device.folder / name for name in "fgh")
    os.setxattr(f, "user.note", b"\xffkept")
    os.setxattr(f, ACL, acl(6, 6, 6))
    os.setxattr(g, ACL, acl(6, 6, 6))
    os.setxattr(device.folder, "system.posix_acl_default", acl(7, 7, 7))
    device.succeed(
        state("replace", pattern="a", repl="b", backup=False),
        state("managed", "$D/g", contents="b", mode=640),
        state("managed", "$D/h", contents="b"),
    )
    assert (f.read_text(), f.owner(), os.getxattr(f, "user.note")) == ("b\n", "bin", b"\xffkept")
    assert (os.getxattr(f, ACL), os.getxattr(g, ACL)) == (acl(6, 6, 6), acl(6, 6, 4))
    assert os.listxattr(h) == []


def test_edits_keep_bytes_that_are_not_utf_8(device):
    kept = b"# caf\xe9 \xf4\x8f\xbe\x80 and enough plain text to count as such\r\n"
    lay_out(device.folder, {"f": kept + b"a=1\r\nb=1\r\nc=1\r\n#d\r\ne\r\n"})
    device.succeed(
        state("replace", pattern="a=1", repl="a=2"),
        state("line", mode="replace", match="b=", content="b=2"),
        state("keyvalue", key="c", value="2"),
        state("uncomment", regex="d"),
        state("comment", regex="^e"),
        state("append", text="z"),
        state("prepend", text="y"),
        state("blockreplace", marker_start="<", marker_end=">", append_if_not_found=True),
    )
    expected = b"y\n" + kept + b"a=2\r\nb=2\r\nc=2\nd\r\n#e\r\nz\n<\n\n>\n"
    assert (device.folder / "f").read_bytes() == expected


def test_hidden_changes_show_no_secret(device):
    lay_out(device.folder, {"f": "a: old-secret\n"})
    merge = state(
        "serialize", dataset={"a": "new-secret"}, merge_if_exists=True, show_changes=False
    )
    new = state("managed", "$D/g", contents="new-secret", new_file_diff=True, show_changes=False)
    for test in (True, False):
        results = device.apply(merge, new, test=test)
        assert [result["changes"] for result in results] == [{"diff": "<show_changes=False>"}] * 2


def test_a_backup_is_as_private_as_the_original(device):
    lay_out(device.folder, {"f": File("old\n", 0o600, "bin")})
    device.succeed(state("managed", contents="new", mode=644, user="root", backup="minion"))
    [copy] = device.minion.root.rglob(f"file_backup{device.folder}/*")
    assert re.fullmatch(r"f_\w{3}_\w{3}_\d\d_\d\d:\d\d:\d\d_\d{6}_\d{4}", copy.name)
    assert snapshot(copy.parent)[copy.name] == ("-rw-------", "bin", "bin", b"old\n")


@pytest.mark.slow
def test_a_gibibyte_streams_through(device, cleanup):
    target = device.folder / "f"
    cleanup.callback(target.unlink)
    target.write_text("old\n")

    def peak(size):
        with device.minion.file_roots.write("large", "").open("r+b") as source:
            source.truncate(size)
        results = device.succeed(
            state("managed", source=source.name),
            state("copy", "$D/status", source="/proc/self/status", force=True),
        )
        assert target.stat().st_size == size, results
        return int(re.search(r"VmHWM:\s*(\d+)", (device.folder / "status").read_text())[1]) << 10

    # As growth, since the code of a debug build or an emulator is most of the total.
    small = peak(1024)
    assert peak(1 << 30) - small < 4 << 20


def test_large_files_meet_stated_limits(device):
    lay_out(device.folder, {"f": "a\n", "g": "a line\n" * 200_000, "h": b"a" * ((16 << 20) + 1)})
    managed, edit = device.apply(
        state("managed", source="$D/g"), state("replace", "$D/h", pattern="a", repl="b")
    )
    assert (managed["result"], managed["changes"]) == (True, {"diff": "<too large for a diff>"})
    assert edit["result"] is False
    assert "limit of 16 MiB" in edit["comment"]


# The kernel's own driver where there is one, else fusefat. Neither can change an owner or a mode.
ON_FAT = """
    if ! mount -t vfat -o loop,umask=022 "$D/image" "$D/boot" 2>/dev/null; then
        fusefat -o rw+,umask=022 "$D/image" "$D/boot" >/dev/null 2>&1
    fi
    trap 'cp -r "$D/boot" "$D/after"; umount "$D/boot"' EXIT
    mountpoint -q "$D/boot"
    "$@"
"""


def test_the_boot_partition(device):
    lay_out(device.folder, {"boot": FOLDER, "image": bytes(4 << 20)})
    subprocess.run(["mkfs.vfat", device.folder / "image"], check=True, capture_output=True)
    device.minion.file_roots.write("overlays/a.dtbo", b"\0a")
    config = "$D/boot/config.txt"
    *edits, mode, owner, secret = device.apply(
        state("managed", config, contents="a=1"),
        state("managed", config, contents="a=2", user="root", mode=755),
        state("append", config, text="b=1"),
        state("replace", config, pattern="b=1", repl="b=2"),
        state("keyvalue", config, key="a", value=3),
        state("copy", "$D/boot/config.old", source=config),
        state("touch", "$D/boot/ssh"),
        state("recurse", "$D/boot/overlays", source="salt://overlays"),
        state("managed", "$D/boot/mode", contents="a", mode=644),
        state("managed", "$D/boot/owner", contents="a", user="daemon"),
        state("managed", "$D/boot/secret", contents="a", mode=600),
        within=ON_FAT,
    )
    assert [edit["comment"] for edit in edits if not (edit["result"] and edit["changes"])] == []
    assert [result["result"] for result in (mode, owner, secret)] == [False] * 3
    assert mode["comment"].startswith("Failed to change mode to 0644")
    assert owner["comment"].startswith("Failed to change user to daemon")
    assert "would show it with mode 0755, not 0600" in secret["comment"]
    assert {name: found[3] for name, found in snapshot(device.folder / "after").items()} == {
        "config.txt": b"a=3\nb=2\n",
        "config.txt.bak": b"a=2\nb=1\n",
        "config.old": b"a=3\nb=2\n",
        "ssh": b"",
        "overlays": None,
        "overlays/a.dtbo": b"\0a",
        "mode": b"a\n",
        "owner": b"a\n",
    }


def test_files_that_cannot_be_renamed_over(device):
    lay_out(device.folder, {"f": "", "mounted": "old\n"})
    setting = "/proc/sys/kernel/domainname"
    device.succeed(
        state("managed", contents="new"),
        state("managed", setting, contents="pump.test"),
        within=f'mount --bind "$D/mounted" "$D/f"; "$@"; cat {setting} >"$D/setting"',
    )
    assert (device.folder / "mounted").read_text() == "new\n"
    assert (device.folder / "setting").read_text() == "pump.test\n"


def test_replacing_a_link_never_writes_through_it(device, cleanup):
    os.mkfifo(device.folder / "pipe")
    pipe = cleanup.enter_context((device.folder / "pipe").open("r+b", buffering=0))
    os.set_blocking(pipe.fileno(), False)
    lay_out(device.folder, {"f": Link("pipe"), "g": "a\n", "g.bak": Link("pipe")})
    device.succeed(
        state("managed", contents="b", follow_symlinks=False),
        state("replace", "$D/g", pattern="a", repl="b"),
    )
    found = snapshot(device.folder)
    assert (found["f"][3], found["g.bak"][3], pipe.read(1)) == (b"b\n", b"a\n", None)


def test_each_source_of_a_list_may_have_its_checksum(device):
    lay_out(device.folder, {"g": ""})
    sources = [{"$D/nothing": "0" * 32}, {"$D/g": hashlib.md5().hexdigest()}]
    device.succeed(state("managed", source=sources, source_hash="1" * 32))
    assert (device.folder / "f").read_text() == ""


def test_a_move_to_another_file_system_keeps_everything(device):
    lay_out(device.folder, {"f/a": File("a", 0o640, "bin"), "f/b": Link("a"), "other": FOLDER})
    before = snapshot(device.folder / "f")
    device.succeed(
        state("rename", "$D/other/f", source="$D/f"),
        within='mount -t tmpfs none "$D/other"; "$@"; cp -a "$D/other/f" "$D/after"',
    )
    assert snapshot(device.folder / "after") == before
    assert not (device.folder / "f").exists()


def test_nothing_is_lost_where_stock_loses_it(device):
    files = {"d/sub/a.keep": "a", "d/sub/b": "b", "e/inner": "x", "f": "a=1", "link": Link("e")}
    lay_out(device.folder, files)
    results = device.apply(
        state("directory", "$D/d", clean=True, exclude_pat="*.keep"),
        state("keyvalue", key="b", value="2", append_if_not_found=True),
        state("copy", source="$D/f", force=True),
        state("absent", "$D/link/"),
        state("rename", "$D/e", source="$D/e/inner", force=True),
        state("append"),
    )
    assert [result["result"] for result in results] == [True] * 4 + [False] * 2
    assert {name: found[3] for name, found in snapshot(device.folder).items() if found[3]} == {
        "d/sub/a.keep": b"a",
        "e/inner": b"x",
        "f": b"a=1\nb=2\n",
    }


def test_the_root_folder_is_never_absent(device):
    results = device.apply(*(state("absent", name) for name in ("/", "//", "/etc/..")), test=True)
    assert {result["comment"] for result in results} == {'Refusing to make "/" absent'}


def test_what_is_not_honoured_is_refused_or_warned_of(device):
    lay_out(device.folder, {"g": "a"})
    *refused, warned = device.apply(
        state("managed", source="$D/g", source_hash="0" * 32),
        state("managed", source="$D/g", template="mako"),
        state("managed", contents="a", signature=True),
        state("managed", contents="a", mode="u+x"),
        state("managed", contents="é", encoding="ascii"),
        state("serialize", dataset={}, serializer_opts=[{"canonical": True}]),
        state("managed", "$D/h", contents="a", backup=".bak", file_mode="0600"),
    )
    causes = ["does not match", "mako", "signature", "u+x", "position 0", "canonical"]
    for result, cause in zip(refused, causes, strict=True):
        assert result["result"] is False
        assert cause in result["comment"]
    assert not (device.folder / "f").exists()
    assert warned["result"] is True
    assert [warning.split("'")[1] for warning in warned["warnings"]] == [
        "file_mode",
        "backup: .bak",
    ]
