"""Pinch and stock Salt make the same options out of the same files."""

import pytest

from config.support import Folder, ask_stock

CASES = {
    "defaults": {},
    "minion.d replaces whole options of the main file": {
        "minion": "grains: {a: 1}\ndisable_modules: [git]\nmaster_port: 1\nown: kept",
        "minion.d/a.conf": "grains: {b: 2}\ndisable_modules: [pip]\nmaster_port: 2",
    },
    "files in minion.d are merged in the order of their names": {
        "minion.d/10.conf": "own: {list: [1, 2], deep: {a: 1, b: 1}}\nmaster: [192.0.2.1]",
        "minion.d/9.conf": "own: {list: [2, 3], deep: {b: [2]}}\nmaster: [192.0.2.2]",
        "minion.d/B.conf": "last: B\nmixed: [1]",
        "minion.d/a.conf": "last: a\nmixed: {a: 1}",
    },
    "only visible .conf files count": {
        "minion.d/.hidden.conf": "hidden: 1",
        "minion.d/old.conf.dpkg-old": "old: 1",
        "minion.d/sub/deep.conf": "deep: 1",
    },
    "include comes last": {
        "minion": "include: [extra/*/x.yml, '{root}/etc/salt/absolute']\nown: {main: 1}",
        "minion.d/a.conf": "own: {d: 1}",
        "extra/a/x.yml": "own: {first: 1}\nlast: a",
        "extra/a-b/x.yml": "own: {second: 1}\nlast: a-b",
        "absolute": "own: {third: 1}",
    },
    "an included file includes from its own folder": {
        "minion.d/a.conf": "include: ../more/b\nown: {a: 1}\nkept: 1",
        "more/b": "include: c\nown: {b: 1}",
        "more/c": "own: {c: 1}",
    },
    "default_include moves": {
        "minion": "root_dir: {root}\ndefault_include: other.d/*",
        "minion.d/a.conf": "unread: 1",
        "other.d/a": "read: 1",
    },
    "a scheduled job is replaced whole": {
        "minion.d/a.conf": "schedule: {one: {seconds: 1, args: [a]}, two: {seconds: 2}}",
        "minion.d/b.conf": "schedule: {one: {minutes: 1, args: [b]}}",
    },
    "scalars, anchors and merges": {
        "minion": "grains: &g {mode: 0644, at: 22:30, up: On, day: 2024-01-02, v: 3.10, e: 1e3}\n"
        "own: {<<: *g, up: ~}",
    },
    "paths go under root_dir once": {
        "minion": "cachedir: /var/cache/elsewhere/\npki_dir: {root}/keys\nsock_dir: run/../s\n"
        "log_dir: /logs\npidfile: /run/p.pid\nextension_modules: ''",
    },
    "paths take the id": {"minion": "append_minionid_config_dirs: [pki_dir, cachedir]"},
    "roots may be patterns": {
        "minion": "file_roots: {base: ['{root}/etc/salt/tree*', /missing]}",
        "tree1/top.sls": "",
    },
    "the old name of saltenv": {"minion": "environment: dev"},
    "id wins over minion_id": {"minion": "id: valve"},
    "a whole number as id": {"minion": "id: 1234"},
    "only the first line of minion_id counts": {"minion_id": "  Valve.lan \r\nother\n"},
    "a remembered id is not changed": {
        "minion": "minion_id_lowercase: true\nminion_id_remove_domain: true",
        "minion_id": "Valve.lan",
    },
    "append_domain": {"minion": "append_domain: example.org"},
    "append_domain when it is there": {"minion": "append_domain: lan\nid: a.lan"},
}

# Set by the command line, or by loading more than the files.
NOT_FROM_FILES = {"__cli", "file_client", "local", "output", "color", "grains", "pillar"}
DIFFERENT = {
    "include",  # always a list in Pinch
    "sign_pub_messages",  # see docs/differences.md
    "log_rotate_max_bytes",  # likewise
    "log_rotate_backup_count",
    "user",  # in Salt, by default, whoever runs it
    "utils_dirs",  # for Python modules
    "__cachedir",
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folders = [
        Folder(tmp_path_factory.mktemp("root"), {"minion": "", **files}) for files in CASES.values()
    ]
    answers = ask_stock("options", [[folder.path / "minion"] for folder in folders])
    return dict(zip(CASES, zip(folders, answers, strict=True), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_options_are_those_of_stock(loaded, case):
    folder, stock = loaded[case]
    ours, (_, defaults) = folder.options(), loaded["defaults"]
    set_by_files = {name for name in stock if name not in defaults or stock[name] != defaults[name]}
    names = (set_by_files | (stock.keys() & ours.keys())) - NOT_FROM_FILES - DIFFERENT
    assert {name: ours.get(name) for name in names} == {name: stock[name] for name in names}
    assert not {"hidden", "old", "deep", "unread"} & ours.keys()
    assert stock["grains"].items() <= ours["grains"].items()
