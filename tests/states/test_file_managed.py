"""`file.managed` and `file.serialize`, beside stock Salt."""

import functools
import hashlib
import random
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import Oracle
from states.file_cases import FOLDER, File, Link, Trial, assert_same, case, lay_out, state

TEXT = "one\ntwo\n"
BINARY = bytes(range(256))
SHA256 = hashlib.sha256(TEXT.encode()).hexdigest()
MD5 = hashlib.md5(TEXT.encode()).hexdigest()
SERVED = {
    "text": TEXT,
    "crlf": b"one\r\ncaf\xe9\r\n",
    "binary": BINARY,
    "script": File("#!/bin/sh\n", 0o750),
    "template": "{{ a }} {{ b }} {{ pillar.word }} {{ grains.id }}\n",
    "arguments": "{{ [name, source, user, group, mode, saltenv, extra] }}",
    "dir/importing": "{% from 'dir/macro' import x %}{{ x }}\n",
    "dir/place": "{{ [tpldir is defined, sls is defined, slspath is defined] }}",
    "dir/macro": "{% set x = 7 %}",
    "SUMS": f"{'0' * 64}  other\n{SHA256} *text\n{MD5}  chosen\n",
}
PILLAR = {"word": "secret", "deep": {"key": "a\nb"}, "none": None, "data": {"b": [1], "a": "x"}}
DATA = {"b": [1, {"c": None}], "a": "café", "d": {"yes": True, "n": 1.5, "long": "a b " * 30}}

managed = functools.partial(state, "managed")
serialize = functools.partial(state, "serialize")

