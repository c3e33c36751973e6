"""What Pinch offers in place of Salt, to the Python files of a state tree."""

from ._pinch.imports import submodule_getter

__getattr__ = submodule_getter(__name__)
