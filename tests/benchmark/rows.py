"""A row of the report, and the targets that Pinch's figure in it is held to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PINCH, SALT, CFENGINE = "Pinch", "Salt", "CFEngine"

#: By column heading. An agent that did not finish the work has no figure.
Figures = Mapping[str, float]


@dataclass(frozen=True)
class AtMost:
    limit: float

    def __str__(self) -> str:
        return f"at most {self.limit:,g}"

    def met(self, values: Figures) -> bool | None:
        return values[PINCH] <= self.limit


@dataclass(frozen=True)
class ShareOf:
    peer: str
    divisor: int

    def __str__(self) -> str:
        return f"1/{self.divisor} of {self.peer}"

    def met(self, values: Figures) -> bool | None:
        return values[PINCH] * self.divisor <= values[self.peer] if self.peer in values else None


@dataclass(frozen=True)
class FewerThan:
    peer: str

    def __str__(self) -> str:
        return f"fewer than {self.peer}"

    def met(self, values: Figures) -> bool | None:
        return values[PINCH] < values[self.peer] if self.peer in values else None


@dataclass(frozen=True)
class WithinTimes:
    column: str
    times: float
    other: str

    def __str__(self) -> str:
        return f"at most {self.times:g} times {self.other}"

    def met(self, values: Figures) -> bool | None:
        return values[self.column] <= self.times * values[self.other]


#: `met` gives None when the peer was not measured.
Target = AtMost | ShareOf | FewerThan | WithinTimes


@dataclass(frozen=True)
class Row:
    """One figure for each agent. Less is better."""

    label: str
    values: Figures
    decimals: int = 0
    targets: Sequence[Target] = ()
    #: The figures are ratios themselves, so that one agent's is not divided by another's.
    relative: bool = False

    def figure(self, name: str) -> str:
        return f"{self.values[name]:,.{self.decimals}f}" if name in self.values else "-"


def growth(label: str, before: Figures, after: Figures, limit: float) -> Row:
    """How many times each figure has grown."""
    times = {name: after[name] / before[name] for name in after if name in before}
    return Row(label, times, 2, [AtMost(limit)], relative=True)