CASES = {
    "contents_new": case({}, managed(contents="a")),
    "contents_change": case(File("a\n", 0o640, "daemon"), managed(contents="b\n")),
    "contents_list": case({}, managed(contents=["a", 2, "", "c\r\nd", True])),
    "contents_empty": case("a\n", managed(contents="")),
    "contents_number": case({}, managed(contents=7)),
    "contents_no_newline": case("a\n", managed(contents="a\n\n", contents_newline=False)),
    "contents_binary": case("a\n", managed(contents=BINARY)),
    "contents_pillar": case({}, managed(contents_pillar="deep:key", mode=600)),
    "contents_pillar_list": case({}, managed(contents_pillar=["word", "deep:key"])),
    "contents_pillar_none": case("a\n", managed(contents_pillar="none")),
    "contents_pillar_missing": case({}, managed(contents_pillar="nothing")),
    "contents_delimiter": case({}, managed(contents_pillar="deep|key", contents_delimiter="|")),
    "contents_grains": case({}, managed(contents_grains="id")),
    "contents_grains_missing": case({}, managed(contents_grains="nothing")),
    "contents_template": case({}, managed(contents="{{ a }}", template="jinja", context={"a": 1})),
    "not_allow_empty": case({}, managed(contents="", allow_empty=False)),
    "encoding": case({}, managed(contents="é", encoding="utf-8")),
    "two_contents": case({}, managed(contents="a", contents_pillar="word")),
    "source_and_contents": case({}, managed(contents="a", source="salt://text")),
    "keep_and_contents": case({}, managed(contents="a", mode="keep")),
    "empty_new": case({}, managed()),
    "empty_new_with_access": case({}, managed(user="daemon", group="bin", mode="0640")),
    "access_only": case("a\n", managed(user="daemon", group="bin", mode=4750)),
    "access_by_number": case("a\n", managed(user=1, group=2, contents="a")),
    "access_and_contents": case("a\n", managed(contents="b", user="daemon", mode="0600")),
    "set_id_survives": case(File("a\n", 0o6755), managed(contents="b", user="daemon")),
    "owner_alias": case({}, managed(contents="a", owner="daemon")),
    "unknown_user": case("a\n", managed(contents="a", user="no-one", group="none-such")),
    "no_replace": case("a\n", managed(contents="b", replace=False, mode=600)),
    "no_replace_new": case({}, managed(source="salt://text", replace=False)),
    "no_create": case({}, managed(contents="a", create=False)),
    "no_parent": case({}, managed("$D/a/f", contents="a")),
    "makedirs": case({}, managed("$D/a/b/f", contents="a", makedirs=True, mode=640, user="bin")),
    "makedirs_plain": case({}, managed("$D/a/b/f", source="salt://text", makedirs=True)),
    "dir_mode": case({}, managed("$D/a/f", contents="a", makedirs=True, dir_mode=2775)),
    "umask": case({}, managed("$D/a/f", contents="a", makedirs=True, umask="027")),
    "loose_umask": case({}, managed("$D/a/f", contents="a", makedirs=True, umask="002")),
    "relative": case({}, managed("f", contents="a")),
    "is_directory": case(FOLDER, managed(contents="a")),
    "hidden_changes": case("a\n", managed(contents="secret", show_changes=False)),
    "hidden_source": case("a\n", managed(source="salt://text", show_changes=False)),
    "new_file_diff": case({}, managed(contents="a", new_file_diff=True)),
    "through_link": case({"f": Link("g"), "g": "a\n"}, managed(contents="b", mode=600)),
    "over_link": case(
        {"f": Link("g"), "g": "a\n"}, managed(source="salt://text", follow_symlinks=False)
    ),
    "attrs": case("a\n", managed(contents="a", attrs="Ad")),
    "attrs_only": case("a\n", managed(attrs="d")),
    "check_accepts": case("a\n", managed(contents="good", check_cmd="grep -q 'good'")),
    "check_rejects": case("a\n", managed(contents="bad", check_cmd="sh -c 'cat $0; exit 1'")),
    "check_new": case({}, managed(source="salt://text", check_cmd="grep -q three")),
    "check_place": case(
        {"t": FOLDER},
        managed(
            contents="a",
            tmp_dir="$D/t",
            tmp_ext=".conf",
            check_cmd="sh -c 'case $0 in $D/t/*.conf) ;; *) exit 1; esac'",
        ),
    ),
    "source_new": case({}, managed(source="salt://text")),
    "source_private": case({}, managed(source="salt://text", mode=600, group="daemon")),
    "source_change": case("one\n", managed(source="salt://text?saltenv=base")),
    "source_not_kept": case({}, managed(source="salt://text", keep_source=False)),
    "source_latin": case("one\r\n", managed(source="salt://crlf")),
    "source_binary": case("a\n", managed(source="salt://binary")),
    "source_over_binary": case(BINARY, managed(source="salt://text")),
    "source_mode": case({}, managed(source="salt://script", mode="keep")),
    "source_missing": case({}, managed(source="salt://nothing")),
    "source_list": case({}, managed(source=["salt://nothing", "$D/nothing", "salt://text"])),
    "source_list_missing": case({}, managed(source=["salt://nothing"])),
    "local": case({"g": TEXT, "f": "a\n"}, managed(source="$D/g")),
    "local_url": case({"g": TEXT}, managed(source="file://$D/g", source_hash=MD5)),
    "local_missing": case({}, managed(source="$D/g")),
    "template": case(
        "old\n",
        managed(
            source="salt://template", template="jinja", defaults={"a": 1, "b": 2}, context={"b": 3}
        ),
    ),
    "template_arguments": case(
        {}, managed(source="salt://arguments", template="jinja", mode=640, user="bin", extra=[1])
    ),
    "template_import": case({}, managed(source="salt://dir/importing", template="jinja")),
    "template_place": case({}, managed(source="salt://dir/place", template="jinja")),
    "template_binary": case({}, managed(source="salt://binary", template="jinja")),
    "template_local": case({"g": "{{ 1 + 1 }}\n"}, managed(source="$D/g", template="jinja")),
    "bad_context": case({}, managed(source="salt://text", template="jinja", context=["a"])),
    "web": case({}, managed(source="$W/text", source_hash=SHA256)),
    "web_named_hash": case("a\n", managed(source="$W/text", source_hash=f"md5={MD5.upper()}")),
    "web_hash_list": case({}, managed(source="$W/text", source_hash="$W/SUMS")),
    "web_hash_name": case(
        {}, managed(source="$W/text", source_hash="salt://SUMS", source_hash_name="chosen")
    ),
    "web_local_hash_list": case({"h": MD5}, managed(source="$W/text", source_hash="$D/h")),
    "web_list": case({}, managed(source=["$W/nothing", "$W/text"], source_hash=SHA256)),
    "web_unverified": case({}, managed(source="$W/text")),
    "web_skip_verify": case({}, managed(source="$W/script", skip_verify=True)),
    "yaml": case({}, serialize(dataset=DATA)),
    "yaml_change": case("a: 1\n", serialize(dataset=[1, 2], mode=600, user="daemon")),
    "yaml_scalar": case({}, serialize(dataset="text")),
    "yaml_unicode": case({}, serialize(dataset=DATA, encoding="utf-8")),
    "yaml_options": case(
        {},
        serialize(
            dataset=DATA,
            serializer_opts=[{"explicit_start": True}, {"indent": 4}, {"default_flow_style": None}],
        ),
    ),
    "yaml_merge": case(
        "a: 1\nb: {c: 2, d: [3]}\n",
        serialize(dataset={"b": {"d": [4], "e": {"f": 5}}, "g": 6}, merge_if_exists=True),
    ),
    "json": case({}, serialize("$D/a/f", dataset=DATA, serializer="json", makedirs=True)),
    "json_pillar": case("{}", serialize(dataset_pillar="data", formatter="JSON")),
    "json_hidden": case("{}", serialize(dataset=DATA, serializer="json", show_changes=False)),
    "json_options": case(
        {},
        serialize(
            dataset=DATA, serializer="json", serializer_opts=[{"indent": 4}, {"sort_keys": False}]
        ),
    ),
    "json_merge_same": case(
        '{"a": 1, "b": 2}', serialize(dataset={"a": 1}, serializer="json", merge_if_exists=True)
    ),
    "serialize_nothing": case({}, serialize()),
    "serialize_unknown": case({}, serialize(dataset=DATA, serializer="morse")),
    "serialize_no_create": case({}, serialize(dataset=DATA, create=False)),
}


