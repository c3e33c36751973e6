"""Ways to a real master that can fail."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import Master
from harness.network import Network
from harness.relay import Way


@pytest.fixture
def make_way(cleanup: ExitStack) -> Callable[..., Way]:
    def make(master: Master, bytes_per_second: int | None = None) -> Way:
        return cleanup.enter_context(
            closing(Way(master.port, master.publish_port, bytes_per_second))
        )

    return make


@pytest.fixture
def way(make_way: Callable[..., Way], master: Master) -> Way:
    return make_way(master)


@pytest.fixture
def network(cleanup: ExitStack, tmp_path: Path) -> Network:
    return Network(cleanup, tmp_path)
