"""Keeps the functions that the agent rarely runs, and their constants, apart from the rest.

The kernel maps a program 64 KiB at a time, so with the two kinds mixed all of it is resident.
"""

import hashlib
import re
import subprocess
import textwrap
from collections.abc import Iterable
from pathlib import Path

LIST = Path(__file__).with_name("cold_code.txt")
HEADING = "# Written by tests/record-cold-code. Each word is the `mark` of a function.\n"


def mark(symbol: str) -> str:
    """Stands for a mangled name, without its parts that differ from one build to the next."""
    without_crate_hashes = re.sub(r"Cs[0-9A-Za-z]*_", "C", symbol.partition(".")[0])
    without_offsets = re.sub(r"B[0-9A-Za-z]*_", "B", without_crate_hashes)
    return hashlib.sha256(without_offsets.encode()).hexdigest()[:7]


def save(marks: Iterable[str]) -> None:
    LIST.write_text(HEADING + textwrap.fill(" ".join(sorted(marks)), 120) + "\n")


def linker_script(objects: Iterable[Path]) -> str:
    """A function that is not on the list, such as a new one, stays with those that run."""
    listed = set(LIST.read_text().removeprefix(HEADING).split())
    command: list[str | Path] = ["readelf", "--wide", "--sections", "--relocs", *objects]
    table, *relocations = subprocess.check_output(command, text=True).split("Relocation section")
    functions = re.findall(r"\] (\.text\.(?:unlikely\.)?(_R\S+))", table)
    code = [section for section, symbol in functions if mark(symbol) in listed]
    cold = set(code)
    wanted: set[str] = set()
    for references in relocations:
        if re.sub(r"^\.rela?", "", references.split("'")[1]) not in cold:
            wanted.update(word.removeprefix(".rodata.") for word in references.split())
    constants = re.findall(r"\] (\.rodata\.((?:_R|\.Lanon)\S+))", table)
    data = [section for section, symbol in constants if symbol not in wanted]

    def gather(output: str, sections: list[str], place: str) -> str:
        lines = "".join(f'*("{section}")\n' for section in sections)
        return f"SECTIONS {{ {output} : {{\n{lines}}} }} INSERT {place};\n"

    # Each beside the tables for unwinding, which are as rarely read.
    return gather(".rodata.cold", data, "AFTER .rodata") + gather(
        ".text.cold", code, "BEFORE .text"
    )
