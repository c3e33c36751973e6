"""A configuration folder that holds only what a test puts there, and stock Salt's view of it."""

import json
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import LATEST, Tree, pinch_command, salt_program
from harness.process import run_to_end
from harness.tree import Content


def ask_stock(
    question: str,
    cases: Iterable[Sequence[Any]],
    version: str = LATEST,
    wrapper: Sequence[str] = (),
) -> list[Any]:
    """Calls a function of `stock_answers.py` with each case."""
    script = Path(__file__).with_name("stock_answers.py")
    command: list[str | Path] = [*wrapper, salt_program("python", version), script, question]
    done = run_to_end(command, stdin=json.dumps(list(cases), default=str))
    assert done.returncode == 0, done.stderr
    answers: list[Any] = json.loads(done.stdout)
    return answers


class Folder:
    """`ROOT/etc/salt`, with `root_dir` and a `minion_id` file. `{root}` in a text is that root."""

    def __init__(self, root: Path, files: Mapping[str, Content]) -> None:
        self.root = root
        self.path = root / "etc/salt"
        basics: dict[str, Content] = {
            "minion.d/root.conf": {"root_dir": root},
            "minion_id": "pump\n",
        }
        for name, content in {**basics, **files}.items():
            text = content.replace("{root}", str(root)) if isinstance(content, str) else content
            Tree(self.path).write(name, text)

    def call(self, *words: str, wrapper: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
        return run_to_end([*wrapper, *pinch_command(), "call", "-c", self.path, "--local", *words])

    def value(self, *words: str, wrapper: Sequence[str] = ()) -> Any:
        done = self.call("--out=json", *words, wrapper=wrapper)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["local"]

    def options(self, wrapper: Sequence[str] = ()) -> Any:
        return self.value("test.get_opts", wrapper=wrapper)

    def warnings(self) -> list[str]:
        """What a call that succeeds logs, with paths relative to the folder."""
        done = self.call("test.ping")
        assert done.returncode == 0, done.stderr
        lines = done.stderr.replace(f"{self.path}/", "").splitlines()
        return [line.removeprefix("[WARNING ] ") for line in lines]

    def refusal(self) -> str:
        """Why it does not start, with paths relative to the folder."""
        done = self.call("test.ping")
        assert (done.returncode != 0, done.stdout) == (True, ""), done.stderr
        return done.stderr.replace(f"{self.path}/", "")
