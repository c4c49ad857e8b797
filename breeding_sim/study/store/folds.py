"""The records of a cross-validation in the store, parsed and kept once for all repeats and folds.

A fit job cuts its own folds from them.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset, Grouping, Truth
from breeding_sim.data.effect_checks import check_effects
from breeding_sim.data.markers import Markers
from breeding_sim.data.panel_file import save_panel
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.evaluation.folds import assign_folds, by_trait, each_fold
from breeding_sim.files import atomic_path, write_text
from breeding_sim.seeds import random_stream
from breeding_sim.study.sources.base import Account, Case, Needs, SourceFolder
from breeding_sim.study.store.individuals import bare_panel, check_size, matrices_of, save_individuals
from breeding_sim.study.store.layout import PANEL, RECORDS, SIMULATED_RECORDS, matrix_name


@dataclass(frozen=True, eq=False)
class LabelledPhenotypes(Phenotypes):
    """Records that no file stands behind. In place of its table they have `labels` to fold by."""

    labels: Mapping[str, Grouping]

    def grouping(self, term: str) -> Grouping:
        return self.labels[term]

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """From its fields as JSON holds them."""
        fields: dict[str, Any] = {"trait": stored["trait"], "table": None}
        fields |= {name: np.asarray(stored[name]) for name in ("individual", "response", "weights")}
        fields["covariates"] = {name: np.asarray(values) for name, values in stored["covariates"].items()}
        for name in ("factors", "random", "labels"):
            fields[name] = {term: _grouping(one) for term, one in stored[name].items()}
        structure: dict[str, Callable] = {
            "traits": _grouping,
            "plot": np.asarray,
            "position": np.asarray,
            "environment": str,
            "permanent": bool,
            "of_crosses": bool,
        }
        fields |= {name: read(stored[name]) for name, read in structure.items() if stored[name] is not None}
        return cls(**fields)


@dataclass(frozen=True, eq=False)
class FoldedTrial:
    name: str
    phenotypes: Phenotypes
    notes: Sequence[str] = ()
    truth: Truth | None = None
    stream: Sequence[str] = ()  # names its random folds; without any, they are those of `cross_validate`
    choices: Mapping[str, Any] = field(default_factory=dict)  # those of `Dataset` that go with the records
    lower_is_better: bool = False

    @classmethod
    def simulated(
        cls,
        name: str,
        records: pd.DataFrame,
        ids: Sequence[str],
        truth: Truth,
        scheme: FoldScheme,
        *,
        trait: str,
        factors: Sequence[str] = (),
        covariates: Sequence[str] = (),
        random: Sequence[str] = (),
    ) -> Self:
        """`records` has a column `id`, and those that are named. They are sorted as a file's would be."""
        individual = pd.Index(ids).get_indexer(records["id"])
        codes = [_levels(records, term).codes for term in (*factors, *random)]
        keys = [individual, *codes, *(records[column] for column in (*reversed(covariates), trait))]
        order = np.lexsort(keys[::-1])
        records = records.iloc[order]
        phenotypes = LabelledPhenotypes(
            trait=trait,
            table=None,  # type: ignore[arg-type]
            individual=individual[order],
            response=records[trait].to_numpy(),
            weights=np.ones(len(records)),
            covariates={column: records[column].to_numpy(float) for column in covariates},
            factors={term: _levels(records, term) for term in factors},
            random={term: _levels(records, term) for term in random},
            labels={term: _levels(records, term) for term in scheme.columns if not scheme.file},
        )
        note = (
            f"Simulated {counted(len(records), 'record')} of {counted(len(set(individual)), 'individual')}."
        )
        with naming_trial(name):
            return cls(name, phenotypes, [note, *check_effects(phenotypes)], truth, [name])

    def folds(self, scheme: FoldScheme, seed: int, repeat: int, ids: Sequence[str]) -> Grouping:
        rng = random_stream(seed, "folds", repeat, *self.stream)
        return assign_folds(scheme, repeat, self.phenotypes, ids, rng)


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """All that folds are cut from."""

    markers: Markers | None
    trials: Sequence[FoldedTrial]
    notes: Sequence[str]
    disclaimer: str = ""
    matrices: Mapping[str, Floats] = field(default_factory=dict)  # if reading has built them already
    table: pd.DataFrame | None = None  # of simulated records, for the user to look at
    without_markers: Dataset | None = None  # the individuals, where markers do not relate them

    @property
    def ids(self) -> tuple[str, ...]:
        individuals = self.markers.genotypes if self.markers else self.without_markers
        assert individuals is not None
        return individuals.ids


