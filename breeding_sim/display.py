"""How public objects show themselves: one line of text, and in a notebook a table under it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # planning a study must not import pandas
    import pandas as pd


class Displayed(ABC):
    """A dataclass needs `repr=False` to keep this one."""

    @abstractmethod
    def _headline(self) -> str:
        """A few words, such as `40 individuals, 60 markers`."""

    @abstractmethod
    def _table(self) -> pd.DataFrame | Mapping[str, Any]:
        """A data frame, or its columns. A long one is cut in the middle."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame(self._table()).to_html(
            max_rows=12, max_cols=12, index=False, float_format="%.4g"
        )
        return f"<p>{escape(repr(self)[1:-1])}</p>{table}"
