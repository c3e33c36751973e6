"""The `cmd` states, scripts and templated commands, against stock Salt."""

import os
import pwd

import pytest

from harness import Oracle, Tree, wait_for
from states.side_by_side import on_both, on_pinch

COMMANDS = r"""
{% set work = opts.root_dir ~ '/work' %}
folder: {cmd.run: [name: mkdir {{ work }}, creates: {{ work }}]}
echo plain: cmd.run
noisy: {cmd.run: [name: 'echo out; echo err >&2; exit 3']}
several: {cmd.run: [names: [echo one, echo two]]}
cwd: {cmd.run: [name: pwd >> log, cwd: {{ work }}, unless: test -e log]}
no_cwd: {cmd.run: [name: pwd, cwd: /absent]}
env_list: {cmd.run: [name: echo $A $B, env: [A: a b, B: 2]]}
env_map: {cmd.run: [name: echo $A, env: {A: x}, onlyif: test $A = x]}
env_text: {cmd.run: [name: echo $A, env: A=b]}
shell: {cmd.run: [name: 'echo ${BASH_VERSION:+bash}', shell: /bin/bash]}
no_shell: {cmd.run: [name: 'true', shell: /absent]}
no_user: {cmd.run: [name: 'true', runas: absent]}
umask: {cmd.run: [name: umask, umask: 027]}
slow: {cmd.run: [name: exec sleep 30, timeout: 0.1]}
slow_allowed: {cmd.run: [name: exec sleep 30, timeout: 0.1, ignore_timeout: True]}
background: {cmd.run: [name: 'true', bg: True]}
hidden: {cmd.run: [name: echo secret, hide_output: True, output_loglevel: quiet]}
retcodes: {cmd.run: [name: exit 3, success_retcodes: [2, 3]]}
stdout: {cmd.run: [name: echo fine; exit 1, success_stdout: [fine]]}
stderr: {cmd.run: [name: echo fine >&2; exit 1, success_stderr: fine]}
ignored_retcode: {cmd.run: [name: exit 2, ignore_retcode: True]}
path: {cmd.run: [name: 'echo ${PATH%%:*}', prepend_path: /opt/bin]}
stdin: {cmd.run: [name: cat, stdin: 'a\nb']}
merged: {cmd.run: [name: echo err >&2, redirect_stderr: True]}
template: {cmd.run: [name: 'echo {{ "{{ grains.site }}" }}', template: jinja]}
checked: {cmd.run: [name: 'true', check_cmd: ['false']]}
lines:
  cmd.run:
    - name: |
        echo é
        echo b

quiet: test.nop
changed: test.succeed_with_changes
idle: {cmd.wait: [name: echo no, watch: [quiet]]}
waits: {cmd.wait: [name: pwd, cwd: /usr, onlyif: 'true', watch: [changed]]}
watches: {cmd.watch: [name: exit 1, watch: [changed]]}
listens: {cmd.wait: [name: echo late, listen: [test: changed]]}
runs_once: {cmd.run: [name: echo once >> once, cwd: {{ work }}, watch: [changed]]}
held_back: {cmd.wait: [name: echo no, unless: 'true', watch: [changed]]}
waits_stateful: {cmd.wait: [name: echo changed=yes comment=hi, stateful: True, watch: [changed]]}
before: {cmd.run: [name: echo before, prereq: [after]]}
after: {cmd.run: [name: echo after]}
"""

STATEFUL = [
    "true",
    "echo trouble >&2; exit 1",
    "echo changed=no comment=same",
    "echo changed=yes",
    "echo work; echo more; echo \"changed=True comment='two words' extra=1\"",
    "echo changed=1; exit 2",
    "echo other=1",
    "echo free text",
    "echo a=b=c",
    'echo "a=\'b"',
    """echo '{"changed": true, "comment": "done", "list": [1], "retcode": 7}'""",
    """echo '{"changed": false, "comment": ["a", "b"]}'""",
    "echo '[1]'",
    "echo 5",
]

