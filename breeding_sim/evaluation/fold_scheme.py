"""How records are to be cut into folds. Studies are planned with this, so it imports nothing heavy."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from breeding_sim.errors import InputError
from breeding_sim.settings import Settings

DEFAULT_FOLDS = 5
HoldOut = Literal["lines", "cells", "environments"]


class FoldScheme(Settings):
    """How records are cut into folds: at random, or by the levels of columns."""

    count: int | None = Field(default=None, ge=2, strict=True)
    """The number of random folds, which are new in each repeat. Default: `5`, but environments are held out
    one at a time.
    """
    columns: tuple[str, ...] = ()
    """Columns of the records, or of `file`, whose levels are the folds. Each column is one repeat."""
    file: Path | None = None
    """A table that holds those columns, with a row for each individual or cell."""
    hold_out: HoldOut = "lines"
    """What random folds are made of. A cell is one individual in one environment or, without environments, in
    one trait.
    """

    @model_validator(mode="after")
    def _one_way_to_fold(self) -> Self:
        if self.count is not None and (self.columns or self.file):
            raise ValueError("give either a number of random folds, or columns that hold the folds")
        if self.hold_out != "lines" and (self.columns or self.file):
            raise ValueError("give either what to hold out, or columns that hold the folds")
        if self.file and not self.columns:
            raise ValueError("a fold file needs the name of at least one of its columns")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("a fold column is named twice")
        return self

    @property
    def described(self) -> str:
        """One repeat of random folds."""
        if self.hold_out == "environments" and self.count is None:
            return "folds of one environment each"
        return (
            f"{self.count or DEFAULT_FOLDS} random folds of {self.hold_out.replace('lines', 'individuals')}"
        )

    def repeats(self, wanted: int | None) -> int:
        """By default, one repeat of random folds, or one for each column."""
        if wanted is None:
            return len(self.columns) or 1
        if wanted < 1:
            raise InputError("A cross-validation needs at least one repeat.")
        if self.hold_out == "environments" and self.count is None and wanted > 1:
            raise InputError("Each environment is held out once, so there can be only one repeat.")
        if self.columns and wanted > len(self.columns):
            raise InputError(
                f"Each fold column is one repeat, so there can be only {len(self.columns)}, not {wanted}."
            )
        return wanted
