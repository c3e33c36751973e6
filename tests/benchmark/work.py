"""The work that the agents are given, in Salt's terms and in CFEngine's."""

import json
from pathlib import Path
from typing import Any

from harness import Minion, Tree

FILES = 100

_SITE = {
    "name": "north",
    "secure": True,
    "servers": [{"host": f"server{n}.example", "port": 8000 + n} for n in range(5)],
}

_SLS = """\
{% for number in range(COUNT) %}
{{ pillar.folder }}/unit{{ number }}.conf:
  file.managed:
    - source: salt://unit.conf.jinja
    - template: jinja
    - mode: '0644'
    - context:
        number: {{ number }}
{% endfor %}
""".replace("COUNT", str(FILES))

_JINJA = """\
[unit{{ number }}]
site = {{ pillar.site.name }}
{% if pillar.site.secure -%}
tls = required
{% endif -%}
{% for server in pillar.site.servers -%}
server = {{ server.host }}:{{ server.port }}
{% endfor -%}
state = /var/lib/unit{{ number }}
"""

_MUSTACHE = """\
[unit{{number}}]
site = {{site.name}}
{{#site.secure}}
tls = required
{{/site.secure}}
{{#site.servers}}
server = {{host}}:{{port}}
{{/site.servers}}
state = /var/lib/unit{{number}}
"""

_POLICY = """\
body perms readable { mode => "0644"; rxdirs => "false"; }
body edit_defaults no_backup { edit_backup => "false"; }

bundle agent main {
  vars:
    "site" data => '%(site)s';
    "number" slist => expandrange("[0-%(last)d]", 1);
  files:
    "%(folder)s/unit$(number).conf"
      create => "true",
      perms => readable,
      edit_defaults => no_backup,
      edit_template => "$(sys.inputdir)/unit.conf.mustache",
      template_method => "mustache",
      template_data => mergedata('{ "number": "$(number)", "site": site }');
}
"""


def write_highstate(file_roots: Tree) -> None:
    file_roots.write("top.sls", {"base": {"*": ["units"]}})
    file_roots.write("units.sls", _SLS)
    file_roots.write("unit.conf.jinja", _JINJA)


def output_of(minion: Minion) -> Tree:
    """Where its highstate puts the files."""
    return Tree(minion.root / "units")


def pillar_of(minion: Minion) -> dict[str, Any]:
    return {"site": _SITE, "folder": output_of(minion).path}


def cfengine_policy(inputs: Tree, folder: Path) -> str:
    """Writes the template, and gives the policy that does what the highstate does."""
    inputs.write("unit.conf.mustache", _MUSTACHE)
    return _POLICY % {"site": json.dumps(_SITE), "last": FILES - 1, "folder": folder}


def many_states(count: int, chained: bool) -> str:
    """States that do nothing. In a chain, each requires the one before."""
    return "".join(
        f"step{n}:\n  test.succeed_without_changes:\n    - name: step{n}\n"
        + (f"    - require:\n      - test: step{n - 1}\n" if chained and n else "")
        for n in range(count)
    )


def check_states(name: str, result: Any, count: int, changed: int = 0) -> None:
    """A run that failed or skipped its work would look cheap."""
    states = list(result.values()) if isinstance(result, dict) else []
    passed = sum(state["result"] is True for state in states)
    if (passed, sum(bool(state["changes"]) for state in states)) != (count, changed):
        raise RuntimeError(
            f"{name} did not pass {count} states with {changed} changes: {str(result)[:2000]}"
        )


def stamps(output: Tree) -> dict[str, tuple[int, int]]:
    """What changes when a file is written again."""
    found = {file.name: file.stat() for file in output.path.iterdir()}
    return {name: (status.st_ino, status.st_mtime_ns) for name, status in found.items()}


def check_files(name: str, output: Tree) -> None:
    """Every agent must have written these very bytes, with this mode, and nothing else."""
    servers = "".join(f"server = server{n}.example:{8000 + n}\n" for n in range(5))
    text = "[unit{0}]\nsite = north\ntls = required\n" + servers + "state = /var/lib/unit{0}\n"
    wanted = {f"unit{n}.conf": (text.format(n).encode(), 0o644) for n in range(FILES)}
    found = {
        file: (content, (output.path / file).stat().st_mode & 0o7777)
        for file, content in output.files().items()
    }
    for file in sorted(wanted | found):
        if found.get(file) != wanted.get(file):
            raise RuntimeError(f"{name} left {file} as {found.get(file)}, not {wanted.get(file)}")
