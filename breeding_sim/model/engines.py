"""All that the rest of the package knows of each engine. A new one is a module in engines/, and a row here.

Code is named and not imported, so that methods can be checked and studies planned without loading it.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal


@dataclass(frozen=True)
class EntryPoint:
    module: str  # within breeding_sim.engines
    name: str

    @property
    def full_module(self) -> str:
        return f"breeding_sim.engines.{self.module}"

    def load(self) -> Any:
        return resolve_name(f"{self.full_module}:{self.name}")


@dataclass(frozen=True, kw_only=True)
class Engine:
    """An engine that `takes` a model has the function `fit(model, options, rng)`.

    For the others, `fit(options, progress)` makes an estimator of the markers, or of the records alone.
    A user's estimator takes anything.
    """

    takes: Literal["model", "markers", "records", "anything"]
    fit: EntryPoint
    options: EntryPoint | None = None  # its class of settings
    warm_up: EntryPoint | None = None  # compiles what parallel jobs would each compile
    takes_prior: bool = False
    takes_scores: bool = False  # can fit principal components without making a matrix of them
    takes_chromosomes: bool = False  # fits a variance for each, and no other model
    takes_layers: bool = False  # several traits, environments, fields, pedigrees, or no relationships
    runs_stan: bool = False
    options_for_estimates: tuple[tuple[str, Any], ...] = ()  # that spare work where no sd is wanted
    loadings: EntryPoint | None = None  # like `fit`, for the estimates alone
    iterates: bool = False  # `loadings` also takes a model without matrices
    # For 100 lines, with one, two and three genetic terms, on the machine of docs/performance.md.
    seconds: tuple[float, float, float] = (5.0, 5.0, 5.0)

    @property
    def modules(self) -> tuple[str, ...]:
        """These, and what they import, decide its fits."""
        return tuple(entry.full_module for entry in (self.fit, self.options, self.loadings) if entry)

    @property
    def is_quick(self) -> bool:
        """Quick engines share most of their work on a trial, so in a study they share their jobs."""
        return max(self.seconds) < 0.1


_QUADRATURE_WARM_UP = EntryPoint("quadrature.grid", "prepare")


def _newton(likelihood: str) -> Engine:
    return Engine(
        takes="model",
        fit=EntryPoint("likelihood.newton", f"fit_{likelihood}"),
        options=EntryPoint("likelihood.newton", "NewtonOptions"),
        warm_up=_QUADRATURE_WARM_UP,  # their intervals come from it
        takes_layers=True,
        options_for_estimates=(("variances_as_known", True),),
        loadings=EntryPoint("likelihood.loadings", likelihood),
        iterates=likelihood == "restricted",
        seconds=(0.008, 0.02, 0.045),
    )


def _stan(module: str, options: str) -> Engine:
    return Engine(
        takes="model",
        fit=EntryPoint(module, "fit"),
        options=EntryPoint("stan.options", options),
        warm_up=EntryPoint(module, "prepare"),
        takes_prior=True,
        runs_stan=True,
    )


def _bayesr(module: str, estimator: str, options: str) -> Engine:
    return Engine(
        takes="markers",
        fit=EntryPoint(module, estimator),
        options=EntryPoint("bayesr.options", options),
        warm_up=EntryPoint("bayesr.one_step", "prepare"),
    )


ENGINES = {
    "quadrature": Engine(
        takes="model",
        fit=EntryPoint("quadrature.engine", "fit"),
        options=EntryPoint("quadrature.options", "QuadratureOptions"),
        warm_up=_QUADRATURE_WARM_UP,
        takes_prior=True,
        takes_scores=True,
        takes_layers=True,
        options_for_estimates=(("effective_draws", 50),),
        loadings=EntryPoint("quadrature.loadings", "posterior_mean"),
        iterates=True,
        seconds=(0.003, 0.007, 0.025),
    ),
    "chromosomes": Engine(
        takes="model",
        fit=EntryPoint("chromosomes.engine", "fit"),
        options=EntryPoint("chromosomes.engine", "ChromosomeOptions"),
        takes_prior=True,
        takes_scores=True,
        takes_chromosomes=True,
        options_for_estimates=(("effective_draws", 50),),
        seconds=(2.0, 2.0, 2.0),
    ),
    "stan": _stan("stan.marginal", "StanOptions"),
    "stan-latent": _stan("stan.latent", "LatentStanOptions"),
    "reml": _newton("restricted"),
    "ml": _newton("full"),
    "ml-lbfgs": Engine(
        takes="model",
        fit=EntryPoint("likelihood.lbfgs", "fit"),
        options=EntryPoint("likelihood.lbfgs", "LbfgsOptions"),
        seconds=(0.005, 0.014, 0.022),
    ),
    "phenotype": Engine(
        takes="records", fit=EntryPoint("phenotype", "PhenotypeSelection"), seconds=(0, 0, 0)
    ),
    "bayesr": _bayesr("bayesr.one_step", "BayesR", "BayesROptions"),
    "bayesr-two-step": _bayesr("bayesr.two_step", "TwoStepBayesR", "TwoStepOptions"),
    "own": Engine(takes="anything", fit=EntryPoint("own", "OwnEstimator"), seconds=(0.3, 0.3, 0.3)),
}
