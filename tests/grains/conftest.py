from collections.abc import Callable

import pytest

from grains.machine import Device, Machine

pytest.register_assert_rewrite("grains.comparison")


@pytest.fixture
def build(tmp_path_factory: pytest.TempPathFactory) -> Callable[[Device], Machine]:
    """Lays out a device."""
    return lambda device: Machine(device, tmp_path_factory.mktemp("device"))
