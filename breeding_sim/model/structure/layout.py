"""Which terms a dataset's traits, environments, fields and pedigree call for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, GxE, Records
from breeding_sim.errors import InputError
from breeding_sim.model.structure.covariances import (
    Dense,
    Descent,
    Field,
    Independent,
    Kronecker,
    Relationship,
)
from breeding_sim.model.structure.layered import Factors, Layer, LayeredTerm, Unit, cells_of
from breeding_sim.model.structure.structure import Structure
from breeding_sim.model.terms import Relatives, Term

MOST_UNSTRUCTURED = 12  # layers of one term
MOST_FACTOR_ANALYTIC = 40
MOST_COMPONENTS = 2000
MOST_GRID = 1000  # rows, or columns, of one field
TWO_FACTORS_FROM = 6  # environments
_MARGIN = 2  # rows and columns around a field, for records that are held out

_individual = attrgetter("individual")


def has_layers(data: Dataset) -> bool:
    """Whether the data need more than one variance for each term, or have no matrix."""
    records = data.records
    stated = (records.trait, records.environment, records.position, data.pedigree)
    return data.unrelated or any(part is not None for part in stated)


@dataclass(frozen=True, eq=False)
class Layout:
    data: Dataset
    shared_residual: bool = False

    def structure(self, matrices: Sequence[Term], candidates: Mapping[str, Relatives | Floats]) -> Structure:
        """`matrices` are the genetic terms that have one."""
        data, related = self.data, self._relationships(matrices, candidates)
        if data.unrelated and not self._repeated:
            raise InputError(
                "Without genotypes or a pedigree, some individuals need several records: otherwise their "
                "values cannot be told from the residual."
            )
        if taken := {"field", "maternal"} & data.records.groupings.keys():
            raise InputError(
                f"A random effect cannot be called {min(taken)} in this model. Rename its column."
            )
        terms = [term for name, relationship in related.items() for term in self._genetic(name, relationship)]
        terms += [*self._non_marker(), *self._groupings(), *self._fields(), *self._residuals()]
        index = np.eye(self._traits)[0] if data.index is None else np.array(data.index, float)
        extra = next(iter(related.values())).size - len(data.ids)
        structure = Structure(data.records, tuple(terms), len(data.ids), index, extra)
        _check_size(structure)
        _check_visible(structure)
        return structure

    @cached_property
    def _traits(self) -> int:
        trait = self.data.records.trait
        return len(trait.levels) if trait else 1

    @cached_property
    def _environments(self) -> list[int]:
        """Those with records, if there are several."""
        recorded = np.unique(cells_of(self.data.records)[0]).tolist()
        return recorded if len(recorded) > 1 else []

    @cached_property
    def _form(self) -> GxE | None:
        """Two environments have one covariance, so no factor can simplify it."""
        form = (self.data.gxe or "common") if self._environments else None
        return "unstructured" if form == "factor" and len(self._environments) == 2 else form

    @cached_property
    def _plot(self) -> Integers:
        records = self.data.records
        return np.arange(len(records)) if records.plot is None else records.plot

    @cached_property
    def _repeated(self) -> bool:
        return len(np.unique(self._plot)) > len(np.unique(self.data.records.individual))

    @cached_property
    def _replicated(self) -> bool:
        """Whether any individual has several plots in one environment."""
        records = self.data.records
        cells = cells_of(records)[0] * len(self.data.ids) + records.individual
        return len(np.unique(self._plot)) > len(np.unique(cells))

    @property
    def _has_non_marker(self) -> bool:
        return self._repeated and self.data.records.permanent and not self.data.unrelated

    @property
    def _residual_spans_environments(self) -> bool:
        """With one plot in a cell, unstructured non-marker effects and the residual are one matrix."""
        return self._form == "unstructured" and self._has_non_marker and not self._replicated

    def _layers(self, name: str, environments: Sequence[int | None] = (None,)) -> tuple[Layer, ...]:
        return tuple(Layer(name, trait, place) for trait in range(self._traits) for place in environments)

    def _layers_in(self, name: str, environment: int | None, rows: np.ndarray) -> tuple[Layer, ...]:
        traits = np.unique(cells_of(self.data.records)[1][rows]).tolist()
        return tuple(Layer(name, trait, environment) for trait in traits)

    def _relationships(
        self, matrices: Sequence[Term], candidates: Mapping[str, Relatives | Floats]
    ) -> dict[str, Relationship]:
        data = self.data
        if data.pedigree is not None:
            acting = [data.records.individual, *([self._dam(data.records)] if data.maternal else [])]
            return {"additive": Descent(data.pedigree, np.setdiff1d(np.concatenate(acting), [-1]))}
        if data.unrelated:
            return {"additive": Independent(len(data.ids))}
        related: dict[str, Relationship] = {}
        for term in matrices:
            assert term.relationship is not None
            dense = Dense(np.ascontiguousarray(term.relationship, float))
            related[term.name] = (
                dense.extended(term.relatives(candidates[term.name])) if candidates else dense
            )
        return related

    def _dam(self, records: Records) -> Integers:
        assert self.data.pedigree is not None
        return self.data.pedigree.dam[records.individual]

    def _genetic(self, name: str, relationship: Relationship) -> list[LayeredTerm]:
        """The interaction of dominance and epistasis is left to the non-marker term or the residual."""
        if name != "additive":
            main = self._of_individuals(name, relationship)
            # Unless neither can hold it: a hybrid's replicates would then count as independent tests.
            needs_own = name == "dominance" and self._form and self._replicated and not self._has_non_marker
            return [main, self._interaction(main, relationship)] if needs_own else [main]
        terms = self._across_environments(name, relationship)
        if not self.data.maternal:
            return terms
        if (self._dam(self.data.records) < 0).all():
            raise InputError("A maternal effect needs records of individuals whose dams are known.")
        direct, layers = terms[0], self._layers("maternal")
        if direct.environments:
            return [*terms, LayeredTerm(layers, direct.levels, {"maternal": self._dam}, "other")]
        locate = {**direct.locate, "maternal": self._dam}
        return [LayeredTerm(direct.layers + layers, direct.levels, locate, "other"), *terms[1:]]

    def _non_marker(self) -> list[LayeredTerm]:
        if not self._has_non_marker or self._residual_spans_environments:
            return []
        return self._across_environments("individual", Independent(len(self.data.ids)))

    def _of_individuals(self, name: str, relationship: Relationship) -> LayeredTerm:
        return LayeredTerm(
            self._layers(name), Kronecker.copies(relationship), {name: _individual}, "individual"
        )

    def _interaction(self, main: LayeredTerm, relationship: Relationship) -> LayeredTerm:
        assert self.data.records.environment is not None
        copies = Kronecker.copies(relationship, len(self.data.records.environment.levels))
        return LayeredTerm(main.layers, copies, {main.name: partial(_cell, relationship.size)}, "cell")

    def _across_environments(self, name: str, relationship: Relationship) -> list[LayeredTerm]:
        main = self._of_individuals(name, relationship)
        # What is peculiar to a cell shows only in its replicates, or in relatives.
        specific = self._replicated or not isinstance(relationship, Independent)
        if self._form is None or (self._form == "common" and not specific):
            return [main]
        if self._form == "common":
            return [main, self._interaction(main, relationship)]
        if np.unique(cells_of(self.data.records), axis=1).shape[1] < self._traits * len(self._environments):
            raise InputError(
                f"The {self._form} form of genotype × environment needs records of every trait in every "
                "environment. Use the common form."
            )
        layered = replace(main, layers=self._layers(name, self._environments))
        if self._form == "unstructured":
            if not specific:
                raise InputError(
                    "Without genotypes, a pedigree or replicates within environments, the records cannot "
                    "show a free covariance between these environments. Use the common form."
                )
            return [layered]
        # Each trait brings a factor, which may act on the later traits too.
        free = np.repeat(np.tri(self._traits, dtype=bool), len(self._environments), axis=0)
        if name == "additive" and self._traits == 1 and len(self._environments) >= TWO_FACTORS_FROM:
            free = np.tile(free, 2)
        return [replace(layered, factors=Factors(free, specific))]

    def _groupings(self) -> list[LayeredTerm]:
        return [
            LayeredTerm(
                self._layers(name),
                Kronecker.copies(Independent(len(grouping.levels))),
                {name: partial(_group, name)},
                "other",
            )
            for name, grouping in self.data.records.groupings.items()
        ]

    def _trials(self, separate: bool) -> list[tuple[int | None, np.ndarray]]:
        """Each environment with a mask of its records, or all records as one."""
        records = self.data.records
        if separate and self._environments:
            return [(place, cells_of(records)[0] == place) for place in self._environments]
        return [(None, np.ones(len(records), bool))]

    def _fields(self) -> list[LayeredTerm]:
        records = self.data.records
        if records.position is None:
            return []
        terms = []
        for place, own in self._trials(separate=True):
            corner = records.position[own].min(axis=0) - _MARGIN
            rows, columns = (records.position[own].max(axis=0) + _MARGIN + 1 - corner).tolist()
            if max(rows, columns) > MOST_GRID + 2 * _MARGIN:
                raise InputError(
                    f"A field spans more than {MOST_GRID:,} rows or columns, which is the limit."
                )
            locate = partial(_on_grid, cells_of(records)[0][own][0], corner, (rows, columns))
            layers = self._layers_in("field", place, own)
            terms.append(LayeredTerm(layers, Field((rows, columns)), {"field": locate}, "other"))
        return terms

    def _residuals(self) -> list[LayeredTerm]:
        if self._residual_spans_environments:
            if self.shared_residual:
                raise InputError(
                    "One residual for all environments does not go with unstructured non-marker effects, "
                    "unless there are replicates. Drop one of the two."
                )
            term = self._of_individuals("residual", Independent(len(self.data.ids)))
            return [replace(term, layers=self._layers("residual", self._environments))]
        terms = []
        for place, own in self._trials(separate=not self.shared_residual):
            plots = np.unique(self._plot[own])
            levels = Kronecker.copies(Independent(len(plots)))
            locate = partial(self._among_plots, plots)
            unit: Unit = "other" if self._replicated else "cell"
            terms.append(
                LayeredTerm(self._layers_in("residual", place, own), levels, {"residual": locate}, unit)
            )
        return terms

    def _among_plots(self, plots: Integers, records: Records) -> Integers:
        """Further records share a plot with those of the fit only if they name it."""
        are_fitted = records.response is self.data.records.response
        plot = self._plot if are_fitted else records.plot
        if plot is None:
            return np.full(len(records), -1)
        return np.where(np.isin(plot, plots), np.searchsorted(plots, plot), -1)


def _cell(individuals: int, records: Records) -> Integers:
    return cells_of(records)[0] * individuals + records.individual


def _group(name: str, records: Records) -> Integers:
    return records.groupings[name].codes


def _on_grid(environment: int, corner: Integers, shape: tuple[int, int], records: Records) -> Integers:
    assert records.position is not None
    plots = np.ravel_multi_index(tuple((records.position - corner).T), shape, mode="clip")
    return np.where(cells_of(records)[0] == environment, plots, -1)


def _check_size(structure: Structure) -> None:
    for term in structure.terms:
        most = MOST_FACTOR_ANALYTIC if term.factors else MOST_UNSTRUCTURED
        if len(term.layers) > most:
            form = "A factor-analytic" if term.factors else "An unstructured"
            advice = (
                "Use a simpler form of genotype × environment" if term.environments else "Fit fewer traits"
            )
            raise InputError(
                f"{form} covariance takes at most {most} traits × environments, and the {term.name} term "
                f"has {len(term.layers)}. {advice}."
            )
    if (count := structure.components[-1].stop) > MOST_COMPONENTS:
        raise InputError(
            f"The model has {count:,} variances and covariances; the limit is {MOST_COMPONENTS:,}. "
            "Give the environments one residual, or fit fewer of them."
        )


def _check_visible(structure: Structure) -> None:
    """A draw of a term's effects lies in the span of the fixed effects only if all its draws do."""
    roots, rng = np.sqrt(structure.records.weights), np.random.default_rng(0)
    basis = roots[:, np.newaxis] * structure.standardised.fixed
    for term, part in zip(structure.terms, structure.effects, strict=True):
        if isinstance(term.levels, Kronecker) and not term.is_residual:
            effects = term.levels.times(rng.standard_normal((*term.shape, 1))).ravel()
            drawn = roots * (structure.design[:, part] @ effects)
            if np.linalg.norm(drawn - basis @ (drawn @ basis)) <= 1e-7 * np.linalg.norm(drawn):
                raise InputError(f"The {term.name} term cannot be told apart from the fixed effects.")
