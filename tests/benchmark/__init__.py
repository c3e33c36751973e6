"""Pinch beside the stock minion, on one master and in one run. Started by tests/bench."""
