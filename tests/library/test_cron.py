"""The cron module and its states."""

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

MARK = "# Lines below here are managed by Salt, do not edit"
# The daemon must not run the jobs.
SETUP = """
systemctl stop cron
for user in ann bob cat dan eve; do useradd -m $user; done
printf '# mine\\n\\n5 5 * * * true own\\n' | crontab -u ann -
"""
SNAPSHOT = "for user in root ann bob cat dan; do crontab -u $user -l 2>&1 || true; done"


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def job(command, **arguments):
    return state("cron.present", name=command, **arguments)


def alone(twins, table):
    """Gives eve, whom the snapshot leaves out, a crontab on Pinch's machine."""
    twins.pinch_machine.write("/tmp/table", table)
    twins.pinch_machine.sh("crontab -u eve /tmp/table")


def installed(twins):
    return twins.pinch_machine.path("/var/spool/cron/crontabs/eve").read_bytes().split(b"\n", 3)[3]


def test_jobs_and_variables(twins):
    old = f"""{MARK}
OLD=1
KEPT=a b
SHELL=/bin/sh
# SALT_CRON_IDENTIFIER:moved
1 1 * * * true before
# why SALT_CRON_IDENTIFIER:noted
2 2 * * * true noted
3 3 * * * true nameless
# SALT_CRON_IDENTIFIER:gone
4 4 * * * true gone
# SALT_CRON_IDENTIFIER:drawn
17 4 * * * true drawn
# SALT_CRON_IDENTIFIER:boot
@daily true boot
"""
    twins.write("/tmp/old", old)
    twins.sh("crontab -u bob /tmp/old")
    first, second = twins.converge({
        "plain": job(" true 'a  b' > /dev/null "),
        "special": job("true boot", user="ann", special="@reboot", comment="at boot"),
        "timed": job("true x", user="ann", minute="*/5", hour=3, dayweek="MON", identifier='x'),
        "off": job("true off", user="ann", commented=True, comment="two\nlines"),
        "MAILTO": state("cron.env_present", user="ann", value="root"),
        "moved": job("true after", user="bob", identifier="moved", minute=9),
        "noted": job("true noted", user="bob", identifier="noted", minute=2, hour=8),
        "named": job("true nameless", user="bob", minute=3, hour=3),
        "drawn": job("true drawn", user="bob", identifier="drawn", minute="random", hour=4),
        "boot": job("true boot", user="bob", identifier="boot", special="@reboot"),
        "gone": state("cron.absent", user="bob", identifier="gone"),
        "never": state("cron.absent", user="bob"),
        "OLD": state("cron.env_absent", user="bob"),
        "SHELL": state("cron.env_present", user="bob", value="/bin/bash"),
        "stranger": job("true", user="nobody-known"),
    })  # fmt: skip
    assert failed(first) == {"stranger"}
    assert changed(first) == set(first) - {"drawn", "never", "stranger"} and not changed(second)

    assert len(twins.same("cron.list_tab", "ann")["crons"]) == 2
    assert twins.same("cron.ls", "bob")["env"][0] == {"name": "KEPT", "value": "a b"}
    assert twins.same("cron.raw_cron", "ann").startswith("# mine\n\n")
    assert twins.same("cron.get_entry", "bob", "boot")["spec"] == "@reboot"
    assert twins.same("cron.get_entry", "bob", cmd="true") is False


def test_functions_that_change_a_table(twins):
    for expected, function, *arguments in [
        ("new", "set_job", 1, 2, 3, 4, 5, "true one"),
        ("updated", "set_special", "'@hourly'", "true one"),
        ("absent", "rm_special", "true one", "'@daily'"),
        ("removed", "rm_special", "true one"),
        ("new", "set_job", 1, 2, 3, 4, 5, "true two", False, "why", "two"),
        ("absent", "rm_job", "true two", 9, None, None, None, None, "two"),
        ("removed", "rm", "true two", 1, None, None, None, None, "two"),
        ("new", "set_env", "EMPTY"),
        ("removed", "rm_env", "EMPTY"),
    ]:
        assert twins.same(f"cron.{function}", "cat", *arguments) == expected
    twins.check_alike()
    twins.write("/tmp/whole", "1 1 * * * true whole\n")
    assert twins.same("cron.write_cron_file", "cat", "/tmp/whole") is True
    twins.check_alike()


