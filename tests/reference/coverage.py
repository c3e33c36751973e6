"""The table of what Pinch has of stock Salt's library."""

import textwrap
from collections.abc import Iterable

from reference import stock
from reference.manifests import Module, Table
from reference.pages import NOTICE, page_name

INTRODUCTION = f"""\
# Coverage of stock Salt

Each module is compared by name with its file in Salt {stock.RELEASES[0]}, or in the release
beside its name. A refused argument fails the call when it is switched on. An absent one fails a
function, and gives a state a warning. Arguments that either side takes through `**kwargs` are not
compared. [`pinch check --states`](migrating.md#checking-a-tree) tells what one tree needs, and
[Differences](differences.md) what behaves otherwise."""
#: Called by Salt's engine, never by a tree.
HOOKS = {"mod_aggregate", "mod_beacon", "mod_init", "mod_run_check", "mod_run_check_cmd"}
FROM_THE_ENGINE = {"states": {"require", "saltenv"}, "functions": set()}


def page(modules: list[Module]) -> str:
    blocks = [NOTICE, INTRODUCTION]
    for role, heading in ("states", "States"), ("functions", "Execution functions"):
        rows = ["| Module | Has | Lacks | Refused or absent arguments |", "|---|---:|---|---|"]
        compared = set()
        tables = [(each, table) for each in modules for table in each.tables if table.role == role]
        for module, table in sorted(tables, key=lambda pair: (pair[1].aliases, pair[0].name)):
            found = stock.find(role, table.aliases[0] if role == "states" else module.name)
            label = f"[{table.aliases[0]}](reference/{page_name(module)})"
            if role == "functions" and module.name != table.aliases[0]:
                label += f" ({module.name})"
            if found is None:
                rows.append(f"| {label} | {len(table.entries)}, not in Salt | | |")
                continue
            release, path = found
            compared.add(path.stem)
            label += "" if release == stock.RELEASES[0] else f", {release}"
            rows.append(f"| {label} | {_compare(table, stock.functions(path))} |")
        files = {path.stem for path in stock.folder(stock.RELEASES[0], role).glob("[a-z]*.py")}
        absent = textwrap.fill(f"Files that Pinch lacks: {_names(sorted(files - compared))}.", 120)
        blocks += [f"## {heading}", "\n".join(rows), absent]
    return "\n\n".join(blocks) + "\n"


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _compare(table: Table, theirs: stock.Functions) -> str:
    ours = {entry.name: entry.parameters for entry in table.entries}
    wanted = sorted(theirs.keys() - HOOKS)
    lacking = [name for name in wanted if name not in ours]
    users: dict[str, list[str]] = {}
    for name in (name for name in wanted if name in ours):
        known = {parameter.name for parameter in ours[name]} | FROM_THE_ENGINE[table.role]
        takes_any = any(parameter.kind == "keywords" for parameter in ours[name])
        unusable = [parameter.name for parameter in ours[name] if parameter.is_refused]
        unusable += [each for each in theirs[name] if each not in known and not takes_any]
        if unusable:
            users.setdefault(_names(unusable), []).append(name)
    arguments = (f"{', '.join(names)}: {unusable}" for unusable, names in users.items())
    count = f"{len(wanted) - len(lacking)} of {len(wanted)}"
    return f"{count} | {_names(lacking)} | {'; '.join(arguments)}"
