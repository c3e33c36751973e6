"""A file tree, and many calls in one."""

import json
from collections.abc import Sequence
from typing import Any

from harness import Tree

BINARY = bytes(range(256)) * 20


def fill(tree: Tree, folder: str) -> None:
    """Writes a folder with most of what a file server can meet."""
    tree.write(f"{folder}/motd", "Hello\n")
    tree.write(f"{folder}/empty", "")
    tree.write(f"{folder}/crlf", "a\r\nb\r\n")
    tree.write(f"{folder}/binary", BINARY)
    tree.write(f"{folder}/run.sh", "true\n").chmod(0o750)
    tree.write(f"{folder}/init.sls", "{}")
    tree.write(f"{folder}/motd.j2", "{{ site }} in {{ saltenv }}\n")
    tree.write(f"{folder}/sub/deep/é x.sls", "{}")
    tree.write(f"{folder}/sub/page.html", "<p>")
    tree.write(f"{folder}/subway", "not in sub")
    (tree.path / folder / "sub/hollow").mkdir()
    (tree.path / folder / "link").symlink_to("motd")
    (tree.path / folder / "sub/up").symlink_to("../motd")
    (tree.path / folder / "sub_link").symlink_to("sub")


def template_of(calls: Sequence[str]) -> str:
    """A template that gives each call, such as `cp.envs()`, with its result."""
    lines = (f"{json.dumps(call)}: {{{{ salt.{call} | tojson }}}}" for call in calls)
    return "#!jinja|json\n{" + ",\n".join(lines) + "}"


def without(text: Any, value: Any) -> Any:
    """The value with a path, which differs between two minions, taken out."""
    return json.loads(json.dumps(value).replace(str(text), ""))
