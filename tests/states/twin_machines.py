"""Two like machines, of which stock Salt manages one and Pinch the other."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from harness import Machine, Oracle
from harness.oracle import Outcome

Results = dict[str, dict[str, Any]]


class Twins:
    """setup:    a script that prepares each machine.
    snapshot: a script that prints what must be alike on both after every step.
    packages: more of Debian's packages. `options` are those of both minions.
    """

    def __init__(
        self,
        stack: ExitStack,
        setup: str,
        snapshot: str,
        packages: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.stock_machine = stack.enter_context(Machine(packages)).start()
        self.pinch_machine = stack.enter_context(Machine(packages)).start()
        self._snapshot = snapshot
        self._reloads = 0
        self.sh(setup)
        self._stock = stack.enter_context(Oracle(machine=self.stock_machine, **options))
        self.oracle = stack.enter_context(Oracle(machine=self.pinch_machine, **options))

    def sh(self, script: str) -> str:
        """Runs a script on both, which must print the same."""
        expected = self.stock_machine.sh(script)
        printed = self.pinch_machine.sh(script)
        assert printed.splitlines() == expected.splitlines(), f"{printed}\n\nis not\n\n{expected}"
        return printed

    def write(self, path: str, content: str, mode: int = 0o644) -> None:
        self.stock_machine.write(path, content, mode)
        self.pinch_machine.write(path, content, mode)

    def serve(self, name: str, content: bytes) -> None:
        """Makes `salt://name` known to both."""
        self._stock.file_roots.write(name, content)
        self.oracle.file_roots.write(name, content)

    def reload_stock(self) -> None:
        """Makes stock Salt choose its modules again, as any change to its configuration does."""
        self._reloads += 1
        self._stock.stock_minion.config.write("reloads", str(self._reloads))

    def check_alike(self) -> None:
        self.sh(self._snapshot)

    def same(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Asserts one value and one exit status, and returns the value."""
        stock = self._stock.stock(function, *args, **kwargs)
        pinch = self.oracle.pinch(function, *args, **kwargs)
        assert stock.value is not None, f"stock Salt failed: {stock.stderr}"
        assert pinch == stock, f"{function} {args} {kwargs}: {pinch} is not {stock}"
        return pinch.value

    def each(self, function: str, /, *args: Any, **kwargs: Any) -> tuple[Outcome, Outcome]:
        """Pinch's outcome and stock's, for answers that cannot be quite the same."""
        ours = self.oracle.pinch(function, *args, **kwargs)
        return ours, self._stock.stock(function, *args, **kwargs)

    def same_error(self, message: str, function: str, /, *args: Any) -> None:
        for outcome in self._stock.stock(function, *args), self.oracle.pinch(function, *args):
            assert outcome.status == 1 and message in outcome.stderr, outcome

    def apply(self, states: Mapping[str, Any], test: bool = False) -> Results:
        """Asserts one order, the same results and like machines. Returns results by state id."""
        self._stock.file_roots.write("twin.sls", states)
        stock = self._stock.stock("state.apply", "twin", test=test)
        expected, results = _results(stock.value, stock.stderr), self.apply_with_pinch(states, test)
        assert list(results) == list(expected)
        unlike = [
            f"{name}:\n  Pinch {_essence(result)}\n  stock {_essence(expected[name])}"
            for name, result in results.items()
            if _essence(result) != _essence(expected[name])
        ]
        assert not unlike, "\n".join(unlike)
        self.check_alike()
        return results

    def converge(self, states: Mapping[str, Any]) -> tuple[Results, Results]:
        """A dry run, which must change nothing, then two runs. Returns the results of those."""
        before = self.pinch_machine.sh(self._snapshot)
        self.apply(states, test=True)
        assert self.pinch_machine.sh(self._snapshot) == before
        return self.apply(states), self.apply(states)

    def apply_with_pinch(self, states: Mapping[str, Any], test: bool = False) -> Results:
        """For where the two differ on purpose. The caller must leave the machines alike."""
        self.oracle.file_roots.write("twin.sls", states)
        pinch = self.oracle.pinch("state.apply", "twin", test=test)
        return _results(pinch.value, pinch.stderr)


@contextmanager
def make_twins(setup: str, snapshot: str, **arguments: Any) -> Iterator[Twins]:
    with ExitStack() as stack:
        yield Twins(stack, setup, snapshot, **arguments)


def state(function: str, /, **arguments: Any) -> dict[str, list[dict[str, Any]]]:
    """The body of a state, as an SLS file has it."""
    return {function: [{name: value} for name, value in arguments.items()]}


def changed(results: Results) -> set[str]:
    return {name for name, result in results.items() if result["changes"]}


def failed(results: Results) -> set[str]:
    return {name for name, result in results.items() if result["result"] is False}


def _results(returned: Any, log: str) -> Results:
    assert isinstance(returned, dict), f"{returned}\n{log}"
    in_order = sorted(returned.items(), key=lambda entry: entry[1]["__run_num__"])
    return {key.split("_|-")[1]: result for key, result in in_order}


def _essence(result: Mapping[str, Any]) -> dict[str, Any]:
    """Without `warnings`, where Pinch gives the cause of a failure that Salt only logs."""
    return {key: result.get(key) for key in ("name", "result", "comment", "changes")}
