"""The `file` states that change part of a file, beside stock Salt."""

import functools

import pytest

from harness import Oracle
from states.file_cases import File, Link, Trial, assert_same, case, state

CONFIG = "# settings\n#port=22\nhost = a\n  user=pi\nmode=fast\nmode=slow\n"
LINES = "one\n  two\nthree\n"
BLOCK = "top\n#-- start managed zone --\nold\n#-- end managed zone --\nbottom\n"
OWNED = File(CONFIG, 0o640, "daemon")

append, prepend, replace, line, block, keyvalue, comment, uncomment = (
    functools.partial(state, function)
    for function in (
        *("append", "prepend", "replace", "line"),
        *("blockreplace", "keyvalue", "comment", "uncomment"),
    )
)

CASES = {
    "append": case(OWNED, append(text="a=1")),
    "append_list": case(LINES, append(text=["two", "a\nb\n", 7, "[x] (y)"])),
    "append_open_line": case("one", append(text="two")),
    "append_crlf": case("one\r\ntwo\r\n", append(text=["two", "three"])),
    "append_spacing": case("a  b\nc\n", append(text=["a b c", "a", "b"])),
    "append_exact": case("a  b\n", append(text="a b", ignore_whitespace=False)),
    "append_quotes": case(
        "say \"a  b\" it's\nx='1  2'\n", append(text=['say "a b" it\'s', "x='1 2'"])
    ),
    "append_blank": case("a\n", append(text=["", "b"])),
    "append_new": case({}, append(text="a")),
    "append_no_parent": case({}, append("$D/a/f", text="a")),
    "append_makedirs": case({}, append("$D/a/f", text="a", makedirs=True)),
    "append_hidden": case(LINES, append(text="secret", show_changes=False)),
    "append_link": case({"f": Link("g"), "g": LINES}, append(text="a")),
    "append_source": case(LINES, append(source="salt://piece", context={"n": 1})),
    "append_sources": case(
        LINES, append(sources=["salt://piece", "salt://plain"], defaults={"n": 2})
    ),
    "append_source_missing": case(LINES, append(source="salt://nothing")),
    "append_both": case(LINES, append(source="salt://plain", sources=["salt://plain"])),
    "prepend": case(OWNED, prepend(text=["a", "mode=fast", "b\nc"])),
    "prepend_new": case({}, prepend(text="a")),
    "prepend_header": case(LINES, prepend(text="three", header=True)),
    "prepend_source": case(LINES, prepend(source="salt://plain")),
    "replace": case(File(CONFIG, 0o600), replace(pattern=r"^#?(port)=\d+$", repl=r"\1=2222")),
    "replace_count": case(CONFIG, replace(pattern="^mode", repl="kind", count=1, backup=False)),
    "replace_flags": case(
        CONFIG, replace(pattern="HOST.*PI", repl=7, flags=["IGNORECASE", "DOTALL"], backup=".old")
    ),
    "replace_lookahead": case("console=tty1\n", replace(pattern="^(?!.*q)(.+)$", repl=r"\1 q")),
    "replace_ascii": case("café\n", replace(pattern=r"\w+", repl="x")),
    "replace_unicode": case("café\n", replace(pattern=r"\w+", repl="x", encoding="utf-8")),
    "replace_crlf": case("a=1\r\nb=2\r\n", replace(pattern=r"a=\d", repl="a=3")),
    "replace_append": case("a", replace(pattern="^#b", repl="b=1", append_if_not_found=True)),
    "replace_empty": case("", replace(pattern="^b=.*", repl="b=1", append_if_not_found=True)),
    "replace_prepend": case(
        LINES, replace(pattern="^x", repl="y", prepend_if_not_found=True, not_found_content="z")
    ),
    "replace_both": case(
        LINES, replace(pattern="x", repl="y", prepend_if_not_found=True, append_if_not_found=True)
    ),
    "replace_literal": case(LINES, replace(pattern="one", repl=r"C:\1", backslash_literal=True)),
    "replace_hidden": case(LINES, replace(pattern="one", repl="secret", show_changes=False)),
    "replace_link": case({"f": Link("g"), "g": LINES}, replace(pattern="one", repl="1")),
    "replace_missing": case({}, replace(pattern="a", repl="b")),
    "replace_ignore_missing": case({}, replace(pattern="a", repl="b", ignore_if_missing=True)),
    "replace_binary": case(b"a\0", replace(pattern="a", repl="b")),
    "line_replace": case(OWNED, line(mode="replace", match="user=", content="user=root")),
    "line_replace_first": case(CONFIG, line(mode="Replace", match="^mode", content="mode=x")),
    "line_replace_last": case("a\nb", line(mode="replace", match="b", content="c")),
    "line_replace_crlf": case("a\r\nb\r\nc\r\n", line(mode="replace", match="b", content="x")),
    "line_delete": case(CONFIG, line(mode="delete", match="^mode", backup=False)),
    "line_delete_content": case(LINES, line(mode="delete", content="two", backup=True)),
    "line_delete_empty": case("", line(mode="delete", match="a")),
    "line_start": case(LINES, line(mode="insert", location="start", content="zero")),
    "line_end": case(LINES, line(mode="insert", location="end", content="four")),
    "line_end_open": case("a", line(mode="insert", location="end", content="b")),
    "line_end_empty": case("", line(mode="insert", location="end", content="b")),
    "line_after": case(LINES, line(mode="insert", after="one", content="x")),
    "line_before": case(LINES, line(mode="insert", before="two", content="x", indent=False)),
    "line_between": case(LINES, line(mode="insert", after="one", before="three", content="x")),
    "line_insert_nowhere": case(LINES, line(mode="insert", content="x")),
    "line_anchor_missing": case(LINES, line(mode="insert", after="four", content="x")),
    "line_anchor_twice": case(CONFIG, line(mode="ensure", after="mode", content="x")),
    "line_ensure_after": case(LINES, line(mode="ensure", after="three", content="x")),
    "line_ensure_first": case(LINES, line(mode="ensure", before="one", content="x")),
    "line_ensure_between": case(LINES, line(mode="ensure", after="one", before="thr", content="x")),
    "line_ensure_far": case(CONFIG, line(mode="ensure", after="sett", before="fast", content="x")),
    "line_ensure_nowhere": case(LINES, line(mode="ensure", content="x")),
    "line_create": case(
        {}, line(mode="insert", location="start", content="x", create=True, file_mode=600)
    ),
    "line_owner": case(LINES, line(mode="delete", match="one", user="bin", show_changes=False)),
    "line_missing": case({}, line(mode="delete", match="a")),
    "line_no_mode": case(LINES, line(content="a")),
    "line_bad_mode": case(LINES, line(content="a", mode="sideways")),
    "line_no_content": case(LINES, line(mode="replace", match="one")),
    "block": case(File(BLOCK, 0o600, "bin"), block(content="a\nb")),
    "block_ended": case(BLOCK, block(content="a\n", backup=False)),
    "block_newline": case(BLOCK, block(content="a\n", append_newline=True)),
    "block_no_newline": case(BLOCK, block(content="a", append_newline=False)),
    "block_emptied": case(BLOCK, block()),
    "block_crlf": case(BLOCK.replace("\n", "\r\n"), block(content="a\nb")),
    "block_source": case(BLOCK, block(source="salt://piece", context={"n": 1}, show_changes=False)),
    "block_append": case(
        "a", block(marker_start="# <", marker_end="# >", content="b", append_if_not_found=True)
    ),
    "block_prepend": case(LINES, block(content="b", prepend_if_not_found=True)),
    "block_before": case(LINES, block(content="b", insert_before_match="^ +two")),
    "block_after": case(LINES, block(content="b", insert_after_match="t")),
    "block_no_markers": case(LINES, block(content="b")),
    "block_open": case("#-- start managed zone --\nprecious\n", block(content="b")),
    "block_missing": case({}, block(content="b", append_if_not_found=True)),
    "keyvalue": case(OWNED, keyvalue(key="mode", value="x")),
    "keyvalue_number": case(CONFIG, keyvalue(key="port", value=2222, uncomment="# ")),
    "keyvalue_indented": case(CONFIG, keyvalue(key="user", value="pi")),
    "keyvalue_separator": case(CONFIG, keyvalue(key="host", value="b", separator=" = ")),
    "keyvalue_every": case(CONFIG, keyvalue(key="mode", value="x", count=-1)),
    "keyvalue_case": case(
        "A=X\nB=Y\n",
        keyvalue(key_values={"a": "x", "b": "z"}, key_ignore_case=True, value_ignore_case=True),
    ),
    "keyvalue_append": case(LINES, keyvalue(key_values={"a": 1, "b": 2}, append_if_not_found=True)),
    "keyvalue_prepend": case(
        CONFIG, keyvalue(key_values={"a": 1, "b": 2, "mode": "x"}, prepend_if_not_found=True)
    ),
    "keyvalue_prune": case(CONFIG, keyvalue(key="mode", value="fast", prune=True)),
    "keyvalue_hidden": case(CONFIG, keyvalue(key="mode", value="secret", show_changes=False)),
    "keyvalue_create": case({}, keyvalue(key="a", value="b", create_if_missing=True)),
    "keyvalue_missing": case({}, keyvalue(key="a", value="b")),
    "keyvalue_ignore_missing": case({}, keyvalue(key="a", value="b", ignore_if_missing=True)),
    "keyvalue_nothing": case(CONFIG, keyvalue(key="a")),
    "comment": case(OWNED, comment(regex="^mode")),
    "comment_sign": case(CONFIG, comment(regex="^host = a$", char=";", backup=False)),
    "comment_indented": case(CONFIG, comment(regex="user")),
    "comment_not_found": case(CONFIG, comment(regex="^nothing$")),
    "comment_ignored": case(CONFIG, comment(regex="nothing", ignore_missing=True)),
    "uncomment": case(OWNED, uncomment(regex="^port=")),
    "uncomment_spaced": case("# en_GB.UTF-8\n# fr\n", uncomment(regex="en_GB", backup=".old")),
    "uncomment_indented": case("  #a\n", uncomment(regex="a")),
    "uncomment_not_found": case(CONFIG, uncomment(regex="nothing")),
    "uncomment_missing": case({}, uncomment(regex="a")),
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with Oracle() as oracle:
        oracle.file_roots.write("piece", "n={{ n }}\nend\n")
        oracle.file_roots.write("plain", "plain\n")
        trial = Trial(oracle, tmp_path_factory.mktemp("editing"), CASES)
        return trial.run(oracle.stock), trial.run(oracle.pinch)


@pytest.mark.parametrize("name", CASES)
def test_the_same_as_stock(records, name):
    stock, pinch = records
    assert_same(stock[name], pinch[name])
