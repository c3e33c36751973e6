#!/usr/bin/env python3
"""Links a package: the agent, and the modules against one runtime with the libraries they share.

As rustc's linker, it writes a note of its inputs in place of each output. `--agent NOTE AGENT
UNSTRIPPED` and `--modules NOTE RUNTIME [NOTE MODULE]...` then link them.

Each module would otherwise carry over 200 kB of the standard library and the SDK. The runtime gets
only what some module imports, so nothing can be linked until all have been compiled.
"""

import hashlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cold_code

VERSION_SCRIPT = "-Wl,--version-script="
# What a module would take from an unwinder of its own. On ARM the last two are only markers.
UNWINDER = ["_Unwind_Resume", "__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"]


@dataclass
class Inputs:
    """What rustc gave the linker. It deletes the objects and the list of exports afterwards."""

    linker: str
    options: list[str]
    libraries: list[str]
    objects: list[bytes]
    exports: str


def note(arguments: list[str]) -> None:
    (variable,) = filter(re.compile("CARGO_TARGET_.*_LINKER").fullmatch, os.environ)
    place = arguments.index("-o")
    output = Path(arguments[place + 1])
    inputs = Inputs(os.environ[variable], [], [], [], "")
    for argument in arguments[:place] + arguments[place + 2 :]:
        if argument.endswith(".rlib"):
            inputs.libraries.append(argument)
        elif argument.startswith(VERSION_SCRIPT):
            inputs.exports = Path(argument.removeprefix(VERSION_SCRIPT)).read_text()
        elif not argument.endswith(".o"):
            inputs.options.append(argument)
        # This one only pulls in members of the libraries.
        elif Path(argument).name != "symbols.o":
            inputs.objects.append(Path(argument).read_bytes())
    output.write_bytes(pickle.dumps(inputs))


def read_note(path: str) -> Inputs:
    inputs: Inputs = pickle.loads(Path(path).read_bytes())
    return inputs


def link(inputs: Inputs, output: Path, exports: str | None, libraries: list[str]) -> None:
    """Without `exports`, it is the agent."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        objects = [f"{number}.o" for number in range(len(inputs.objects))]
        for name, content in zip(objects, inputs.objects, strict=True):
            Path(folder, name).write_bytes(content)
        script = exports or cold_code.linker_script(Path(folder, name) for name in objects)
        Path(folder, "list").write_text(script)
        command = [inputs.linker, *objects, *libraries, *inputs.options, "-Wl,--hash-style=gnu"]
        command.append(f"{VERSION_SCRIPT}list" if exports else "-Wl,-T,list")
        done = subprocess.run([*command, "-o", output], cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"cannot link {output}:\n{done.stderr}")


def link_agent(inputs: Inputs, agent: Path, unstripped: Path) -> None:
    link(inputs, agent, None, inputs.libraries)
    inputs.options = [option for option in inputs.options if option != "-Wl,--strip-all"]
    link(inputs, unstripped, None, inputs.libraries)


def imports(module: Path) -> Iterable[str]:
    """The symbols that a module lacks. Those of the C library have versions."""
    table = subprocess.check_output(["readelf", "--wide", "--dyn-syms", module], text=True)
    return re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)$", table, re.MULTILINE)


def is_renderer(library: str) -> bool:
    """It is large, and loading a module that renders nothing should not pay for it."""
    return Path(library).name.startswith("libpinch_jinja-")


def is_builtins(library: str) -> bool:
    """Its symbols are hidden, so each object needs its own."""
    return Path(library).name.startswith("libcompiler_builtins-")


def link_with_runtime(notes: dict[Path, Inputs]) -> None:
    runtime, *modules = notes
    uses = Counter(library for inputs in notes.values() for library in inputs.libraries)
    common = (library for library in uses if uses[library] > 1)
    shared = [each for each in common if not is_builtins(each) and not is_renderer(each)]

    def link_modules(*more: str) -> None:
        def link_one(module: Path) -> None:
            own = [library for library in notes[module].libraries if library not in shared]
            wraps = [f"-Wl,--wrap={name}" for name in UNWINDER]
            link(notes[module], module, notes[module].exports, [*own, *wraps, *more])

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(link_one, modules))

    def link_runtime(soname: str) -> None:
        whole = ["-Wl,--whole-archive", *shared, "-Wl,--no-whole-archive"]
        options = ["-Wl,-Bsymbolic", "-Wl,-z,defs", f"-Wl,-soname,{soname}"]
        link(notes[runtime], runtime, exports, [*whole, *filter(is_builtins, uses), *options])

    link_modules()
    wanted = sorted({name for module in modules for name in imports(module)})
    names = "".join(f"{name};" for name in wanted if "__aeabi_unwind" not in name)
    exports = f"{{ global: {names} local: *; }};"
    # Rust has no stable ABI. With this name, a module from another build fails to load.
    link_runtime("libpinch-runtime.so")
    link_runtime(f"libpinch-runtime-{hashlib.sha256(runtime.read_bytes()).hexdigest()[:16]}.so")
    link_modules(str(runtime))


def main() -> None:
    match sys.argv[1:]:
        case ["--agent", noted, agent, unstripped]:
            link_agent(read_note(noted), Path(agent), Path(unstripped))
        case ["--modules", *paths]:
            pairs = zip(paths[::2], paths[1::2], strict=True)
            link_with_runtime({Path(output): read_note(noted) for noted, output in pairs})
        case arguments:
            note(arguments)


if __name__ == "__main__":
    main()
