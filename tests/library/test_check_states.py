"""`pinch check --states`."""

import pytest

STATES = """\
{% from "app/map.jinja" import app, service with context %}
include:
  - .other

{{ app.name }}-image:
  docker_image.present:
    - tag: {{ salt['docker.version']() }}

packages:
  pkg:
    - installed
    - pkgs: [vim]
    - require_in:
      - file: /etc/app.conf

/etc/app.conf:
  file.managed:
  {%- if grains.os == 'Fedora' %}
    - selinux: {seuser: system_u}
  {%- else %}
    - selinux: False
    - variable: for the template
  {%- endif %}
    - source: salt://app/files/app.conf
    - template: jinja
    - unless:
      - fun: mysql.db_exists
        args: [app]
    - contents: |
        text:
          not_a.state:
            - name: x

switch:
  {% if app.on %}service.running{% else %}svc.dead{% endif %}:
    - reload: True
    - name: __slot__:salt:vault.read(x)

redis.flushall:
  module.run
new-form:
  module.run:
    - test.echo:
      - txet: hello
    - pump.start: []
computed:
  service.{{ app.state }}: []
short: test.nop
own:
  valve.open: []
/srv:
  file.directory:
    - modee: 755
  lvm: [vg_present]
"""

MAP = """\
{% set app = salt.grains.filter_by({'default': {'a': 1}}, grian='os') | to_toml %}
{% load_yaml as data %}
settings:
  net.ipv4:
    - key: value
{% endload %}
{% macro service(name) %}
{{ name }}:
  supervisord.running:
    - name: {{ name }}
{% endmacro %}
"""

TREE = {
    "top.sls": "base:\n  '*.example.org':\n    - app\n",
    "app/init.sls": STATES,
    "app/map.jinja": MAP,
    "app/files/app.conf": "# app\n{{ salt['consul.get']('x') }} {{ 1 is prime }}\n",
    "app/files/verbatim.html": "{{ title | truncatechars }}",
    "app/other.sls": "#!mako|yaml\n",
    "app/script.sls": "#!py\ndef run():\n    return __salt__['etcd.get']('x')\n",
    "app/typo.sls": "a:\n  test.nop\n{% if %}\n",
    "app/htop.sls": "a:\n  file.managed:\n    - template: mako\n",
    "orch/roll.sls": "all:\n  salt.state:\n    - tgt: '*'\n",
    "pillar/mine.sls": "mine_functions:\n  network.ip_addrs: []\n",
    "_modules/pumpmod.py": "__virtualname__ = 'pump'\n",
    "_states/valve.py": "def open(name):\n    return __states__['zfs.present'](name)\n",
    "_returners/kafka.py": "",
    "_runners/deploy.py": "",
}

REPORT = """\
_modules/pumpmod.py:1: needs Python: a file in _modules
_returners/kafka.py:1: lacking: Python in _returners
_states/valve.py:1: needs Python: a file in _states
_states/valve.py:2: lacking: the state zfs.present
app/files/app.conf:2: lacking: the function consul.get
app/files/app.conf:2: lacking: the test prime
app/htop.sls:3: lacking: the template engine mako
app/init.sls:6: lacking: the state docker_image.present
app/init.sls:7: lacking: the function docker.version
app/init.sls:19: lacking: the argument selinux of file.managed
app/init.sls:27: lacking: the function mysql.db_exists
app/init.sls:35: lacking: the state svc.dead
app/init.sls:37: lacking: the function vault.read
app/init.sls:39: lacking: the function redis.flushall
app/init.sls:43: lacking: the argument txet of test.echo
app/init.sls:45: needs Python: the function pump.start
app/init.sls:47: not checked: the state service.*, whose name is computed
app/init.sls:50: needs Python: the state valve.open
app/init.sls:53: ignored: the argument modee of file.directory
app/init.sls:54: not checked: arguments in YAML's flow style
app/map.jinja:1: lacking: the argument grian of grains.filter_by
app/map.jinja:1: lacking: the filter to_toml
app/map.jinja:9: lacking: the state supervisord.running
app/other.sls:1: lacking: the renderer mako
app/script.sls:1: needs Python: the renderer py
app/script.sls:3: lacking: the function etcd.get
app/typo.sls:3: broken: Jinja syntax: expected an expression, got 'end of statement block'
orch/roll.sls:2: not checked: salt.state, which the master runs
pillar:1: not checked: a folder that is taken for pillar data
Files read: 11, lacking: 18, broken: 1, needs Python: 5, ignored: 1, not checked: 4
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return str(folder)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_gap_is_listed_by_file_and_line(make_minion, tmp_path, newline):
    tree = write(tmp_path, {name: text.replace("\n", newline) for name, text in TREE.items()})
    done = make_minion().cli("check", "--states", tree)
    assert (done.stdout, done.stderr, done.returncode) == (REPORT, "", 1)


def test_the_tree_comes_from_the_master(make_master, make_minion, tmp_path):
    roots = {"base": [write(tmp_path / "base", TREE)]}
    roots["dev"] = [write(tmp_path / "dev", {"web.sls": "site:\n  apache_site.enabled\n"})]
    lines = make_minion(make_master(file_roots=roots).start()).cli("check", "--states").stdout
    further = "web.sls?saltenv=dev:2: lacking: the state apache_site.enabled"
    assert lines.splitlines()[:-1] == [*REPORT.splitlines()[:-1], further]


def test_nothing_in_the_tree_is_run(make_minion, tmp_path):
    touch = f"touch {tmp_path}/ran"
    files = {
        "a.sls": f"{{% do salt['cmd.run']('{touch}') %}}\n{touch}:\n  cmd.run\n",
        "_grains/g.py": f"import os\nos.system('{touch}')\n",
    }
    done = make_minion().cli("check", "--states", write(tmp_path, files))
    assert done.stdout.endswith("Files read: 2, lacking: 0, needs Python: 1\n")
    assert done.returncode == 0
    assert not (tmp_path / "ran").exists()


def test_what_is_disabled_fails_the_check(make_minion):
    minion = make_minion(disable_modules=["cmd"])
    minion.file_roots.write("a.sls", "date:\n  cmd.run\n")
    done = minion.cli("check", "--states")
    assert done.stdout.startswith("a.sls:2: disabled: the state cmd.run, by the entry 'cmd'")
    assert done.returncode == 1


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("", "has no SLS files")])
def test_a_folder_without_states_is_an_error(make_minion, tmp_path, name, cause):
    done = make_minion().cli("check", "--states", str(tmp_path / name))
    assert done.returncode == 1 and cause in done.stderr
