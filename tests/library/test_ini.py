"""The `ini` functions and states, beside stock Salt."""

import json
import shutil

from states.file_cases import File, lay_out, snapshot
from states.twin_machines import state

# Laid out as stock Salt writes, which it does anew at every run.
TEXT = """\
top = 1
# on the next
other = 2

[server]
#port = 80
host = a
paths = /a
  /b
no value here

[client]
; later
retries = 3
"""
FILES = {"f": File(TEXT, 0o640, "daemon"), "tight": "[s]\na=1\n", "spaced": "Port 22\n"}

STATES = {
    "same": ("options_present", "f", {"sections": {"top": 1, "server": {"host": "a"}}}),
    "changed": (
        "options_present",
        "f",
        {
            "sections": {
                "server": {"host": "b", "port": 8080, "paths": "/c\n  /d", "tls": True},
                "top": [1, "a"],
                "more": None,
                "new": {"a": 1.5, "b": ""},
            }
        },
    ),
    "created": ("options_present", "new", {"sections": {"a": {"b": "c = d"}, "e": {"f": "é"}}}),
    "first": ("options_present", "tight", {"sections": {"b": 2, "s": {"a": 2}}, "no_spaces": True}),
    "spaced": (
        "options_present",
        "spaced",
        {"sections": {"Port": 2, "A": "b c"}, "separator": " "},
    ),
    "colon": ("options_present", "new", {"sections": {"s": {"a": "=1"}}, "separator": ":"}),
    "wide": ("options_present", "new", {"sections": {"s": {"a": "é"}}, "encoding": "utf-16"}),
    "latin": ("options_present", "new", {"sections": {"s": {"a": "é"}}, "encoding": "latin-1"}),
    "strict": (
        "options_present",
        "f",
        {"sections": {"top": 1, "server": {"host": "b"}}, "strict": True},
    ),
    "nothing": ("options_present", "f", {}),
    "absent": ("options_absent", "f", {"sections": {"server": ["paths", "x"], "none": ["y"]}}),
    "no-options": ("options_absent", "f", {}),
    "no-sections": ("sections_absent", "f", {"sections": ["server", "none"]}),
    "no-last": ("sections_absent", "f", {"sections": ["client"]}),
}

CALLS = [
    ("get_ini",),
    ("get_section", "server"),
    ("get_section", "none"),
    ("get_option", "server", "paths"),
    ("get_option", "server", "port"),
    ("get_option", None, "top"),
    ("set_option", {"top": 2, "client": {"retries": 3, "wait": 1}, "new": {}}),
    ("remove_option", "client", "retries"),
    ("remove_option", None, "other"),
    ("remove_section", "new"),
    ("remove_section", "server"),
    ("remove_section", "none"),
]


def apply(oracle, side, states, test=False):
    oracle.file_roots.write("ini.sls", "#!json\n" + json.dumps(states))
    outcome = side("state.apply", "ini", test=test)
    assert isinstance(outcome.value, dict), outcome
    return {
        result["__id__"]: (result["result"], result["comment"], result["changes"])
        for result in outcome.value.values()
    }


def test_states_as_stock_salt(oracle, tmp_path):
    states = {
        name: state(f"ini.{function}", name=f"{tmp_path}/{name}/{file}", **arguments)
        for name, (function, file, arguments) in STATES.items()
    }
    records = []
    for side in (oracle.stock, oracle.pinch):
        shutil.rmtree(tmp_path)
        for name in STATES:
            lay_out(tmp_path / name, FILES)
        before = snapshot(tmp_path)
        records.append(
            [
                (apply(oracle, side, states, test), snapshot(tmp_path))
                for test in (True, False, False)
            ]
        )
        assert records[-1][0][1] == before
    for (stock, stock_files), (pinch, pinch_files) in zip(*records, strict=True):
        assert pinch == stock
        assert pinch_files == stock_files
    assert not any(changes for _, _, changes in records[1][2][0].values())


def test_functions_as_stock_salt(oracle, tmp_path):
    records = []
    for side in (oracle.stock, oracle.pinch):
        lay_out(tmp_path, FILES)
        file = tmp_path / "f"
        records.append(
            [(side(f"ini.{name}", file, *args), file.read_text()) for name, *args in CALLS]
        )
    assert records[1] == records[0]


def test_other_lines_keep_their_bytes(oracle, tmp_path):
    file = tmp_path / "config.txt"
    kept = (
        b"\xef\xbb\xbf# caf\xe9\r\ndtoverlay=a\r\ndtoverlay=b\r\n\r\n\r\n[all]\r\nx=1\r\n[pi4]\r\n"
    )
    file.write_bytes(kept + b"[all]\r\ngone=\r\ngpu_mem=64")
    states = {
        "set": state("ini.options_present", name=str(file), sections={"all": {"gpu_mem": 16}}),
        "remove": state(
            "ini.options_absent", name=str(file), sections={"all": ["gone"], "pi5": ["dtoverlay"]}
        ),
        "add": state("ini.sections_present", name=str(file), sections=["pi4", "cm4"]),
    }
    assert apply(oracle, oracle.pinch, states, test=True)["add"][:2] == (
        None,
        "Section unchanged pi4.\nCreated new section cm4.\n",
    )
    assert [changes for _, _, changes in apply(oracle, oracle.pinch, states).values()] == [
        {"all": {"gpu_mem": {"before": "64", "after": "16"}}},
        {"all": {"gone": ""}},
        {"cm4": {"before": None, "after": {}}},
    ]
    assert file.read_bytes() == kept + b"[all]\r\ngpu_mem=16\r\n\r\n[cm4]\r\n"
    written = file.stat().st_ino
    assert not any(changes for _, _, changes in apply(oracle, oracle.pinch, states).values())
    assert file.stat().st_ino == written


def test_an_indented_line_after_a_comment_stays_with_its_option(oracle, tmp_path):
    file = tmp_path / "sshd_config"
    block = "Match User pi\n  # on site\n  PermitTTY yes\n#Banner none\n  X11Forwarding no\n"
    file.write_text("PermitTTY yes\n" + block)
    wanted = {"PermitTTY": "no", "Banner": "/etc/issue"}
    assert oracle.pinch("ini.set_option", file, wanted, " ").value.keys() == wanted.keys()
    assert file.read_text() == f"PermitTTY no\n{block}Banner /etc/issue\n"


MISTAKES = {
    "would not read back": ("f", {"sections": {"top": 2, "server": {"host": "a\nadmin = yes"}}}),
    "do not nest": ("f", {"sections": {"server": {"a": {"b": 1}}}}),
    "encoding lacks": ("f", {"sections": {"top": "é"}, "encoding": "ascii"}),
    "cp1252": ("f", {"encoding": "cp1252"}),
    "separator": ("f", {"separator": ""}),
    "binary": ("wide", {"sections": {"top": 2}}),
    "limit of 1 MiB": ("large", {"sections": {"top": 2}}),
    "not a regular file": ("", {"sections": {"top": 2}}),
}


def test_bad_input_changes_nothing(oracle, tmp_path):
    lay_out(tmp_path, {**FILES, "wide": TEXT.encode("utf-16"), "large": "#" * (1 << 20) + "\n"})
    before = snapshot(tmp_path)
    states = {
        cause: state("ini.options_present", name=str(tmp_path / file), **arguments)
        for cause, (file, arguments) in MISTAKES.items()
    }
    results = apply(oracle, oracle.pinch, states)
    for cause in MISTAKES:
        assert results[cause][0] is False and cause in results[cause][1], results[cause]
    assert snapshot(tmp_path) == before
