"""Cross-validating methods on a user's own data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from breeding_sim.arrays import Integers
from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.load import LoadedData
from breeding_sim.data.names import repeated
from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for, prepare
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_fits import FoldFit, judge_fold
from breeding_sim.evaluation.fold_scheme import DEFAULT_FOLDS, FoldScheme
from breeding_sim.evaluation.folds import assign_folds, by_trait, each_fold
from breeding_sim.evaluation.method_choice import default_for
from breeding_sim.evaluation.suitability import check_loaded, check_suits
from breeding_sim.evaluation.weights import check_weights
from breeding_sim.model.fit import Estimator, Status
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.progress import Progress, no_progress
from breeding_sim.model.structure.layout import has_layers
from breeding_sim.scoring.fold_metrics import FOLD_METRICS
from breeding_sim.scoring.metrics import RANKING_FAMILIES
from breeding_sim.scoring.predictions import HeldOut, Predictions
from breeding_sim.scoring.summaries import Rule, compare_pairs, summarise
from breeding_sim.seeds import random_stream

MOST_FITS = 100_000
_EFFECTIVE_DRAWS = 200


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Displayed):
    """What `cross_validate` found. docs/cross-validation.md lists the columns of the tables."""

    data: LoadedData
    """What was cut into folds."""
    methods: tuple[Method, ...]
    """The methods, without any estimators of your own."""
    scheme: FoldScheme
    """How the folds were made."""
    assignments: tuple[Grouping, ...]
    """Each record's fold, by repeat."""
    lower_is_better: bool
    """Whether the lowest values count as the best."""
    seed: int
    """The seed of the folds and fits."""
    folds: pd.DataFrame
    """The scores, with a row for each method, repeat and fold."""
    predictions: pd.DataFrame
    """A row for each method, repeat and record."""
    environments: pd.DataFrame | None
    """A row for each method, repeat, fold and environment. `None` without environments."""

    @cached_property
    def scores(self) -> pd.DataFrame:
        """`folds` in the form of a study's scores, with each trait as a trial."""
        prefix = self.folds["trait"] + ", " if "trait" in self.folds else ""
        fits = self.folds.rename(columns={"repeat": "replicate"}).assign(
            scenario="base",
            trial=self.folds.get("trait", self.data.phenotypes.trait),
            dataset=prefix + "fold " + self.folds["fold"],
            stable=(self.folds["status"] == Status.OK).astype(float),
        )
        keys = ["scenario", "replicate", "dataset", "method", "status", "message", "trial", "fold"]
        scores = fits.melt(keys, ["stable", "cpu_seconds", *FOLD_METRICS], var_name="metric")
        methods = pd.Categorical(scores["method"], fits["method"].unique())  # in the order that was asked for
        return scores.assign(method=methods).dropna(subset="value")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each method's mean scores over its stable fits, as from `summarise`."""
        means = summarise(self.scores, FOLD_METRICS, rules=[Rule.STABLE])
        return self._by_trait(means.drop(columns=["scenario", "rule"]))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The differences between methods, as from `compare_pairs`."""
        pairs = compare_pairs(self.scores, [metric for metric in FOLD_METRICS if metric in RANKING_FAMILIES])
        return self._by_trait(pairs.drop(columns="scenario"))

    def _by_trait(self, table: pd.DataFrame) -> pd.DataFrame:
        return (
            table.rename(columns={"trial": "trait"}) if "trait" in self.folds else table.drop(columns="trial")
        )

    @property
    def design(self) -> str:
        """The records and their folds, in words."""
        scheme, records, repeats = self.scheme, self.data.summary.records, len(self.assignments)
        folds = f"{counted(repeats, 'repeat')} of {scheme.described}"
        if scheme.columns:
            folds = f"the folds of {listed(scheme.columns[:repeats])}"
            folds += f" in {scheme.file.name}" if scheme.file else ""
        individuals = counted(records.recorded_individuals, "individual")
        return f"{counted(records.used, 'record')} of {individuals}, in {folds}"

    def save(self, out: Path | str) -> Path:
        """Write the tables and the report in the folder `out`, and return the report's path."""
        from breeding_sim.evaluation.cross_validation_report import write_cross_validation

        return write_cross_validation(self, out)

    def _headline(self) -> str:
        return f"{self.data.phenotypes.trait}, {self.design}"

    def _table(self) -> pd.DataFrame:
        from breeding_sim.report.comparison.means import standard_table
        from breeding_sim.report.comparison.scores import Comparison

        return standard_table(Comparison(scores=self.scores)).fillna("–")


