"""`ignore_ordering` and its like, and the single steps of `file.managed`, beside stock Salt."""

import hashlib
import json
import shutil
from pathlib import Path

from states.file_cases import File, lay_out, snapshot
from states.twin_machines import state

TEXT = "a = 1\nb = 2 # two\n"
FILES = {"f": File(TEXT, 0o640), "moved": "b = 2 # two\na = 1\n", "other": "a = 2\n"}
SKIPPED = "requisites were skipped by another state"

# The new content and the arguments.
SLIGHT = {
    "moved": ("b = 2 # two\na = 1\n", {"ignore_ordering": True}),
    "spaced": ("\n  b = 2 # two\na = 1\t\n", {"ignore_whitespace": True}),
    "noted": ("# top\na = 1\nb = 2 ; 2\n", {"ignore_comment_characters": ["#", ";"]}),
    "both": (
        "a = 1 // one\n" + TEXT[6:],
        {"ignore_comment_characters": "//", "ignore_whitespace": True},
    ),
    "mode": (TEXT, {"ignore_ordering": True, "mode": "0600"}),
}
REAL = {
    "value": ("b = 3 # two\na = 1\n", {"ignore_whitespace": True}),
    "twice": (TEXT + "a = 1\n", {"ignore_ordering": True}),
    "blank": (TEXT + "\n", {"ignore_ordering": True}),
    "inner": ("a=1\nb = 2 # two\n", {"ignore_whitespace": True}),
    "plain": ("b = 2 # two\na = 1\n", {}),
}


def apply(oracle, side, folder, files, states, test=False):
    shutil.rmtree(folder, ignore_errors=True)
    lay_out(folder, files)
    oracle.file_roots.write("steps.sls", "#!json\n" + json.dumps(states))
    outcome = side("state.apply", "steps", test=test)
    assert isinstance(outcome.value, dict), outcome
    keys = ("result", "comment", "changes", "skip_req", "warnings")
    return {one["__id__"]: {key: one.get(key) for key in keys} for one in outcome.value.values()}


def same_run(oracle, folder, files, states, test=False):
    expected = apply(oracle, oracle.stock, folder, files, states, test)
    left = snapshot(folder)
    results = apply(oracle, oracle.pinch, folder, files, states, test)
    assert results == expected
    assert snapshot(folder) == left
    return results


def dependent(requisite, *names):
    return state("test.succeed_without_changes", **{requisite: [{"file": name} for name in names]})


def test_slight_changes_set_nothing_off(oracle, tmp_path):
    folder, cases, states = tmp_path / "files", SLIGHT | REAL, {}
    for name, (text, arguments) in cases.items():
        states[name] = state("file.managed", name=f"{folder}/{name}", contents=text, **arguments)
        for requisite in "watch", "onchanges", "require":
            states[f"{name} {requisite}"] = dependent(requisite, name)
    states["moved prereq"] = dependent("prereq", "moved")
    for test in True, False:
        results = same_run(oracle, folder, dict.fromkeys(cases, TEXT), states, test)
        skipped = {name for name, result in results.items() if SKIPPED in result["comment"]}
        expected = {f"{name} {kind}" for name in SLIGHT for kind in ("watch", "onchanges")}
        assert skipped == expected | {"moved prereq"}
    assert (folder / "moved").read_text() == SLIGHT["moved"][0]


def test_no_real_change_is_lost(oracle, tmp_path):
    """In each of these cases, stock Salt skips the state that waits for the change, or crashes."""
    folder = tmp_path / "files"
    files = {"moved": TEXT, "hidden": TEXT, "dashes": "--fast\na\n", "binary": "\0\n\1\n"}
    wanted = {
        "moved": {"contents": SLIGHT["moved"][0]},
        "new": {"contents": "a"},
        "hidden": {"source": f"{folder}/dashes", "show_changes": False},
        "dashes": {"contents": "a"},
        "binary": {"contents": "\1\n\0\n"},
    }
    states = {
        name: state("file.managed", name=f"{folder}/{name}", ignore_ordering=True, **arguments)
        for name, arguments in wanted.items()
    }
    states |= {kind: dependent(kind, "moved", "new") for kind in ("watch", "onchanges")}
    results = apply(oracle, oracle.pinch, folder, files, states)
    assert all(results[name]["changes"] for name in wanted)
    assert [name for name in wanted if results[name]["skip_req"]] == ["moved"]
    assert results["watch"]["comment"] == "Watch statement fired."
    assert results["onchanges"]["comment"] == "Success!"