SCRIPTS = r"""
{% set work = opts.root_dir ~ '/scripts' %}
folder: {cmd.run: [name: mkdir -p {{ work }}]}
salt://show.sh: cmd.script
text_args: {cmd.script: [source: salt://show.sh, args: "'a b' $HOME ; c"]}
list_args: {cmd.script: [source: salt://show.sh, args: [a b, c]]}
args in name: {cmd.script: [source: salt://show.sh]}
local: {cmd.script: [source: {{ opts.file_roots.base[0] }}/show.sh, env: [A: b], umask: 077]}
query: {cmd.script: [source: 'salt://show.sh?saltenv=base']}
place: {cmd.script: [source: salt://place.sh, cwd: {{ work }}]}
no_cwd: {cmd.script: [source: salt://show.sh, cwd: /absent]}
absent: {cmd.script: [source: salt://absent.sh]}
bare: {cmd.script: [source: salt://bare, shell: /bin/bash]}
failing: {cmd.script: [source: salt://exit.sh, args: '4']}
excused: {cmd.script: [source: salt://exit.sh, args: '4', success_retcodes: [4], hide_output: True]}
rendered:
  cmd.script:
    - source: salt://template.sh
    - template: jinja
    - defaults: {a: 1, b: 2}
    - context: {b: 3}
    - c: 4
bad_context: {cmd.script: [source: salt://show.sh, context: [1]]}
stateful: {cmd.script: [source: salt://stateful.sh, args: 'yes', stateful: True]}
rehearsed: {cmd.script: [source: salt://stateful.sh, stateful: [test_name: probe yes]]}
changed: test.succeed_with_changes
idle: {cmd.wait_script: [source: salt://show.sh]}
waits: {cmd.wait_script: [source: salt://show.sh, args: x, watch: [changed]]}
"""

FILES = {
    "show.sh": '#!/bin/sh\nprintf "<%s>" "$@" "$A" "${0##*.}" $(umask) $(stat -c %a "$0")\n',
    "place.sh": '#!/bin/sh\ndirname "$0"; pwd\n',
    "bare": "echo ${BASH_VERSION:+bash}\n",
    "exit.sh": "#!/bin/sh\necho out; echo err >&2; exit $1\n",
    "template.sh": "#!/bin/sh\necho {{ a }} {{ b }} {{ c }} {{ grains.site }} {{ saltenv }}\n",
    "stateful.sh": "#!/bin/sh\necho working; echo changed=${1:-no} comment=looked\n",
    "code.sh": "#!/bin/sh\nexit {{ 2 + 3 }}\n",
    "broken.sh": "#!/bin/sh\necho {{ absent }}\n",
    "who.sh": '#!/bin/sh\nid -un; stat -c "%U %a" "$0"\n',
    "hang.sh": "#!/bin/sh\nsleep 30\n",
    "late.sh": '#!/bin/sh\nuntil [ -e "$1/go" ]; do sleep 0.05; done; cp "$0" "$1/ran"\n',
}


@pytest.fixture(scope="module")
def oracle():
    with Oracle(grains={"site": "barn"}) as shared:
        for name, content in FILES.items():
            shared.file_roots.write(name, content)
        yield shared


def test_commands(oracle):
    on_both(oracle, COMMANDS, test=True)
    assert not (oracle.pinch_minion.root / "work").exists()
    assert on_both(oracle, COMMANDS)["template.run"]["changes"]["stdout"] == "barn"
    assert on_both(oracle, COMMANDS)["cwd.run"]["changes"] == {}
    for minion in (oracle.stock_minion, oracle.pinch_minion):
        work = minion.root / "work"
        assert Tree(work).files() == {"log": f"{work}\n".encode(), "once": b"once\nonce\n"}


def test_stateful_commands(oracle):
    states = {
        f"case{number}": {"cmd.run": [{"name": command}, {"stateful": True}]}
        for number, command in enumerate(STATEFUL)
    }
    for number, probe in enumerate(["echo changed=yes", "echo changed=no", "exit 1"]):
        arguments = [{"name": "echo changed=no comment=real"}, {"stateful": [{"test_name": probe}]}]
        states[f"rehearsed{number}"] = {"cmd.run": arguments}
    assert on_both(oracle, states, test=True)["rehearsed0.run"]["result"] is None
    assert on_both(oracle, states)["rehearsed0.run"]["comment"] == "real"


