"""The interpreter's half of the module `python`."""
