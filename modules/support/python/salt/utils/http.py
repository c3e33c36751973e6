"""Requests, by way of the agent."""

from __future__ import annotations

from typing import Any

from .._pinch.dunders import salt


def query(url: str, method: str = "GET", opts: Any = None, **kwargs: Any) -> Any:
    return salt["http.query"](url, method=method, **kwargs)
