"""The `file` execution functions, beside stock Salt."""

import hashlib
import re
import shutil

import pytest

from states.file_cases import FOLDER, File, Link, lay_out, snapshot

TEXT = "#port=22\nhost=a\nBEGIN\nold\nEND\n"
MD5 = hashlib.md5(TEXT.encode()).hexdigest()
FILES = {
    "f": File(TEXT, 0o640, "daemon"),
    "open": "no end",
    "link": Link("f"),
    "broken": Link("nothing"),
    "d/sub/a": "a",
    "empty": FOLDER,
}

# Python expressions, all asked in one template. `D` is the folder.
QUESTIONS = [
    *(
        f"{function}(D ~ '/{name}')"
        for function in ("file_exists", "directory_exists", "is_link", "get_mode", "get_user")
        for name in ("f", "link", "broken", "d")
    ),
    *(f"{function}(D ~ '/link')" for function in ("get_group", "get_uid", "get_gid", "read")),
    *(f"get_hash(D ~ '/f', '{kind}')" for kind in ("md5", "sha1", "sha224", "sha384", "sha512")),
    *(
        f"{function}('{path}')"
        for function in ("basename", "dirname", "normpath")
        for path in ("/a/b.c", "/a//b/", "a", "/", "", "../a/./../b")
    ),
    *(f"path_exists_glob(D ~ '/{glob}')" for glob in ("*/s?b/a", "*/b", "d/*/", "f/*", "broken")),
    *(f"is_link(D ~ '/{name}', nostat=True)" for name in ("f", "link", "broken", "nothing")),
    "list_backup(D ~ '/f')",
    "file_exists(D ~ '/nothing')",
    "directory_exists('~root')",
    "get_user(D ~ '/link', follow_symlinks=False)",
    "get_hash(D ~ '/f')",
    "get_sum(D ~ '/nothing')",
    f"check_hash(D ~ '/f', '{MD5}')",
    f"check_hash(D ~ '/f', 'md5:{MD5}')",
    f"check_hash(D ~ '/open', 'md5={MD5}')",
    f"get_source_sum(source_hash='md5={MD5}') | dictsort",
    "readlink(D ~ '/link')",
    "readlink(D ~ '/link', canonicalize=True)",
    "readdir(D) | sort",
    "access(D ~ '/f', 'x')",
    "access(D ~ '/f', 'r')",
    "join('a', 'b/', 'c')",
    "join('a', '/b', '')",
    "user_to_uid('daemon')",
    "user_to_uid('no-one')",
    "group_to_gid('bin')",
    "uid_to_user(1)",
    "uid_to_user(54321)",
    "gid_to_group(2)",
    "gid_to_group('bin')",
    "contains(D ~ '/f', ' host=a ')",
    "contains(D ~ '/f', 'host=b')",
    "contains(D ~ '/nothing', 'a')",
    "contains_regex(D ~ '/f', '^port')",
    "contains_regex(D ~ '/f', '^port', lchar='#')",
    "grep(D ~ '/f', 'HOST', '-i', '-A1').stdout",
    "grep(D ~ '/*/s?b/a', 'a', '-H').stdout",
    "grep(D ~ '/d/', 'a', '-r').stdout",
    "grep(D ~ '/nothing*', 'a').stderr",
    "search(D ~ '/f', '^host=.$')",
    "search(D ~ '/f', '^HOST', flags=['IGNORECASE'])",
    "search(D ~ '/f', '^HOST', flags='I', multiline=True)",
    "search(D ~ '/nothing', 'a', ignore_if_missing=True)",
]

