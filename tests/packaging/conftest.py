"""These take cross builds, so they run only when named: by `.ci/run` and by `packaging/prove`."""

collect_ignore = ["test_emulated.py", "proof"]
