"""The reference pages are what the code gives. Making one fails if a key or a name lacks its description."""

import pytest

from breeding_sim.simulate.circumstances import Budget
from docs.reference.generate import python_names, study_file
from docs.reference.generate.__main__ import FOLDER, PAGES
from docs.reference.generate.docstrings import Undescribed


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_up_to_date(name):
    assert (FOLDER / name).read_text(encoding="utf-8") == PAGES[name](), "Run `make reference`."


def test_a_key_without_a_description_is_caught():
    class Indexed(Budget):
        """A budget that grows."""

        inflation: float = 0

    with pytest.raises(Undescribed, match=r"Indexed\.inflation"):
        study_file.section(Indexed)


@pytest.mark.parametrize(
    ("docstring", "complaint"),
    [
        (None, "has no docstring"),
        ("Keep the best of `population`.", "does not explain count"),
        ("Keep the `count` best of `population`.\n\nArgs:\n    by: The criterion.", "has no parameter by"),
    ],
)
def test_a_function_that_is_not_explained_is_caught(docstring, complaint):
    def keep(population, count): ...

    keep.__doc__ = docstring
    with pytest.raises(Undescribed, match=complaint):
        python_names.entry(keep)
