"""Pinch beside the stock minion and CFEngine, in one run. Started by tests/bench."""
