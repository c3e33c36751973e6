"""Writes the module reference and the table of coverage. `tests/write-reference` runs it."""
