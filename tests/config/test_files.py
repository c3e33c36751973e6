"""Files as people save them, files that are broken, and options that Pinch does not honour."""

import pytest

from config.support import Folder
from harness import pinch_command
from harness.process import run_to_end

CLEAN = "# The pump house\nmultifunc_ordered: true\ndisable_modules:\n  - git\nsite: Zürich\n"


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="BOM"),
        pytest.param(lambda text: text.encode("utf-16"), id="UTF-16"),
        pytest.param(lambda text: f"\ufeff{text}".encode("utf-16-be"), id="UTF-16BE"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: text.replace("\n", " \r").rstrip(), id="CR"),
        pytest.param(lambda text: text.replace("true", "On"), id="On"),
        pytest.param(lambda text: text.replace("true", "'yes'"), id="quoted yes"),
        pytest.param(lambda text: text.replace("\n  - git", " git"), id="bare name"),
        pytest.param(lambda text: text.replace("  - git", "  - git\n  -"), id="empty item"),
        pytest.param(lambda text: f"---\n{text}...\n", id="document marks"),
    ],
)
def test_a_file_reads_as_the_clean_one_does(tmp_path, save):
    clean = Folder(tmp_path, {"minion": CLEAN}).options()
    assert (clean["site"], clean["multifunc_ordered"]) == ("Zürich", True)
    assert Folder(tmp_path, {"minion": save(CLEAN)}).options() == clean


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff",
        "# nothing\r\n",
        "---\n",
        "disable_modules:\n#  - git\ngrains:\nproviders: []",
        "log_level:\nmaster_port:\n",
    ],
)
def test_an_empty_file_list_or_value_changes_nothing(tmp_path, text):
    defaults = Folder(tmp_path, {}).options()
    assert Folder(tmp_path, {"minion": text, "minion.d/a.conf": text}).options() == defaults


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: c: d\n", "2: mapping values are not allowed"),
        ("a: 1\n\na: 2\n", "3: found conflicting ID 'a'"),
        ("grains:\n\trole: pump\n", "2: found character that cannot start any token"),
        ("master:\xa0pump\nsite: 3\n", "1: a no-break or other special space is here"),
        ("grains:\n\xa0\xa0role: pump\n", "2: a no-break or other special space is here"),
        ("# master\nmaster 192.0.2.1\n", "2: expected lines of 'name: value'"),
        ("a: 1\n# Z\xfcrich\n".encode("latin-1"), "2: not valid text; save the file as UTF-8"),
        (b"a: 1\n" + bytes(64), "2: control characters are not allowed"),
        ("\nmaster_port: 70000", "2: master_port: expected a number from 1 to 65535"),
        ("multifunc_ordered: hunter2", "1: multifunc_ordered: expected True or False"),
        ("disable_modules: {git: 1}", "1: disable_modules: expected a name or a list of names"),
        ("log_level: loud", "1: log_level: expected one of all,"),
        ("id: ../pump", "1: id: an id cannot hold a slash"),
        ("master: sdb://vault/master", "1: master: Pinch cannot look up sdb:// values"),
        ("sudo_user: pi", "1: sudo_user: Pinch cannot run jobs through sudo"),
    ],
)
def test_a_broken_file_stops_start_up_with_its_name_and_line(tmp_path, content, message):
    refusal = Folder(tmp_path, {"minion.d/a.conf": content}).refusal()
    assert f"minion.d/a.conf:{message}" in refusal
    assert "hunter2" not in refusal


def test_a_file_that_cannot_be_read_is_not_taken_for_a_missing_one(tmp_path):
    folder = Folder(tmp_path, {"minion/file": ""})
    assert "cannot read minion: Is a directory" in folder.refusal()


def test_the_size_of_a_file_is_limited(tmp_path):
    assert "minion is larger than 4 MiB" in Folder(tmp_path, {"minion": "#" * 5_000_000}).refusal()


def test_a_torn_schedule_is_reported_and_left_alone(tmp_path):
    folder = Folder(tmp_path, {"minion.d/_schedule.conf": "schedule: {job: {"})
    [warning] = folder.warnings()
    assert warning.startswith("minion.d/_schedule.conf:")
    assert (folder.path / "minion.d/_schedule.conf").read_text() == "schedule: {job: {"


def test_includes_that_lead_nowhere_or_in_a_circle_are_reported(tmp_path):
    folder = Folder(tmp_path, {"minion": "include: [a, gone/*]", "a": "own: 1\ninclude: minion"})
    assert folder.warnings() == [
        "minion:1: include: 'gone/*' matches no files",
        "a:2: include: minion includes itself; it is read once",
    ]
    assert folder.options()["own"] == 1


def test_files_that_all_include_each_other_hit_a_limit(tmp_path):
    folder = Folder(tmp_path, {f"minion.d/{n}.conf": "include: '*.conf'" for n in range(12)})
    assert "include: more than 1000 files" in folder.refusal()


def test_ignored_options_are_reported_in_one_line(tmp_path):
    text = "multiprocessing: false\ncython_enable: true\ngitfs_base: main\nmysql.host: db\nsite: 3"
    folder = Folder(tmp_path, {"minion": text, "minion.d/a.conf": "cython_enable: false"})
    assert folder.warnings() == ["Pinch ignores these options: cython_enable, gitfs_base"]


def test_a_near_miss_gets_a_suggestion(tmp_path):
    folder = Folder(tmp_path, {"minion": "disabled_modules: [git]\nMaster-Port: 1"})
    assert folder.warnings() == [
        "minion:1: disabled_modules is not an option; did you mean disable_modules?",
        "minion:2: Master-Port is not an option; did you mean master_port?",
    ]


def test_another_transport_is_refused_where_a_master_is_needed(make_minion):
    minion = make_minion(transport="tcp")
    assert minion.call("--local", "test.ping").returncode == 0
    minion.configure(file_client="remote")
    assert "transport: Pinch speaks only zeromq" in minion.call("test.ping").stderr


def test_root_does_not_stay_root_when_another_user_is_asked_for(tmp_path):
    folder = Folder(tmp_path, {"minion": "user: daemon"})
    as_root = folder.call("test.ping", wrapper=["unshare", "--map-root-user"])
    assert as_root.returncode != 0
    assert "minion:1: user: Pinch does not change user" in as_root.stderr
    as_other = folder.call("test.ping", wrapper=["unshare", "--map-user=4242"])
    assert as_other.returncode == 0, as_other.stderr
    assert "minion:1: user: ignored" in as_other.stderr


def test_the_environment_can_name_the_folder(tmp_path):
    folder = Folder(tmp_path, {})
    command = [*pinch_command(), "call", "--local", "--out=raw", "test.get_opts"]
    done = run_to_end(command, {"SALT_CONFIG_DIR": str(folder.path)})
    assert f"'conf_file': '{folder.path}/minion'" in done.stdout, done.stderr