def cross_validate(
    data: LoadedData,
    methods: str | Method | Sequence[str | Method] | None = None,
    *,
    estimators: Mapping[str, Estimator] | None = None,
    folds: FoldScheme | int = DEFAULT_FOLDS,
    repeats: int | None = None,
    lower_is_better: bool = False,
    seed: int = 1,
    cores: int = 1,
    progress: Progress = no_progress,
) -> CrossValidation:
    """Hold out each fold in turn, fit every method to the rest, and score its predictions.

    Args:
        data: What `load_data` returned.
        methods: One or several methods, or their names. Without any, the default for such data.
        estimators: Estimators of your own to add, by name.
        folds: A `FoldScheme`, or a number of random folds of individuals.
        repeats: How often the folds are drawn. By default once, or once for each column of folds.
        lower_is_better: Score selection on the lowest values, as `evaluate` would rank them.
        seed: Decides the folds, and whatever the fits draw.
        cores: The fits to run at once. No result depends on it.
        progress: Called with how many fits are done, and of how many.
    """
    check_loaded(data)
    if cores < 1:
        raise InputError("A cross-validation needs at least one core.")
    if seed < 0:
        raise InputError(f"A seed is a whole number from 0 up, not {seed}.")
    methods = default_for(data) if methods is None else methods
    methods = [methods] if isinstance(methods, str | Method) else methods
    resolved = tuple(resolve_method(method) if isinstance(method, str) else method for method in methods)
    resolved = tuple(map(_with_fewer_draws, resolved)) if has_layers(data.dataset) else resolved
    named = _estimators(resolved, estimators or {}, data.dataset)
    scheme = folds if isinstance(folds, FoldScheme) else FoldScheme.parse({"count": folds}, origin="folds")
    if data.dataset.unrelated and scheme.hold_out == "lines" and not scheme.columns and not estimators:
        raise InputError(
            "Nothing predicts an unrelated individual whose records are all held out. Hold out cells or "
            "environments (option hold_out), or the levels of a column such as the replicate."
        )
    repeats, assignments = scheme.repeats(repeats), []
    for repeat in range(1, repeats + 1):
        rng = random_stream(seed, "folds", repeat)
        assignments.append(assign_folds(scheme, repeat, data.phenotypes, data.dataset.ids, rng))
        if len(named) * len(assignments[-1].levels) * repeats > MOST_FITS:
            raise InputError(
                f"These methods, folds and repeats need more than {MOST_FITS:,} fits, the limit."
            )
    check_weights(data.dataset, data.phenotypes)
    prepare(resolved)
    for method in resolved:
        if method.components or method.needs_components:
            build_model(method, data.dataset)  # decomposes once, or each worker would do so for each fold

    total = len(named) * sum(len(assigned.levels) for assigned in assignments)
    rows, predictions, environments = [], [], []
    finished = Parallel(cores, return_as="generator")(_tasks(data, named, assignments, lower_is_better, seed))
    for done, ((name, repeat, fold), parts) in enumerate(finished, start=1):
        for trait, held_out, fit in parts:
            keys = {"method": name, "repeat": repeat, "fold": fold}
            if data.phenotypes.traits:
                keys["trait"] = trait
            sizes = {"individuals": len(set(data.phenotypes.individual[held_out])), "records": len(held_out)}
            rows.append(keys | dict.fromkeys(FOLD_METRICS, np.nan) | sizes | _outcome(fit))
            environments += [
                {**keys, "environment": place, **own} for place, own in fit.by_environment.items()
            ]
            if fit.predictions is not None:
                predictions.append(pd.DataFrame(keys | _record_columns(data, held_out, fit.predictions)))
        progress(done, total)
    if not predictions:
        raise InputError(f"Every fit failed. The first said: {rows[0]['message']}")
    order = list(named)
    return CrossValidation(
        data,
        resolved,
        scheme,
        tuple(assignments),
        lower_is_better,
        seed,
        _in_order(pd.DataFrame(rows), order),
        _in_order(pd.concat(predictions), order),
        _in_order(pd.DataFrame(environments), order) if environments else None,
    )


