from reference import manifests
from reference.__main__ import FOLDER, generated


def test_the_generated_pages_are_current():
    texts = generated()
    stale = [path for path, text in texts.items() if not path.exists() or path.read_text() != text]
    stale += set(FOLDER.iterdir()) - texts.keys()
    assert not [path.name for path in stale], "run tests/write-reference"


def test_every_function_and_state_is_documented():
    undocumented = [
        f"{module.name}.{entry.name}"
        for module in manifests.standard_modules()
        for table in module.tables
        for entry in table.entries
        if table.role in ("functions", "states") and not entry.doc
    ]
    assert not undocumented
