"""The helpers that custom modules import."""

from .._pinch.imports import submodule_getter

__getattr__ = submodule_getter(__name__)