def _with_fewer_draws(method: Method) -> Method:
    """Scores need the values, which settle with fewer draws than the variances do."""
    if method.engine != "quadrature":
        return method
    return method.model_copy(update={"options": {"effective_draws": _EFFECTIVE_DRAWS, **method.options}})


def _estimators(
    methods: Sequence[Method], own: Mapping[str, Estimator], dataset: Dataset
) -> dict[str, Estimator]:
    if not methods and not own:
        raise InputError("A cross-validation needs at least one method.")
    if twice := repeated([*(method.name for method in methods), *own]):
        raise InputError(f"More than one method is called {listed(twice)}.")
    for method in methods:
        check_suits(method, dataset)
    return {**{method.name: estimator_for(method) for method in methods}, **own}


def _tasks(
    data: LoadedData,
    estimators: Mapping[str, Estimator],
    assignments: Sequence[Grouping],
    lower_is_better: bool,
    seed: int,
) -> Iterator[tuple]:
    for repeat, assigned in enumerate(assignments, start=1):
        for fold, training, held_out in each_fold(data.dataset, data.phenotypes, assigned):
            parts = by_trait(held_out, training, data.phenotypes.trait, lower_is_better)
            for name, estimator in estimators.items():
                yield delayed(_fit_fold)((name, repeat, fold), estimator, training, parts, seed)


def _fit_fold(
    key: tuple[str, int, str],
    estimator: Estimator,
    training: Dataset,
    parts: Mapping[str, HeldOut],
    seed: int,
) -> tuple[tuple[str, int, str], list[tuple[str, Integers | None, FoldFit]]]:
    """One fit serves every trait."""
    # The number of threads changes the order of sums, and with it the last digits.
    with threadpool_limits(1):
        fit, seconds = attempt_fit(estimator, training, random_stream(seed, "fit", *key))
        return key, [
            (trait, own.source, judge_fold(fit, seconds, training, own)) for trait, own in parts.items()
        ]


def _outcome(fit: FoldFit) -> dict[str, object]:
    return {"status": Status(fit.status).value, "message": fit.message, **fit.metrics}


def _record_columns(data: LoadedData, records: np.ndarray, predictions: Predictions) -> dict[str, object]:
    phenotypes, places = data.phenotypes, {}
    if environments := data.dataset.records.environment:
        places["environment"] = np.take(environments.levels, environments.codes[records])
    return {
        "id": [data.dataset.ids[individual] for individual in phenotypes.individual[records]],
        **places,
        "line": phenotypes.table.take(records.tolist()).lines,
        "observed": phenotypes.response[records],
        "predicted": predictions.mean,
        "unseen_effect": predictions.level,
        "predicted_sd": predictions.sd,
        "genetic": predictions.genetic,
        **({"merit": predictions.merit} if places or phenotypes.traits else {}),
        "corrected": phenotypes.response[records] - predictions.correction,
        "crps": predictions.crps,
    }


def _in_order(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return table.sort_values(
        "method", key=lambda column: column.map(names.index), kind="stable", ignore_index=True
    )
