"""Fixtures for testing the link against a mock master."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import pytest

from harness import PinchMinion
from harness.relay import Relay
from link.mock_master import MockMaster

_HURRIED = {"acceptance_wait_time": 0.1, "recon_default": 100, "recon_max": 400}


@pytest.fixture
def make_mock(cleanup: ExitStack) -> Callable[..., MockMaster]:
    return lambda *args: cleanup.enter_context(closing(MockMaster(*args)))


@pytest.fixture
def mock(make_mock: Callable[..., MockMaster]) -> MockMaster:
    return make_mock()


@pytest.fixture
def make_relay(cleanup: ExitStack) -> Callable[..., Relay]:
    return lambda *args, **kwargs: cleanup.enter_context(closing(Relay(*args, **kwargs)))


@pytest.fixture
def make_agent(mock: MockMaster, cleanup: ExitStack) -> Callable[..., PinchMinion]:
    """Makes a minion of `mock` that retries quickly. It is not started."""

    def make(master: str | list[str] = "127.0.0.1", **options: Any) -> PinchMinion:
        options = {"file_client": "remote", "master_port": mock.port, **_HURRIED, **options}
        agent = cleanup.enter_context(PinchMinion(**options))
        agent.configure(master=master)
        return agent

    return make


@pytest.fixture
def join(mock: MockMaster, make_agent: Callable[..., PinchMinion]) -> Callable[..., PinchMinion]:
    """Starts a minion of `mock`, and waits until it answers."""

    def start(**options: Any) -> PinchMinion:
        agent = make_agent(**options).start()
        mock.wait_for_subscriptions(1)
        assert mock.run("test.ping") is True
        return agent

    return start
