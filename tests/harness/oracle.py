"""Differential tests: the same masterless call on stock Salt and on Pinch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from harness.bridge import Bridge
from harness.minion import PinchMinion, StockMinion
from harness.programs import LATEST


@dataclass(frozen=True)
class Outcome:
    """What a call gave. `value` is None when it printed nothing, as after an error."""

    value: Any
    status: int
    stderr: str = field(compare=False)

    @classmethod
    def parse(cls, status: int, stdout: str, stderr: str) -> Self:
        """Reads `--out=json`. Other output, such as a usage text, joins `stderr`."""
        try:
            return cls(json.loads(stdout)["local"], status, stderr)
        except json.JSONDecodeError:
            if status == 0:
                raise AssertionError(f"the output is not JSON: {stdout!r}\n{stderr}") from None
            return cls(None, status, stderr + stdout)


class Oracle:
    """Two masterless minions with one configuration. Takes the arguments of `Minion`.

    Each has its own `root_dir`; they share `file_roots` and `pillar_roots`. Text arguments of a
    call are words of the command line, so both sides parse them as YAML. Others travel as JSON.
    """

    def __init__(
        self, version: str = LATEST, pillar: Mapping[Any, Any] | None = None, **arguments: Any
    ) -> None:
        arguments = {"id": "oracle", **arguments}
        self.stock_minion = StockMinion(version=version, pillar=pillar, **arguments)
        self.file_roots = self.stock_minion.file_roots
        self.pillar_roots = self.stock_minion.pillar_roots
        roots = {name: self.stock_minion.options[name] for name in ("file_roots", "pillar_roots")}
        self.pinch_minion = PinchMinion(**{**roots, **arguments})
        self._loaded_from: object = None
        self._bridge = Bridge(
            "stock_caller",
            version,
            self.stock_minion.config.path / "minion",
            self.stock_minion.root / "console.log",
            env=self.stock_minion.env,
            machine=self.stock_minion.machine,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._bridge.close()
        self.stock_minion.close()
        self.pinch_minion.close()

    def stock(self, function: str, /, *args: Any, **kwargs: Any) -> Outcome:
        """What `salt-call --local` gives."""
        sources = (self.stock_minion.config.files(), self.pillar_roots.files())
        if sources != self._loaded_from:
            self._bridge.call("load")
            self._loaded_from = sources
        words = _words(args, kwargs)
        return Outcome.parse(*self._bridge.call("call", function=function, words=words))

    def pinch(self, function: str, /, *args: Any, **kwargs: Any) -> Outcome:
        """What `pinch call --local` gives."""
        done = self.pinch_minion.call("--local", "--out=json", function, *_words(args, kwargs))
        return Outcome.parse(done.returncode, done.stdout, done.stderr)

    def same(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Asserts that both give one value and one exit status, and returns that value.

        Both must print a value, or a mistyped function would pass. To compare errors, use
        `stock` and `pinch`.
        """
        stock = self.stock(function, *args, **kwargs)
        pinch = self.pinch(function, *args, **kwargs)
        assert stock.status == 0 or stock.value is not None, f"stock Salt failed: {stock.stderr}"
        assert pinch.value == stock.value, pinch.stderr
        assert _types(pinch.value) == _types(stock.value)
        assert pinch.status == stock.status, pinch.stderr
        return pinch.value


def _words(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[str]:
    def word(value: Any) -> str:
        if isinstance(value, str | Path):
            return str(value)
        return json.dumps(value, ensure_ascii=False, default=str)

    return [*map(word, args), *(f"{name}={word(value)}" for name, value in kwargs.items())]


def _types(value: Any) -> Any:
    """To Python, 1, 1.0 and True are equal. To a template they are not."""
    if isinstance(value, dict):
        return {key: _types(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_types(member) for member in value]
    return type(value)
