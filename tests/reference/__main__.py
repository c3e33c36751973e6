"""Brings the generated pages up to date with the debug build."""

from pathlib import Path

from harness.programs import PROJECT
from reference import coverage, manifests, pages

FOLDER = PROJECT / "docs/reference"


def generated() -> dict[Path, str]:
    modules = manifests.standard_modules()
    texts = {FOLDER / pages.page_name(module): pages.page(module) for module in modules}
    texts[FOLDER / "README.md"] = pages.index(modules)
    texts[PROJECT / "docs/coverage.md"] = coverage.page(modules)
    return texts


def main() -> None:
    texts = generated()
    FOLDER.mkdir(exist_ok=True)
    for path in set(FOLDER.glob("*.md")) - texts.keys():
        path.unlink()
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
