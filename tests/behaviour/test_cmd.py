"""The `cmd` module."""

import grp
import os
import pwd

import psutil
import pytest

from harness import wait_for

NOISY = "echo out; echo err >&2; exit 3"
IS_ROOT = os.geteuid() == 0


def case(*args, **kwargs):
    name = " ".join([*map(str, args), *(f"{key}={value}" for key, value in kwargs.items())])
    return pytest.param(args, kwargs, id=name)


def wait_until_dead(pid):
    """For an orphan, which is init's to reap."""

    def is_dead():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(is_dead, f"process {pid} to end", timeout=10)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        *[case(f"cmd.{name}", NOISY) for name in ("run", "shell", "run_stdout", "run_stderr")],
        case("cmd.retcode", NOISY),
        case("cmd.retcode", "kill -9 $$"),
        case("cmd.retcode", NOISY, success_retcodes="2, 3"),
        case("cmd.retcode", NOISY, success_stdout=["err"]),
        case("cmd.run", NOISY, redirect_stderr=False),
        case("cmd.run", NOISY, ignore_retcode=True, raise_err=True),
        case("cmd.run", r"printf ' a \n\n'"),
        case("cmd.run", r"printf ' a \n\n'", rstrip=False),
        case("cmd.run", r"printf 'caf\303\251 \377'"),
        case("cmd.run", r"printf 'caf\351'", output_encoding="latin-1"),
        case("cmd.run", r"""printf <%s> a\ b "c\"\$d" '' $HOME | *""", python_shell=False),
        case("cmd.run", ["printf", "<%s>", 1, "a b"], python_shell=False),
        case("cmd.run", ["echo $0", "name"]),
        case("cmd.run", "echo $0", shell="/bin/sh"),
        case("cmd.run", "pwd"),
        case("cmd.run", "pwd", cwd="/usr"),
        case("cmd.run", "umask", umask="027"),
        case("cmd.run", "cat", stdin=r"a\nb"),
        case("cmd.run", "cat", stdin=r"a\nb", stdin_raw_newlines=True),
        case("cmd.run", "cat", stdin=12),
        case("cmd.run", "echo $A-$B-${C-unset}", env={"A": "x y", "B": True, "C": None}),
        case("cmd.run", "echo $A-$LC_TIME-$LC_NAME", env=[{"A": 1}, {"LC_TIME": "POSIX"}]),
        case("cmd.run", "env | sort", env={"A": "b"}, clean_env=True),
        case("cmd.run", "/usr/bin/env", python_shell=False, clean_env=True, reset_system_locale=0),
        case("cmd.run", "echo $PATH", env={"PATH": "/bin"}, prepend_path="/opt/a:/opt/b"),
        case("cmd.run", "echo $PATH", prepend_path="/opt/a"),
        case("cmd.run", "exec sleep 3", timeout=0.1),
        case("cmd.run", "sleep 3", timeout=0.1, python_shell=False),
        case("cmd.run", "echo none", timeout=0),
        case("cmd.run", "(sleep 0.3; echo late) & echo early"),
        case("cmd.retcode", "exit 3", bg=True),
        # After `shell`, the functions differ in the order of their parameters.
        case("cmd.run", "pwd; cat; echo $A", "/", "in", *[None] * 2, "/bin/sh", True, {"A": 1}),
        case("cmd.shell", "pwd; cat; echo $A", "/", "in", *[None] * 2, "/bin/sh", {"A": 1}),
        # A module's call gets no shell unless it asks.
        case("test.cross_test", "cmd.run", ["echo a | tr a b"]),
        case("test.cross_test", "cmd.shell", ["echo a | tr a b"]),
        case("cmd.which", "sh"),
        case("cmd.which", "/bin/sh"),
        case("cmd.which", "/etc/passwd"),
        case("cmd.which_bin", ["absent", "sh"]),
        case("cmd.has_exec", "sh"),
        case("cmd.has_exec", "absent"),
    ],
)
def test_the_same_as_stock(oracle, args, kwargs):
    oracle.same(*args, **kwargs)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        case(NOISY),
        case(NOISY, redirect_stderr=True),
        case(NOISY, hide_output=True),
        case(NOISY, ignore_retcode=True),
        case(NOISY, success_retcodes=3),
        case(NOISY, success_stderr="other, err"),
        case(NOISY, success_stdout="err"),
        case("exit 3", bg=True),
        case("exec sleep 3", timeout=0.1),
    ],
)
def test_run_all_is_that_of_stock_but_for_the_pid(oracle, args, kwargs):
    stock = oracle.stock("cmd.run_all", *args, **kwargs)
    pinch = oracle.pinch("cmd.run_all", *args, **kwargs)
    assert stock.value.pop("pid") > 1 and pinch.value.pop("pid") > 1
    assert pinch == stock


def test_parameters_are_in_the_order_of_stock(oracle):
    stock, pinch = (side("sys.argspec", "cmd").value for side in (oracle.stock, oracle.pinch))
    assert pinch["cmd.run"]["defaults"][5:] == stock["cmd.run"]["defaults"][5:]
    for function, signature in pinch.items():
        assert signature["args"] == stock[function]["args"], function


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"cwd": "usr"}, "Specified cwd 'usr' either not absolute or does not exist"),
        ({"cwd": "/absent"}, "Specified cwd '/absent' either not absolute or does not exist"),
        ({"shell": "/absent"}, "The shell /absent is not available"),
        ({"runas": "absent"}, "User 'absent' is not available"),
        ({"umask": 0}, "Zero umask is not allowed."),
        ({"umask": 99}, "Invalid umask: '99'"),
        ({"cmd": "echo 'a", "python_shell": False}, "No closing quotation"),
        ({"cmd": "absent", "python_shell": False}, "Unable to run command '['absent']'"),
        ({"cmd": "absent", "python_shell": False, "output_loglevel": "quiet"}, "'REDACTED'"),
        ({"cmd": "echo broken; exit 3", "raise_err": True}, "ERROR: broken"),
    ],
)
def test_errors_name_their_cause(minion, kwargs, message):
    answer = minion.job("cmd.run", **{"cmd": "echo ran", **kwargs})
    assert answer.retcode != 0
    assert message in answer.value