@contextmanager
def naming_trial(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Trial {name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Description:
    """All of a `Material` but its genotypes, checked and as it is stored."""

    notes: Sequence[str]
    disclaimer: str
    trials: Sequence[FoldedTrial]

    @classmethod
    def of(cls, material: Material, scheme: FoldScheme, seed: int) -> Self:
        trials = [_checked(trial, scheme, seed, material.ids) for trial in material.trials]
        return cls(material.notes, material.disclaimer, trials)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        stored = json.loads(text)
        return cls(stored["notes"], stored["disclaimer"], list(map(_trial, stored["trials"])))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.from_json((folder / RECORDS).read_bytes())

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist) + "\n"

    def account(self) -> Account:
        of_trials = [f"Trial {trial.name}: {' '.join(trial.notes)}" for trial in self.trials]
        return Account(notes=[*self.notes, *of_trials], disclaimer=self.disclaimer)

    def wholes(self, genotyped: Dataset, replicate: int) -> Iterator[Case]:
        """Each trial with all its records. As copies of `genotyped`, they share its principal components."""
        for trial in self.trials:
            whole = replace(genotyped, records=trial.phenotypes.records(), **trial.choices)
            yield Case(replicate, trial.name, {"trial": trial.name}, whole, trial.truth)

    def folds(
        self, genotyped: Dataset, replicate: int, scheme: FoldScheme, seed: int, repeat: int
    ) -> Iterator[Case]:
        scheme = scheme.model_copy(update={"file": None})
        for trial, whole in zip(self.trials, self.wholes(genotyped, replicate), strict=True):
            folds = trial.folds(scheme, seed, repeat, genotyped.ids)
            for fold, training, held_out in each_fold(whole.dataset, trial.phenotypes, folds):
                for trait, part in by_trait(held_out, training, trial.name, trial.lower_is_better).items():
                    name = f"{trait} in {trial.name}" if part.trait and self.trials[1:] else trait
                    keys = whole.keys | {"trial": name, "fold": fold}
                    yield whole._replace(
                        name=f"{name}, fold {fold}", keys=keys, dataset=training, held_out=part
                    )


def store_material(
    material: Material, scheme: FoldScheme, folder: SourceFolder, needs: Needs, verify: Callable[[], None]
) -> None:
    markers, matrices = material.markers, material.matrices
    check_size(markers, needs)
    if markers:
        matrices = matrices or matrices_of(markers, needs)
    description = Description.of(material, scheme, folder.seed)
    too_many = len(material.ids) > limits.MAX_INDIVIDUALS
    stood_for = markers.possible_terms(needs.terms) if markers and too_many else ()
    # All are written aside first, as the folder may hold the data of earlier fits.
    with ExitStack() as pending:
        records = pending.enter_context(atomic_path(folder.path / RECORDS))
        records.write_text(description.to_json(), encoding="utf-8")
        panel = pending.enter_context(atomic_path(folder.path / PANEL))
        if markers:
            save_panel(bare_panel(markers), panel)
        elif material.without_markers:
            save_individuals(material.without_markers, panel)
        for term in needs.terms:
            # In place of a matrix, 0 says that there is no such term, and 1 that the markers stand for it.
            np.save(
                pending.enter_context(atomic_path(folder.path / matrix_name(term))),
                matrices.get(term, np.full(1, float(term in stood_for))),
            )
        verify()
    store_table(material, folder.path)


def store_table(material: Material, folder: Path) -> None:
    if material.table is not None:
        write_text(folder / SIMULATED_RECORDS, material.table.to_csv(index=False, lineterminator="\n"))


def _checked(trial: FoldedTrial, scheme: FoldScheme, seed: int, ids: Sequence[str]) -> FoldedTrial:
    """As it is stored: with the folds that columns give, so that no later job reads a user's file."""
    with naming_trial(trial.name):
        folds = [trial.folds(scheme, seed, repeat, ids) for repeat in range(1, scheme.repeats(None) + 1)]
    labels = dict(zip(scheme.columns, folds, strict=False))
    fields: dict[str, Any] = vars(trial.phenotypes) | {"table": None, "labels": labels}
    return replace(trial, phenotypes=LabelledPhenotypes(**fields))


def _trial(stored: dict[str, Any]) -> FoldedTrial:
    if truth := stored["truth"]:
        truth = Truth(
            {effect: np.array(values) for effect, values in truth["values"].items()},
            truth["residual_variance"],
        )
    phenotypes = LabelledPhenotypes.from_stored(stored["phenotypes"])
    return replace(FoldedTrial(**stored), phenotypes=phenotypes, truth=truth)


def _grouping(stored: Mapping[str, Any]) -> Grouping:
    return Grouping(tuple(stored["levels"]), np.asarray(stored["codes"]))


def _levels(records: pd.DataFrame, term: str) -> Grouping:
    """Of a column, or the combinations of `a:b`, sorted as text."""
    columns = [column.strip().lower() for column in term.split(":")]
    if absent := [column for column in columns if column not in records]:
        raise InputError(
            f"The simulated records have no column {absent[0]}. They have {listed(records.columns)}."
        )
    codes, levels = pd.MultiIndex.from_frame(records[columns].astype(str)).factorize(sort=True)
    return Grouping(tuple(map(":".join, levels)), codes)