# `$D` is the folder.
CALLS = [
    ("set_mode", "$D/link", "0600"),
    ("chown", "$D/link", "bin", "daemon"),
    ("chown", "$D/f", "no-one", "none-such"),
    ("lchown", "$D/link", "bin", "bin"),
    ("chgrp", "$D/f", "bin"),
    ("mkdir", "$D/a/b", "user=bin", "group=bin", "mode=0750"),
    ("makedirs", "$D/a/b/c"),
    ("makedirs", "$D/d/"),
    ("remove", "$D/d"),
    ("remove", "$D/link"),
    ("remove", "$D/nothing"),
    ("rmdir", "$D/empty"),
    ("rename", "$D/f", "$D/open"),
    ("move", "$D/f", "$D/d"),
    ("copy", "$D/link", "$D/g"),
    ("copy", "$D/d", "$D/empty", "recurse=True"),
    ("copy", "$D/empty", "$D/d", "recurse=True", "remove_existing=True"),
    ("symlink", "f", "$D/g"),
    ("symlink", "d", "$D/link", "force=True"),
    ("symlink", "d", "$D/broken", "force=True", "follow_symlinks=False"),
    ("touch", "$D/g"),
    ("append", "$D/open", "a", "2"),
    ("append", "$D/f", "args=[a=b, c]"),
    ("prepend", "$D/link", "a", "b"),
    ("write", "$D/f", "a", "b"),
    ("write", "$D/g", "args=a=b"),
    ("replace", "$D/f", "host", "name", "backup=False"),
    ("replace", "$D/f", "host", "name", "dry_run=True", "show_changes=False"),
    ("replace", "$D/f", "nothing", "name"),
    ("replace", "$D/f", "host", "name", "search_only=True"),
    ("line", "$D/f", "new", "old", "replace"),
    ("line", "$D/f", "match=nothing", "mode=delete"),
    ("line", "$D/nothing", "a", "mode=delete", "quiet=True"),
    ("blockreplace", "$D/f", "BEGIN", "END", "new"),
    ("comment", "$D/f", "^host"),
    ("comment", "$D/f", "^nothing"),
    ("uncomment", "$D/f", "port", "backup=.old"),
]

MISTAKES = [
    ("get_mode", "$D/nothing"),
    ("set_mode", "$D/nothing", "0600"),
    ("remove", "relative"),
    ("readlink", "$D/f"),
    ("readdir", "$D/f"),
    ("rename", "$D/nothing", "$D/g"),
    ("copy", "$D/d", "$D/g"),
    ("symlink", "d", "$D/link"),
    ("symlink", "d", "$D/f"),
    ("search", "$D/nothing", "a"),
    ("check_hash", "$D/f", "abc"),
]


def run(side, folder, function, *words):
    shutil.rmtree(folder)
    lay_out(folder, FILES)
    outcome = side(f"file.{function}", *(word.replace("$D", str(folder)) for word in words))
    return outcome, snapshot(folder)


def test_what_templates_ask(oracle, tmp_path):
    lay_out(tmp_path / "files", FILES)
    lines = [
        f"{{{{ [salt.file.{question}] }}}} for {{% raw %}}{question}{{% endraw %}}"
        for question in QUESTIONS
    ]
    template = tmp_path / "template"
    template.write_text("\n".join(lines))
    answers = []
    for side in (oracle.stock, oracle.pinch):
        file = tmp_path / side.__name__
        context = {"D": str(tmp_path / "files")}
        outcome = side(
            "state.single", "file.managed", file, source=template, template="jinja", context=context
        )
        assert outcome.status == 0, outcome
        answers.append(file.read_text().splitlines())
    assert len(answers[0]) == len(QUESTIONS)
    assert answers[1] == answers[0]


def test_stats(oracle, tmp_path):
    lay_out(tmp_path, FILES)
    assert oracle.same("file.stats", tmp_path / "link")["user"] == "daemon"
    assert oracle.same("file.stats", tmp_path / "link", follow_symlinks=False)["type"] == "link"
    assert oracle.pinch("file.stats", tmp_path / "f", "md5").value["sum"] == MD5


def test_touch_sets_times(oracle, tmp_path):
    assert oracle.pinch("file.touch", tmp_path / "f", atime=1000, mtime=2000).value is True
    status = (tmp_path / "f").stat()
    assert (status.st_atime, status.st_mtime) == (1000, 2000)


@pytest.mark.parametrize("call", CALLS, ids=" ".join)
def test_a_change(oracle, tmp_path, call):
    stock, stock_files = run(oracle.stock, tmp_path, *call)
    pinch, pinch_files = run(oracle.pinch, tmp_path, *call)
    assert stock.status == 0 or stock.value is not None, stock.stderr
    assert pinch == stock, pinch.stderr
    assert pinch_files == stock_files


@pytest.mark.parametrize("call", MISTAKES, ids=" ".join)
def test_a_mistake(oracle, tmp_path, call):
    stock, stock_files = run(oracle.stock, tmp_path, *call)
    pinch, pinch_files = run(oracle.pinch, tmp_path, *call)
    assert pinch.status == stock.status != 0
    complaint = re.search(
        r"(?:Error running '.*?'|Passed invalid arguments): (.*?)\.*\n", stock.stderr
    )
    assert complaint[1] in pinch.stderr
    assert pinch_files == stock_files
