"""The execution modules that are mostly there for templates."""

import pytest

from jinja.comparison import assert_same

A = {"m": {"x": 1, "l": [1, 2]}, "k": 1}
B = {"m": {"y": 2, "l": [2, 3]}, "j": 2}
SIGNATURE = "i19IcCmVwVmMVz2x4hhmqbgl1KeU0WnXBgoDYFeWNgs="
GITHUB = "sha1=0caf649feee4953d87bf903ac1176c45e028df16"
CALLS = [
    f"slsutil.update({A}, {B})",
    f"slsutil.update({A}, {B}, false)",
    f"slsutil.update({A}, {B}, merge_lists=true)",
    *(
        f"slsutil.merge({A}, {B}, {strategy!r}, merge_lists=true)"
        for strategy in ["smart", "recurse", "overwrite", "list", "none", "odd", None]
    ),
    f"slsutil.merge_all([{A}, {B}, {{'k': 5}}], merge_lists=true)",
    "slsutil.boolstr(1)",
    "slsutil.boolstr([], 'on', 0)",
    "slsutil.banner()",
    "slsutil.banner(41, ' *', '=-', '/*', ' */', 'An odd title', 'a\\tb\\nwell-known ' * 9, true)",
    "slsutil.banner(commentchar='// ', width=30, title='')",
    f"slsutil.serialize('yaml', {A})",
    "slsutil.serialize('yaml', 'é')",
    f"slsutil.serialize('yaml', {A}, default_flow_style=false, indent=4, explicit_start=true)",
    "slsutil.serialize('yaml', {'z': 'é', 'a': 1}, allow_unicode=true, sort_keys=false)",
    "slsutil.serialize('json', {'z': 'é', 'a': [1]})",
    f"slsutil.serialize('json', {A}, indent=1, sort_keys=true, separators=[',', ':'])",
    "slsutil.deserialize('yaml', 'a: [1, yes]')",
    "slsutil.deserialize('json', '[1.0, null]')",
    f"slsutil.deserialize('msgpack', salt.slsutil.serialize('msgpack', {A}))",
    f"defaults.merge({A}, none)",
    f"defaults.merge(none, {B}, in_place=false)",
    f"defaults.merge({A}, {B}, true)",
    f"defaults.update({{'a': {A}, 'b': none}}, {B})",
    f"defaults.update({{'a': {A}}}, {B}, merge_lists=false, in_place=false)",
    *(f"hashutil.digest('é', '{name}')" for name in ["md5", "sha256", "sha512"]),
    *(f"hashutil.{name}_digest('a')" for name in ["md5", "sha256", "sha512"]),
    "hashutil.digest_file('/etc/passwd')",
    "hashutil.base64_b64encode('a' * 100)",
    "hashutil.base64_encodestring('a' * 100)",
    "hashutil.base64_encodestring('')",
    "hashutil.base64_encodefile('/etc/passwd')",
    "hashutil.base64_b64decode('cHVtcA==')",
    "hashutil.base64_decodestring('cHVt\\ncA==\\n')",
    "hashutil.hmac_compute('message', 'k' * 100)",
    f"hashutil.hmac_signature('message', 'secret', '{SIGNATURE}')",
    f"hashutil.hmac_signature('massage', 'secret', '{SIGNATURE}')",
    f"hashutil.github_signature('message', 'secret', '{GITHUB}')",
    f"hashutil.github_signature('message', 'secret', '{GITHUB[:-1]}')",
]
TREE_CALLS = [
    *(
        f"slsutil.{function}('{path}')"
        for function in ["file_exists", "dir_exists", "path_exists"]
        for path in ["pump/defaults.yaml", "pump/sub", "nope"]
    ),
    "slsutil.findup('pump/sub/', 'defaults.yaml')",
    "slsutil.findup('pump/sub', ['nope', 'top.txt'])",
    "slsutil.findup('', 'top.txt')",
    *(
        f"defaults.get({arguments})"
        for arguments in ["'pump'", "'pump:a:b'", "'pump:z'", "'pump:z', 4", "'fan:n'", "'nope'"]
    ),
]


def called(calls):
    return [f"{{{{ [salt.{call}] }}}}" for call in calls]


def test_functions_on_data(pair):
    assert_same(pair, called(CALLS))


def test_functions_on_the_state_tree(pair):
    pair.file_roots.write("pump/defaults.yaml", "a: {b: [1, '{{ kept }}']}")
    pair.file_roots.write("pump/sub/file.txt", "text")
    pair.file_roots.write("fan/defaults.json", '{"n": 1}')
    pair.file_roots.write("top.txt", "text")
    assert_same(pair, called(TREE_CALLS))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["slsutil.renderer"], "Must pass path or string."),
        (["slsutil.renderer", "a", "b"], "Must not pass both path and string."),
        (["slsutil.serialize", "nope", "1"], "Serializer 'nope' not found."),
        (["slsutil.banner", "3"], "Width is too small to render banner"),
        (["slsutil.findup", "nope", "a"], "Starting path not found in the state tree: nope"),
        (["slsutil.findup", "''", "nope"], "File pattern(s) not found in path ancestry"),
        (["hashutil.digest", "a", "crc"], "Hash func 'crc' is not supported."),
        (["hashutil.digest_file", "/no/such"], "File path '/no/such' not found."),
    ],
)
def test_both_refuse_in_the_same_words(pair, words, cause):
    for outcome in pair.stock(*words), pair.pinch(*words):
        assert outcome.status != 0
        assert cause in outcome.stderr


def test_decoding_into_a_file_leaves_it_alone_on_bad_input(pair, tmp_path):
    file = tmp_path / "file"
    assert pair.pinch("hashutil.base64_decodefile", "/wAB", file).value is True
    assert pair.pinch("hashutil.base64_decodefile", "cHVtc", file).status != 0
    assert file.read_bytes() == b"\xff\x00\x01"


@pytest.mark.parametrize("level", ["debug", "info", "warning", "error", "critical", "exception"])
def test_log(pair, level):
    assert pair.same(f"log.{level}", "the-message") is True
    shown = pair.pinch_minion.call("--local", "-l", "warning", f"log.{level}", "the-message").stderr
    assert ("the-message" in shown) == (level not in ("debug", "info"))
