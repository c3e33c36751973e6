"""`pinch call` reads its words and prints its result as `salt-call` does."""

import itertools

import pytest

from config.support import Folder, ask_stock
from harness import StockMinion

WORDS = [
    *["007", "0x1f", "1_000", "1.50", "22:30", "yes", "Off", "None", "null", "~", "2020-01-02"],
    *["", " ", "|", "!", "*", "'007'", '"a\\tb"', "a: b", "a # b", "1 # b", "#", "a\nb", "é"],
    *["[1, a]", "[1,", "{a: [yes]}", "{a}", "x==y", "1=2", "echo a=b", "a=b\nc"],
    *["plain=1", "a.b-c=[1]", "empty=", "twice=1", "twice=2", "note=a # b", "'quoted=1'"],
    "{__kwarg__: true, marked: 1}",
]

VALUES = [
    "None",
    "''",
    r'"one\r\n\ntwo \e[31m é \n"',
    r'[1, 2.50, yes, ~, "a\nb", [], {}, [[x], {k: v}]]',
    "{b: {10: x, 9: y}, a: {2: x, z: '0644', 10: ''}, B: [" + "many words " * 12 + "]}",
]
STYLES = [
    *[(name, {}) for name in ("nested", "json", "yaml", "txt", "raw", "pprint")],
    ("nested", {"color": True}),
    *[(name, {"output_indent": n}) for name in ("json", "yaml", "pprint") for n in (-1, 3)],
]
# Salt 3008 has dropped these.
OLD_STYLES = [("quiet", {}), ("newline_values_only", {})]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, {})


def test_words_become_the_arguments_that_stock_makes(folder):
    [stock] = ask_stock("arguments", [[WORDS]])
    ours = folder.value("test.arg_clean", *WORDS)
    assert list(map(repr, ours["args"])) == list(map(repr, stock["args"]))
    assert ours["kwargs"] == stock["kwargs"]


def test_a_command_with_a_comment_stays_text(folder):
    assert folder.value("test.echo", "echo a: b # c") == "echo a: b # c"


@pytest.mark.parametrize(("version", "styles"), [("3008.4", STYLES), ("3006.29", OLD_STYLES)])
def test_each_outputter_prints_what_stock_prints(folder, version, styles):
    cases = [(word, *style) for word, style in itertools.product(VALUES, styles)]
    for (word, name, settings), stock in zip(
        cases, ask_stock("printed", cases, version), strict=True
    ):
        flags = [f"--out={name}"]
        if "color" in settings:
            flags.append("--force-color")
        if "output_indent" in settings:
            flags.append(f"--out-indent={settings['output_indent']}")
        # Captured output has its line ends translated.
        expected = stock.replace("\r\n", "\n")
        assert folder.call(*flags, "test.echo", word).stdout == expected, (word, flags)


def test_a_failure_has_the_colours_of_salt_call(folder, cleanup):
    words = ["--force-color", "test.echo", "{result: false, list: [[1]]}"]
    stock, ours = cleanup.enter_context(StockMinion()).call("--local", *words), folder.call(*words)
    assert "\x1b[0;31m" in stock.stdout
    assert (ours.stdout, ours.returncode) == (stock.stdout, stock.returncode)


@pytest.mark.parametrize(
    ("output", "printed"), [("txt", "local: True\n"), ("highstate", "local:\n    True\n")]
)
def test_the_configuration_can_choose_the_outputter(tmp_path, output, printed):
    assert Folder(tmp_path, {"minion": f"output: {output}"}).call("test.ping").stdout == printed
