"""The log on standard error and in `log_file`. An ignored option gives a line to log."""

import re

from config.support import Folder

NOISY = "cython_enable: true\n"
MESSAGE = "Pinch ignores these options: cython_enable"


def test_a_warning_goes_to_both_places_in_salts_formats(tmp_path):
    assert Folder(tmp_path, {"minion": NOISY}).call("test.ping").stderr == f"[WARNING ] {MESSAGE}\n"
    log = tmp_path / "var/log/salt/minion"
    start = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} \[[\w. ]{17,}:[\d ]{4}\]\[WARNING \]\[\d+\]"
    assert re.fullmatch(f"{start} {MESSAGE}\n", log.read_text())
    assert log.stat().st_mode & 0o007 == 0


def test_with_nothing_to_say_no_file_is_made(tmp_path):
    assert Folder(tmp_path, {}).warnings() == []
    assert not (tmp_path / "var/log").exists()


def test_the_two_levels_are_separate(tmp_path):
    log = tmp_path / "var/log/salt/minion"
    assert Folder(tmp_path, {"minion": NOISY + "log_level_logfile: ERROR"}).warnings() == [MESSAGE]
    assert not log.exists()
    assert Folder(tmp_path, {"minion": NOISY}).call("-l", "quiet", "test.ping").stderr == ""
    assert MESSAGE in log.read_text()


def test_the_format_can_be_set(tmp_path):
    text = NOISY + "log_fmt_console: '%(levelname).1s%(nothing)s %(message)s'"
    assert Folder(tmp_path, {"minion": text}).warnings() == [
        "W minion:2: log_fmt_console: Pinch has no field %(nothing)",
        f"W {MESSAGE}",
    ]


def test_a_log_that_cannot_be_written_is_one_warning(tmp_path):
    text = NOISY + "log_file: /etc/salt/minion/log\ninclude: gone"
    warnings = Folder(tmp_path, {"minion": text}).warnings()
    assert len(warnings) == 3
    assert sum("cannot write the log to minion/log" in line for line in warnings) == 1


def test_text_from_a_file_cannot_forge_a_line(tmp_path):
    folder = Folder(tmp_path, {"minion": r'include: "a\n[ERROR   ] \e"'})
    assert folder.warnings() == [r"minion:1: include: 'a\n[ERROR   ] \u{1b}' matches no files"]