def test_scripts(oracle):
    on_both(oracle, SCRIPTS, test=True)
    for _ in range(2):
        assert on_both(oracle, SCRIPTS)["rendered.script"]["changes"]["stdout"] == "1 3 4 barn base"
    assert list((oracle.pinch_minion.root / "scripts").iterdir()) == []


@pytest.mark.parametrize(
    "words",
    [
        ["cmd.script", "salt://show.sh", "a 'b c'"],
        ["cmd.script", "salt://exit.sh", "args=[a]", "hide_output=True"],
        ["cmd.script", "salt://absent.sh"],
        ["cmd.script", "salt://template.sh", "template=jinja", "a=1", "context={b: 2, c: 3}"],
        ["cmd.script_retcode", "salt://code.sh"],
        ["cmd.script_retcode", "salt://absent.sh"],
        ["cmd.run", "echo {{ grains.site }}; pwd", "cwd=/{{ 'usr' }}", "template=jinja"],
        ["cmd.run_all", "echo {{ grains.site }}{{ pillar.a }}", "template=jinja", "pillar={a: 1}"],
    ],
    ids=" ".join,
)
def test_functions(oracle, words):
    stock, pinch = oracle.stock(*words), oracle.pinch(*words)
    assert stock.value is not None, stock.stderr
    for outcome in (stock, pinch):
        if isinstance(outcome.value, dict):
            outcome.value["pid"] = bool(outcome.value["pid"])
    assert pinch == stock, pinch.stderr


def test_a_script_belongs_to_the_user_who_runs_it(oracle):
    user = "nobody" if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
    sls = f"""
salt://who.sh: {{cmd.script: [runas: {user}]}}
id -un: {{cmd.run: [runas: {user}]}}
"""
    printed = [result["changes"]["stdout"] for result in on_both(oracle, sls).values()]
    assert printed == [f"{user}\n{user} 500", user]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["salt://hang.sh", "timeout=0.1"], "Timed out after 0.1 seconds"),
        (["salt://show.sh", "shell=/absent"], "The shell /absent is not available"),
        (["salt://show.sh", "runas=absent"], "User 'absent' is not available"),
        (["salt://broken.sh", "template=jinja"], "absent"),
        (["salt://show.sh", "template=mako"], "only jinja and py"),
        (["/dev/zero"], "not a regular file"),
    ],
)
def test_a_script_that_goes_wrong_says_why_and_is_removed(oracle, tmp_path, words, cause):
    outcome = oracle.pinch("cmd.script", *words, cwd=tmp_path)
    assert cause in f"{outcome.value}{outcome.stderr}"
    assert list(tmp_path.iterdir()) == []


def test_a_script_runs_from_a_folder_with_any_name(oracle, tmp_path):
    folder = Tree(tmp_path / "it's $a; b").path
    outcome = oracle.pinch("cmd.script", "salt://place.sh", cwd=folder)
    assert outcome.value["stdout"] == f"{folder}\n{folder}"


def test_a_script_in_the_background_lasts_until_it_ends(oracle, tmp_path):
    assert oracle.pinch("cmd.script", "salt://late.sh", tmp_path, cwd=tmp_path, bg=True).status == 0
    (tmp_path / "go").touch()
    wait_for(lambda: {path.name for path in tmp_path.iterdir()} == {"go", "ran"}, "it to be gone")


def test_what_is_not_honoured_is_reported(oracle):
    sls = """
unknown: {cmd.run: [name: 'true', user: pi, use_vt: True]}
chroot: {cmd.script: [name: salt://show.sh, root: /mnt]}
unclear: {cmd.run: [name: echo changed=maybe, stateful: True]}
"""
    unknown, chroot, unclear = on_pinch(oracle, sls).values()
    assert unknown["result"] and [line.split("'")[1] for line in unknown["warnings"]] == [
        "use_vt",
        "user",
    ]
    assert (chroot["result"], chroot["changes"]) == (False, {}) and "another root" in chroot[
        "comment"
    ]
    assert (unclear["result"], unclear["comment"]) == (False, "Failed parsing boolean value: maybe")
