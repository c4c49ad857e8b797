"""Writes the reference pages from the code: `make reference`."""

from pathlib import Path

from . import python_names, study_file

PAGES = {"study-file.md": study_file.page, "python.md": python_names.page}
FOLDER = Path(__file__).parent.parent

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page(), encoding="utf-8")
