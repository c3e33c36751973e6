"""The module reference: an index, and a page for each file."""

from reference.manifests import Entry, Module, Parameter

NOTICE = "<!-- Written by tests/write-reference from the modules' manifests. -->"
HEADINGS = {"functions": "Functions", "states": "States", "grains": "Grains", "beacons": "Beacon"}


def page_name(module: Module) -> str:
    return f"{module.kind}-{module.name}.md"


def index(modules: list[Module]) -> str:
    lines = [NOTICE, "", "# Module reference", ""]
    lines += ["`sys.doc` shows the same on a device. See also [coverage](../coverage.md).", ""]
    lines += ["| File | Called as | States | Does |", "|---|---|---|---|"]
    for module in modules:
        link = f"[{module.kind}/{module.name}]({page_name(module)})"
        called = _aliases(module, "functions", "beacons")
        lines.append(f"| {link} | {called} | {_aliases(module, 'states')} | {_cell(module.doc)} |")
    return "\n".join(lines) + "\n"


def page(module: Module) -> str:
    blocks = [NOTICE, f"# {module.kind}/{module.name}", module.doc]
    if module.needs:
        blocks.append(f"It applies to a host with {' and '.join(module.needs)}.")
    for table in (table for table in module.tables if table.role in HEADINGS):
        names = ", ".join(f"`{alias}`" for alias in table.aliases)
        blocks.append(f"## {HEADINGS[table.role]}: {names}")
        for entry in sorted(table.entries, key=lambda entry: entry.name):
            blocks += _entry(table.aliases[0], entry)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _aliases(module: Module, *roles: str) -> str:
    tables = (table for table in module.tables if table.role in roles)
    return ", ".join(f"`{alias}`" for table in tables for alias in table.aliases)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _spelled(parameter: Parameter) -> str:
    if stars := {"rest": "*", "keywords": "**"}.get(parameter.kind):
        return stars + parameter.name
    return f"{parameter.name}={parameter.default}" if parameter.default else parameter.name


def _entry(alias: str, entry: Entry) -> list[str]:
    if entry.provides:
        return [f"### {', '.join(f'`{grain}`' for grain in entry.provides)}", entry.doc]
    honoured = [parameter for parameter in entry.parameters if not parameter.is_refused]
    refused = ", ".join(f"`{each.name}`" for each in entry.parameters if each.is_refused)
    rows = [f"| `{each.name}` | {_cell(each.doc)} |" for each in honoured if each.doc]
    return [
        f"### {alias}.{entry.name}",
        f"`{', '.join(map(_spelled, honoured))}`" if honoured else "",
        entry.doc,
        "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else "",
        f"Refused: {refused}." if refused else "",
        f"```\n{entry.example}\n```" if entry.example else "",
    ]
