"""The `file` states for folders, links and whole files, beside stock Salt."""

import functools

import pytest

from harness import Oracle
from states.file_cases import FOLDER, File, Link, Trial, assert_same, case, lay_out, snapshot, state

SERVED = {
    "app/a.conf": "a {{ 1 + n }}\n",
    "app/run": File("#!/bin/sh\n", 0o750),
    "app/sub/b.txt": "b\n",
    "app/empty": FOLDER,
    "application/other": "other\n",
    "extra/a.conf": "extra\n",
    "extra/c": "c\n",
    "linked/real/file": "real\n",
    "linked/to_file": Link("real/file"),
    "linked/to_folder": Link("real"),
}
TREE = {"f/a": "a", "f/sub/b": File("b", 0o600), "f/sub/deep/c": "c", "f/link": Link("a")}
LINKED = {"f": Link("g"), "g/a": "a"}
SOURCE = {"g": File("a\n", 0o640, "daemon")}

directory, recurse, symlink, absent, copy, rename, touch = (
    functools.partial(state, function)
    for function in ("directory", "recurse", "symlink", "absent", "copy", "rename", "touch")
)
app = functools.partial(recurse, source="salt://app")
ALL = ["user", "group", "mode"]

CASES = {
    "directory_new": case({}, directory("$D/f/", user="daemon", group="bin", mode=750)),
    "directory_access": case(FOLDER, directory(user="daemon", dir_mode="2770")),
    "directory_no_parent": case({}, directory("$D/a/f")),
    "directory_makedirs": case({}, directory("$D/a/b/f", makedirs=True, user="bin", mode=700)),
    "directory_relative": case({}, directory("f")),
    "directory_unknown_user": case({}, directory(user="no-one")),
    "directory_is_file": case("a", directory()),
    "directory_force": case("a", directory(force=True)),
    "directory_backup": case("a", directory(backupname="$D/old")),
    "directory_backup_taken": case({"f": "a", "old": "b"}, directory(backupname="$D/old")),
    "directory_backup_forced": case(
        {"f": "a", "old/b": "b"}, directory(backupname="$D/old", force=True)
    ),
    "directory_link": case(LINKED, directory(mode=700, user="daemon")),
    "directory_link_followed": case(LINKED, directory(mode=700, follow_symlinks=True)),
    "directory_link_refused": case(LINKED, directory(allow_symlink=False)),
    "directory_link_forced": case(LINKED, directory(force=True)),
    "directory_recurse": case(
        TREE, directory(user="daemon", group="bin", dir_mode=750, file_mode=640, recurse=ALL)
    ),
    "directory_recurse_mode": case(TREE, directory(mode=755, recurse=["mode"])),
    "directory_ignore_files": case(TREE, directory(user="bin", recurse=["user", "ignore_files"])),
    "directory_ignore_dirs": case(TREE, directory(user="bin", recurse=["user", "ignore_dirs"])),
    "directory_silent": case(TREE, directory(user="bin", recurse=["user", "silent"])),
    "directory_depth": case(TREE, directory(user="bin", recurse=["user"], max_depth=1)),
    "directory_children": case(TREE, directory(user="bin", recurse=["user"], children_only=True)),
    "directory_recurse_no_group": case(TREE, directory(user="bin", recurse=["user", "group"])),
    "directory_bad_recurse": case(TREE, directory(recurse=["colour"])),
    "directory_depth_and_clean": case(TREE, directory(max_depth=1, clean=True)),
    "clean": case(TREE, directory(clean=True)),
    "clean_glob": case(TREE, directory(clean=True, exclude_pat="sub*")),
    "clean_patterns": case(TREE, directory(clean=True, exclude_pat=["E@^(a|link)$", "x"])),
    "clean_required": case(
        TREE,
        state("managed", "$D/f/sub/b"),
        directory("$D/f/sub/deep"),
        state("managed", "$D/f/a", require_in=[{"file": "$ID-3"}]),
        directory(clean=True, require=[{"file": "$ID-0"}, {"file": "$D/f/sub/deep"}]),
    ),
    "clean_required_recurse": case(
        {"f/app/stray": "x", "f/app/c": "c\n", "f/stray": "x"},
        recurse("$D/f/app", source="salt://extra"),
        directory(clean=True, require=[{"file": "$ID-0"}]),
    ),
    "recurse": case({}, app()),
    "recurse_access": case({}, app(user="daemon", group="bin", dir_mode=750, file_mode=640)),
    "recurse_keep_mode": case({}, app(source="salt://app/", file_mode="keep", makedirs=True)),
    "recurse_update": case({"f/a.conf": "old\n", "f/stray": "x"}, app()),
    "recurse_hidden": case({"f/a.conf": "old\n"}, app(show_changes=False)),
    "recurse_no_replace": case({"f/a.conf": "old\n"}, app(replace=False)),
    "recurse_template": case({}, app(template="jinja", context={"n": 2})),
    "recurse_empty": case(FOLDER, app(include_empty=True)),
    "recurse_include": case({}, app(include_pat="*.txt")),
    "recurse_depth": case({}, app(maxdepth=0)),
    "recurse_clean": case(
        {**TREE, "f/x.log": "x"}, app(clean=True, exclude_pat=r"E@\.(log|conf)$")
    ),
    "recurse_clean_wrong_kinds": case({"f/run": FOLDER, "f/sub": "x"}, app(clean=True)),
    "recurse_clean_required": case(
        TREE, state("managed", "$D/f/a"), app(clean=True, require=[{"file": "$ID-0"}])
    ),
    "recurse_list": case({}, recurse(source=["salt://nothing", "salt://extra", "salt://app"])),
    "recurse_merge": case({}, recurse(source=["salt://extra", "salt://app"], merge=True)),
    "recurse_links": case({}, recurse(source="salt://linked", keep_symlinks=True)),
    "recurse_links_followed": case({}, recurse(source="salt://linked")),
    "recurse_missing": case({}, recurse(source="salt://nothing")),
    "recurse_local": case({}, recurse(source="$D/g")),
    "recurse_mode": case({}, app(mode=644)),
    "recurse_over_file": case("a", app()),
    "symlink": case({}, symlink(target="g")),
    "symlink_owner": case({}, symlink(target="/g", user="daemon")),
    "symlink_new_owner": case(LINKED, symlink(target="g", user="daemon", group="bin")),
    "symlink_new_target": case(LINKED, symlink(target="h")),
    "symlink_no_parent": case({}, symlink("$D/a/f", target="g")),
    "symlink_makedirs": case({}, symlink("$D/a/f", target="g", makedirs=True, mode=700)),
    "symlink_over_file": case("a", symlink(target="g")),
    "symlink_over_folder": case(FOLDER, symlink(target="g")),
    "symlink_forced": case("a", symlink(target="g", force=True)),
    "symlink_backup": case(TREE, symlink(target="g", backupname="old", force=True)),
    "symlink_backup_forced": case(
        {"f": "a", "old/b": "b"}, symlink(target="g", backupname="$D/old", force=True)
    ),
    "symlink_bad_backup": case("a", symlink(target="g", backupname="a/old", force=True)),
    "symlink_unknown": case({}, symlink("f", target="g", user="no-one", group="none-such")),
    "absent_file": case("a", absent()),
    "absent_folder": case(TREE, absent()),
    "absent_link": case(LINKED, absent()),
    "absent_broken_link": case({"f": Link("g")}, absent()),
    "absent_relative": case({}, absent("f")),
    "exists": case("a", state("exists"), state("exists", "$D/g")),
    "missing": case("a", state("missing"), state("missing", "$D/g")),
    "copy": case(SOURCE, copy(source="$D/g")),
    "copy_access": case(SOURCE, copy(source="$D/g", user="bin", mode=600)),
    "copy_forced": case({**SOURCE, "f": "old"}, copy(source="$D/g", force=True)),
    "copy_preserve": case({"g": File("a", 0o600)}, copy(source="$D/g", preserve=True)),
    "copy_makedirs": case(SOURCE, copy("$D/a/f", source="$D/g", makedirs=True)),
    "copy_no_parent": case(SOURCE, copy("$D/a/f", source="$D/g")),
    "copy_subdir": case({**SOURCE, "f": FOLDER}, copy(source="$D/g", subdir=True)),
    "copy_folder": case({**TREE, "g/x": "x"}, copy("$D/g", source="$D/f", user="bin", force=True)),
    "copy_missing": case({}, copy(source="$D/g")),
    "rename": case(SOURCE, rename(source="$D/g")),
    "rename_taken": case({**SOURCE, "f": "old"}, rename(source="$D/g")),
    "rename_over_folder": case({**SOURCE, **TREE}, rename(source="$D/g", force=True)),
    "rename_link": case(LINKED, rename("$D/h", source="$D/f")),
    "rename_makedirs": case(TREE, rename("$D/a/g", source="$D/f", makedirs=True)),
    "rename_no_parent": case(SOURCE, rename("$D/a/f", source="$D/g")),
    "touch": case({}, touch()),
    "touch_times": case(FOLDER, touch(atime=1000, mtime="2000")),
    "touch_makedirs": case({}, touch("$D/a/f", makedirs=True)),
    "touch_no_parent": case({}, touch("$D/a/f")),
}
CREATING = {
    "directory": {},
    "recurse": {"source": "salt://app"},
    "symlink": {"target": "$D/g"},
    "copy": {"source": "$D/g"},
    "rename": {"source": "$D/g"},
    "touch": {},
    "append": {"text": "a"},
    "prepend": {"text": "a"},
    "serialize": {"dataset": {"a": 1}},
    "managed": {"source": "salt://app/run"},
}
CASES |= {
    f"{function}_umask_{umask}": case(
        SOURCE,
        state(function, "$D/a/f", umask=umask, **arguments, makedirs=True),
        touch("$D/next"),
    )
    for function, arguments in CREATING.items()
    for umask in ("077", "002")
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with Oracle() as oracle:
        lay_out(oracle.file_roots.path, SERVED)
        trial = Trial(oracle, tmp_path_factory.mktemp("trees"), CASES)
        return trial.run(oracle.stock), trial.run(oracle.pinch)


@pytest.mark.parametrize("name", CASES)
def test_the_same_as_stock(records, name):
    stock, pinch = records
    assert_same(stock[name], pinch[name])


def test_files_from_a_master(master, minion, tmp_path):
    lay_out(master.file_roots.path / "file-trees", SERVED)

    def apply(function, name, source, **arguments):
        source = f"salt://file-trees/{source}"
        results = minion.run("state.single", function, str(name), source=source, **arguments)
        [result] = results.values()
        return result["changes"]

    master.cli("salt-run", "fileserver.clear_file_list_cache")
    for is_first in (True, False):
        linked = apply("file.recurse", tmp_path / "linked", "linked", keep_symlinks=True)
        run = apply("file.managed", tmp_path / "run", "app/run", mode="keep", keep_source=False)
        assert bool(linked) == bool(run) == is_first
    assert snapshot(tmp_path / "linked") == snapshot(master.file_roots.path / "file-trees/linked")
    assert snapshot(tmp_path)["run"] == ("-rwxr-x---", "root", "root", b"#!/bin/sh\n")
    cached = [path.name for path in minion.root.rglob("file-trees/**/*") if path.is_file()]
    assert cached == ["file"]
