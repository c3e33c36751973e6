"""Options, markers and fixtures for all Python tests. See docs/testing.md."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("harness", "engine.compare", "states.file_cases")

from harness import LATEST, SERIES, Machine, Master, Minion, Oracle, PinchMinion, StockMinion  # noqa: E402
from harness.clock import Clock  # noqa: E402
from harness.node import Node  # noqa: E402

_BEHAVIOUR = Path(__file__).parent / "behaviour"
_MINIONS: dict[str, type[Minion]] = {"pinch": PinchMinion, "stock": StockMinion}
_LOG_LINES_SHOWN = 60
_LOG_STARTS = pytest.StashKey[dict[Node, int]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--minion",
        choices=list(_MINIONS),
        default="pinch",
        help="the minion to test; 'stock' runs only what tests/behaviour asks of both",
    )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    tested = config.getoption("minion")
    for item in items:
        for marker in item.iter_markers("known_difference"):
            if len(marker.args) != 1 or marker.kwargs.get("fails_on") not in _MINIONS:
                raise pytest.UsageError(
                    f"{item.nodeid}: write known_difference(REASON, fails_on='pinch' or 'stock')"
                )
            if marker.kwargs["fails_on"] == tested:
                item.add_marker(pytest.mark.xfail(reason=marker.args[0], strict=True))
    if tested == "stock":
        config.hook.pytest_deselected(items=[item for item in items if not _suits_stock(item)])
        items[:] = filter(_suits_stock, items)


def _suits_stock(item: pytest.Item) -> bool:
    fixtures = getattr(item, "fixturenames", ())
    return item.path.is_relative_to(_BEHAVIOUR) and "minion_class" in fixtures


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.stash[_LOG_STARTS] = {node: len(node.log) for node in Node.recent}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        for node in Node.recent:
            start = item.stash.get(_LOG_STARTS, {}).get(node, 0)
            if lines := node.log[start:].splitlines()[-_LOG_LINES_SHOWN:]:
                report.sections.append((f"log of {node.name}", "\n".join(lines)))
    if report.when == "teardown":
        Node.recent[:] = [node for node in Node.recent if not node.closed]
    return report


def pytest_unconfigure() -> None:
    for node in Node.recent:
        node.close()


@pytest.fixture(scope="session")
def minion_class(pytestconfig: pytest.Config) -> type[Minion]:
    """The kind of minion that `--minion` chose."""
    return _MINIONS[pytestconfig.getoption("minion")]


@pytest.fixture(scope="session")
def shared_master() -> Iterator[Callable[[str], Master]]:
    """Gives the shared master of a release, started on first use. Leave its settings alone."""
    masters: dict[str, Master] = {}
    with ExitStack() as stack:

        def get(version: str) -> Master:
            if version not in masters:
                masters[version] = stack.enter_context(Master(version)).start()
            return masters[version]

        yield get


@pytest.fixture(scope="session")
def master(shared_master: Callable[[str], Master]) -> Master:
    """The shared master of the latest release."""
    return shared_master(LATEST)


@pytest.fixture(params=SERIES)
def each_master(request: pytest.FixtureRequest, shared_master: Callable[[str], Master]) -> Master:
    """Runs the test with the shared master of each series."""
    return shared_master(request.param)


@pytest.fixture(scope="session")
def minion(master: Master, minion_class: type[Minion]) -> Iterator[Minion]:
    """A running minion of `master` with default settings. Leave it as you found it."""
    with minion_class(master, id="shared") as shared:
        yield shared.start()


@pytest.fixture
def cleanup() -> Iterator[ExitStack]:
    """Closes what is entered into it when the test ends."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_master(cleanup: ExitStack) -> Callable[..., Master]:
    """Makes a `Master` for this test alone. It is not started."""

    def make(*args: Any, **options: Any) -> Master:
        return cleanup.enter_context(Master(*args, **options))

    return make


@pytest.fixture
def make_minion(cleanup: ExitStack, minion_class: type[Minion]) -> Callable[..., Minion]:
    """Makes a `Minion` for this test alone. It is not started."""

    def make(*args: Any, **options: Any) -> Minion:
        return cleanup.enter_context(minion_class(*args, **options))

    return make


@pytest.fixture(scope="session")
def oracle() -> Iterator[Oracle]:
    """An `Oracle` with default settings. Leave it as you found it."""
    with Oracle() as shared:
        yield shared


@pytest.fixture
def make_oracle(cleanup: ExitStack) -> Callable[..., Oracle]:
    """Makes an `Oracle` for this test alone."""

    def make(*args: Any, **options: Any) -> Oracle:
        return cleanup.enter_context(Oracle(*args, **options))

    return make


@pytest.fixture
def make_machine(cleanup: ExitStack) -> Callable[..., Machine]:
    """Makes a `Machine` for this test alone. It is not started."""

    def make(*args: Any, **options: Any) -> Machine:
        return cleanup.enter_context(Machine(*args, **options))

    return make


@pytest.fixture
def machine(make_machine: Callable[..., Machine]) -> Machine:
    """A Debian system under systemd, freshly booted for this test."""
    return make_machine().start()


@pytest.fixture
def clock(tmp_path_factory: pytest.TempPathFactory) -> Clock:
    """Give its `env` to a minion."""
    return Clock(tmp_path_factory.mktemp("clock"))