def test_deserializer_opts(oracle, tmp_path):
    def serialize(name, options, **arguments):
        arguments |= {"dataset": {"b": 2}, "serializer": "json", "deserializer_opts": [options]}
        return state("file.serialize", name=f"{folder}/{name}", **arguments)

    folder = tmp_path / "files"
    files = {"lenient": '{\n\t"a": "x\ty\\"\n\\\\",\n"b": 2}', "unused": "{}\n"}
    states = {
        "lenient": serialize("lenient", {"strict": False}, merge_if_exists=True),
        "unused": serialize("unused", {"strict": False}),
    }
    results = same_run(oracle, folder, files, states)
    assert results["lenient"]["result"] is True
    assert "deserializer_opts" in results["unused"]["warnings"][0]
    states = {
        "control character": serialize("lenient", {"strict": True}, merge_if_exists=True),
        "'cls' in deserializer_opts": serialize("unused", {"cls": "a"}, merge_if_exists=True),
    }
    for cause, result in apply(oracle, oracle.pinch, folder, files, states).items():
        assert result["result"] is False and cause in result["comment"]


def sum_of(text):
    return {"hash_type": "sha256", "hsum": hashlib.sha256(text.encode()).hexdigest()}


def test_steps(oracle, tmp_path):
    folder = tmp_path / "files"
    lay_out(folder, FILES)
    oracle.file_roots.write("served", "{{ name }} {{ a }} {{ b }}\n")
    f, moved, other, missing = (f"{folder}/{name}" for name in ("f", "moved", "other", "missing"))

    def meta(name, sfn="", source="", source_sum=None, user=None, mode=None, **more):
        return (
            "check_file_meta",
            [name, sfn, source, source_sum, user, None, mode, None, "base"],
            more,
        )

    def fetch(source, source_hash=""):
        return "get_managed", [f, None, source, source_hash, *[None] * 5, "base", None, None], {}

    def changes(source):
        arguments = [f, source, "", *[None] * 8, "base"]
        return "check_managed_changes", arguments, {"ignore_ordering": True}

    calls = [
        *(("get_diff", [f, new], {"ignore_ordering": True}) for new in (f, moved, other)),
        ("get_diff", [f, moved], {"ignore_whitespace": True, "show_changes": False}),
        meta(f, user="daemon", mode="0600"),
        meta(f, other, source_sum=sum_of(TEXT), user="root", mode="640"),
        meta(f, other, source_sum=sum_of(FILES["other"])),
        meta(f, source=other, source_sum=sum_of(FILES["other"])),
        meta(f, source_sum=sum_of("")),
        meta(f, moved, source_sum=sum_of(FILES["moved"]), ignore_ordering=True),
        meta(f, contents="a = 1\r\n", ignore_ordering=True),
        meta(missing, contents="a"),
        meta(missing, contents="a", ignore_ordering=True),
        meta(missing, contents="a\n", new_file_diff=True),
        *map(fetch, (None, other, f"file://{other}", missing, "salt://served", "salt://missing")),
        fetch(other, "sha256=" + sum_of(FILES["other"])["hsum"]),
        *map(changes, (f, moved, other)),
    ]
    oracle.file_roots.write(
        "ask",
        "{% for function, args, kwargs in calls %}"
        "{{ salt['file.' ~ function](*args, **kwargs) | json }}\n{% endfor %}",
    )
    states = {
        "ask": state(
            "file.managed",
            name=f"{folder}/answers",
            source="salt://ask",
            template="jinja",
            context={"calls": calls},
        )
    }
    answers = []
    for side in oracle.stock, oracle.pinch:
        result = apply(oracle, side, folder, FILES, states)["ask"]
        assert result["result"], result["comment"]
        answers.append((folder / "answers").read_text().strip().splitlines())
    for call, theirs, ours in zip(calls, *answers, strict=True):
        assert json.loads(ours) == json.loads(theirs), call


def test_a_rendered_source_is_private_until_it_is_installed(oracle, tmp_path):
    oracle.file_roots.write("served", "{{ user }} {{ a }} {{ b }}\n")
    for side in oracle.stock, oracle.pinch:
        file, access = tmp_path / side.__name__, ["root", "root", "644", "None"]
        source = ["salt://served", "None", "None"]
        fetched = side(
            "file.get_managed", file, "jinja", *source, *access, "base", "{a: 1}", "{b: 2}"
        )
        copy, checksum, complaint = fetched.value
        assert (checksum, complaint) == (sum_of("root 1 2\n"), "")
        assert Path(copy).stat().st_mode & 0o777 == 0o600
        known = json.dumps(checksum)
        side(
            "file.manage_file", file, copy, "None", "salt://served", known, *access, "base", "None"
        )
        assert file.read_text() == "root 1 2\n"
        assert not Path(copy).exists()


def test_preserve_inode(oracle, tmp_path):
    for side in oracle.stock, oracle.pinch:
        for preserve in True, False:
            folder = tmp_path / f"{side.__name__}-{preserve}"
            lay_out(folder, FILES)
            (folder / "twin").hardlink_to(folder / "f")
            side("file.replace", folder / "f", "a = 1", "c", preserve_inode=preserve)
            edited = TEXT.replace("a = 1", "c")
            assert (folder / "f").read_text() == edited
            assert (folder / "twin").read_text() == (edited if preserve else TEXT)
            assert (folder / "f.bak").read_text() == TEXT
