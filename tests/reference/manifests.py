"""What the built standard modules say of themselves."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness.programs import PROJECT, target_dir


@dataclass
class Parameter:
    kind: str
    name: str
    default: str
    doc: str

    @property
    def is_refused(self) -> bool:
        return self.doc.startswith("Not supported.")


@dataclass
class Entry:
    name: str
    example: str
    doc: str
    parameters: list[Parameter] = field(default_factory=list)
    provides: list[str] = field(default_factory=list)


@dataclass
class Table:
    role: str
    aliases: list[str]
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Module:
    kind: str
    name: str
    doc: str = ""
    needs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def standard_modules() -> list[Module]:
    """All but the support modules, which no user calls."""
    kinds = "exec", "states", "grains", "beacons"
    crates = (crate for kind in kinds for crate in sorted(PROJECT.glob(f"modules/{kind}/*")))
    return [_parse(crate.parent.name, crate.name) for crate in crates]


def _section(library: Path) -> str:
    with tempfile.NamedTemporaryFile() as section:
        only = "--only-section=.pinch_manifest"
        subprocess.run(["objcopy", "-O", "binary", only, library, section.name], check=True)
        return Path(section.name).read_text()


def _parse(kind: str, name: str) -> Module:
    module = Module(kind, name)
    for record in _section(target_dir() / f"debug/libpinch_{kind}_{name}.so").split("\x1e"):
        match record.split("\x1f"):
            case ["doc", doc]:
                module.doc = doc
            case ["program", program]:
                module.needs.append(f"the program `{program}`")
            case ["path", path]:
                module.needs.append(f"`{path}`")
            case ["text", path, text]:
                module.needs.append(f"`{text}` in `{path}`")
            case ["table", role, *aliases]:
                module.tables.append(Table(role, aliases))
            case ["entry", entry, _, example, doc]:
                module.tables[-1].entries.append(Entry(entry, example, doc))
            case ["parameter", *fields]:
                module.tables[-1].entries[-1].parameters.append(Parameter(*fields))
            case ["provides", *patterns]:
                module.tables[-1].entries[-1].provides = patterns
    return module
