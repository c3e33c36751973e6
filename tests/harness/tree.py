"""Folders that tests write files into."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

#: Text and bytes are written as they are, a mapping as YAML.
Content = str | bytes | Mapping[Any, Any]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_multi_representer(Path, lambda dumper, path: dumper.represent_str(str(path)))


@dataclass(frozen=True)
class Tree:
    """A configuration folder, a state tree or a pillar tree."""

    path: Path

    def __post_init__(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, content: Content) -> Path:
        """Writes the file `name`, with the folders that lead to it, and returns its path."""
        if isinstance(content, Mapping):
            content = yaml.dump(dict(content), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def files(self) -> dict[str, bytes]:
        """The content of every file below, by relative path."""
        return {
            str(file.relative_to(self.path)): file.read_bytes()
            for file in sorted(self.path.rglob("*"))
            if file.is_file()
        }
