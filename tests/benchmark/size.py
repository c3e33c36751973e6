"""The room that each agent takes on the disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmark.bench import Bench
from benchmark.rows import CFENGINE, PINCH, SALT, AtMost, Row
from harness import salt_program


def installed_size(bench: Bench) -> Iterator[Row]:
    """Installed size."""
    binary = bench.settings.pinch
    # Cargo leaves the modules beside the program.
    modules = [*binary.parent.parent.glob("lib/pinch/**/*"), *binary.parent.glob("libpinch_*.so")]
    sizes = {PINCH: _megabytes([binary, *modules])}
    if SALT in bench.kinds:
        sizes[SALT] = _megabytes(salt_program("salt-minion").parents[1].rglob("*"))
    if bench.cfengine:
        sizes[CFENGINE] = _megabytes(bench.cfengine.installation.rglob("*"))
    yield Row("Installed size, MB", sizes, 2, [AtMost(15)])


def _megabytes(paths: Iterable[Path]) -> float:
    return sum(it.stat().st_size for it in paths if it.is_file() and not it.is_symlink()) / 1e6