def _edited(seed):
    """A text with many repeated lines, where diff programs disagree, and a changed one."""
    chance = random.Random(seed)
    lines = ["", "}", "{", *(f"line {number}" for number in range(chance.choice([2, 30, 400])))]
    weights = [len(lines) / 8] * 3 + [1] * (len(lines) - 3)
    old = chance.choices(lines, weights, k=chance.choice([8, 60, 300]))
    new = list(old)
    for _ in range(chance.randint(1, 12)):
        place = chance.randrange(len(new) + 1)
        new[place : place + chance.randrange(4)] = chance.choices(lines, k=chance.randrange(4))
    return case("\n".join(old), managed(contents="\n".join(new)))


CASES |= {f"diff_{seed}": _edited(seed) for seed in range(20)}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with Oracle(pillar=PILLAR) as oracle:
        lay_out(oracle.file_roots.path, SERVED)
        handler = functools.partial(SimpleHTTPRequestHandler, directory=oracle.file_roots.path)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            web = f"http://127.0.0.1:{server.server_port}"
            trial = Trial(oracle, tmp_path_factory.mktemp("managed"), CASES, web)
            try:
                return trial.run(oracle.stock), trial.run(oracle.pinch)
            finally:
                server.shutdown()


@pytest.mark.parametrize("name", CASES)
def test_the_same_as_stock(records, name):
    stock, pinch = records
    assert_same(stock[name], pinch[name])