def test_a_whole_table(twins):
    twins.serve("table", b"{{ minute }} 1 * * * true {{ user }} {{ word }}\n")
    source = {"template": "jinja", "context": {"minute": 7}, "defaults": {"word": "w"}}
    states = {"table": state("cron.file", name="salt://table", user="dan", **source)}
    forecast = twins.apply(states, test=True)["table"]
    assert "+7 1 * * * true dan w" in forecast["comment"]
    # Salt also reports the owner of its temporary file.
    stock = twins._stock.stock("state.apply", "twin").value.popitem()[1]
    pinch = twins.apply_with_pinch(states)["table"]
    assert (pinch["comment"], pinch["changes"]) == (
        stock["comment"],
        {"diff": stock["changes"]["diff"]},
    )
    states["kept"] = state("cron.file", name="salt://other", user="dan", replace=False)
    states["stranger"] = state("cron.file", name="salt://table", user="nobody-known")
    again = twins.apply(states)
    assert not changed(again) and failed(again) == {"stranger"}


def test_what_salt_loses_stays_and_what_it_repeats_settles(twins):
    before = f"{MARK}\n1\t1 * * *\ttrue caf\xe9\n\n## note\nLATE = 1\n# last\n".encode("latin-1")
    alone(twins, before)
    states = {
        "span": job("true span", user="eve", minute="5:10", hour="random", identifier=None),
        "spaced": job("true  'a  b'", user="eve", special="@daily", comment="# why\n"),
        "NUMBER": state("cron.env_present", user="eve", value=5),
        "EMPTY": state("cron.env_present", user="eve"),
    }
    assert changed(twins.apply_with_pinch(states)) == set(states)
    assert not changed(twins.apply_with_pinch(states))
    lines = installed(twins).split(b"\n")
    assert [line for line in lines if line in before.split(b"\n")] == before.split(b"\n")
    minute, hour = next(line for line in lines if line.endswith(b"span")).split()[:2]
    assert 5 <= int(minute) <= 10 and 0 <= int(hour) <= 23

    removal = {"name": "true  'a  b'", "user": "eve"}
    forecast = twins.apply_with_pinch({
        "with": state("cron.absent", special="@daily", **removal),
        "without": state("cron.absent", **removal),
    }, test=True)  # fmt: skip
    assert forecast["with"]["result"] is None and "@daily" in forecast["without"]["warnings"][0]


def test_bad_input_leaves_the_table(twins):
    before = f"{MARK}\n# SALT_CRON_IDENTIFIER:one\n1 1 * * * true\n".encode()
    alone(twins, before)
    twins.serve("broken", b"not a job\n")
    cases = {
        "bad minute": job("true", user="eve", identifier="one", minute=99),
        "line break": job("true\n* * * * * false", user="eve"),
        "'hour' cannot contain ' '": job("true", user="eve", hour="1 2"),
        "such as @reboot": job("true", user="eve", special="daily"),
        "An identifier": job("true", user="eve", identifier="a\nb"),
        "value of a variable": state("cron.env_present", name="A", user="eve", value="1\nB=2"),
        "errors in crontab": state("cron.file", name="salt://broken", user="eve"),
        "not found": state("cron.file", name="salt://missing", user="eve"),
    }
    for cause, result in twins.apply_with_pinch(cases).items():
        assert result["result"] is False and cause in result["comment"], result
    refusal = twins.oracle.pinch("cron.write_cron_file_verbose", "eve", "/etc/passwd")
    assert refusal.value["retcode"] == 1 and "bad minute" in refusal.value["stderr"]
    assert installed(twins) == before