@pytest.mark.parametrize(
    "argument", ["template=mako", "output_encoding=utf-16", "output_loglevel=quite", "env=A=b"]
)
def test_what_cannot_be_honoured_is_refused(oracle, tmp_path, argument):
    outcome = oracle.pinch("cmd.run", f"touch {tmp_path}/ran", argument)
    assert outcome.status != 0 and f"argument '{argument.split('=')[0]}'" in outcome.stderr
    assert not (tmp_path / "ran").exists()


def test_what_has_no_effect_is_reported(oracle):
    outcome = oracle.pinch("cmd.run", "echo ran", use_vt=True, timeuot=3)
    assert outcome.value == "ran"
    assert "no effect: use_vt, timeuot" in outcome.stderr


def test_settings_do_not_outlast_their_command(minion):
    probe = "pwd; umask; echo $LEFTOVER"
    before = minion.run("cmd.run", probe)
    changed = minion.run("cmd.run", probe, cwd="/usr", umask="057", env={"LEFTOVER": "x"})
    assert changed == "/usr\n0057\nx"
    assert minion.run("cmd.run", probe) == before


def test_a_command_gets_only_the_standard_streams(minion):
    assert minion.run("cmd.run", "ls /proc/$$/fd; true").split() == ["0", "1", "2"]


@pytest.mark.known_difference("Salt kills the shell alone", fails_on="stock")
def test_a_timeout_ends_all_that_the_command_started(minion, tmp_path):
    command = f"sleep 20 >&- 2>&- & echo $! >{tmp_path}/pid; wait"
    assert minion.job("cmd.run", command, timeout=2).value.endswith("Timed out after 2 seconds")
    wait_until_dead(int((tmp_path / "pid").read_text()))


def test_a_background_command_outlives_its_job_and_leaves_no_zombie(minion, tmp_path, cleanup):
    cleanup.callback((tmp_path / "go").touch)
    command = "until [ -e go ]; do sleep 0.1; done; touch done"
    pid = minion.run("cmd.run_bg", command, cwd=str(tmp_path))["pid"]
    assert psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    (tmp_path / "go").touch()
    wait_for((tmp_path / "done").exists, "the command to finish")
    wait_for(lambda: pid not in [each.pid for each in minion.process.family()], "it to be reaped")


def test_long_output_is_cut_and_marked(oracle):
    output = oracle.pinch("cmd.run", "yes | head -c 9000000").value
    kept, mark = output.rsplit("\n", 1)
    assert kept == ("y\n" * 2**22).rstrip()
    assert mark == f"[output cut at {2**23} bytes: {9_000_000 - 2**23} more were dropped]"


def test_runas_gives_the_users_identity_and_login_environment(oracle):
    """Only root can change user; anyone else must be told so."""
    nobody = pwd.getpwnam("nobody")
    probe = "echo $(id -u) $(id -G) $USER $HOME $LOGNAME $SHELL $A"
    outcome = oracle.pinch("cmd.run", probe, runas="nobody", shell="/bin/sh", env={"A": "b"})
    if not IS_ROOT:
        assert "as nobody: Operation not permitted" in outcome.stderr
        return
    ids = f"{nobody.pw_uid} {nobody.pw_gid}"
    assert outcome.value == f"{ids} nobody {nobody.pw_dir} nobody /bin/sh b"
    oracle.same("cmd.run", "id; pwd; echo $USER $HOME", runas="nobody")
    # With nothing inherited, only a login can have set these.
    login = oracle.pinch("cmd.run", "env", runas="nobody", clean_env=True, python_shell=False)
    assert {"PATH", "SHELL"} <= {line.split("=")[0] for line in login.value.splitlines()}
    group = grp.getgrgid(1).gr_name
    assert oracle.pinch("cmd.run", "id -gn", runas="nobody", group=group).value == group


def test_secrets_stay_out_of_the_log(make_minion):
    def log_of(*words):
        return make_minion().call("--local", "--log-level=debug", *words).stderr

    secrets = ("stdin=hunter2", "env={A: hunter2}")
    log = log_of("cmd.run", "echo shown; exit 1 hunter2", *secrets)
    assert "Command 'echo' failed with return code: 1" in log and "stdout: shown" in log
    assert "hunter2" not in log
    assert "hunter2" not in log_of("cmd.run", "cat; exit 1", "output_loglevel=quiet", *secrets)


def test_the_lists_of_permitted_commands_and_cmd_safe(make_oracle):
    oracle = make_oracle(
        cmd_whitelist_glob=["echo *"], grains={"cmd_blacklist_glob": ["* bad"]}, cmd_safe=False
    )
    assert oracle.same("cmd.run", "echo good") == "good"
    for command in ("echo bad", "pwd"):
        for side in (oracle.stock, oracle.pinch):
            assert (
                f'The shell command "{command}" is not permitted' in side("cmd.run", command).stderr
            )
    # The lists bind the operator alone, and without `cmd_safe` a module gets a shell too.
    assert oracle.same("test.cross_test", "cmd.run", ["pwd >/dev/null; echo bad"]) == "bad"
