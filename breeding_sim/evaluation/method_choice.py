"""From what a user says (names, guesses, a tree, an engine) to methods."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from breeding_sim.data.load import LoadedData
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.methods import BAYESIAN_ENGINES, ComponentChoice, Method, resolve_method
from breeding_sim.model.priors.beliefs import Guesses, Ridge, Tree, read_tree
from breeding_sim.model.structure.layout import has_layers

DEFAULT_METHOD = "ADX-tree-broad"
OWN_TREE = "own-tree"
_MOST_RECORDS_WITH_DOMINANCE = 4000
_ENGINES = tuple(name for name in BAYESIAN_ENGINES if not ENGINES[name].takes_chromosomes)  # to choose among


def default_for(data: LoadedData) -> str:
    """Each further matrix makes a structured model many times slower, and its individual effect stands in."""
    dataset = data.dataset
    if dataset.products:
        return "AD-tree-broad" if "dominance" in dataset.products else "A-tree-broad"
    if not (has_layers(dataset) or data.hybrids):
        return DEFAULT_METHOD
    affordable = data.hybrids or len(dataset.records) <= _MOST_RECORDS_WITH_DOMINANCE
    return "AD-tree-broad" if "dominance" in dataset.relationships and affordable else "A-tree-broad"


def choose_method(
    name: str | None = None,
    *,
    guesses: Mapping[str, float | None] | None = None,
    tree: Tree | Path | str | None = None,
    engine: str | None = None,
    shared_residual: bool = False,
    components: int | None = None,
    default: str = DEFAULT_METHOD,
) -> Method:
    """A built-in method with your guesses, or the model of a whole tree.

    Args:
        name: The built-in method's name.
        guesses: Any of `heritability`, `additive_share`, `dominance_share`, `interaction_share`,
            `maternal_share` and `field_share`. `None` means "no guess".
        tree: A whole tree or its file, in place of `name`.
        engine: Another engine for a posterior: `quadrature`, `stan` or `stan-latent`.
        shared_residual: Give all environments one residual variance.
        components: The most components that a BPCRR method takes for its additive term.
        default: The method without a `name` or a `tree`.
    """
    if name is not None and tree is not None:
        raise InputError("A tree states the whole model, so give either a tree or a method.")
    names = [] if name is None else [name]
    return choose_methods(
        names,
        guesses=guesses,
        tree=tree,
        engine=engine,
        shared_residual=shared_residual,
        components=components,
        default=default,
    )[0]


def choose_methods(
    names: Sequence[str] = (),
    *,
    guesses: Mapping[str, float | None] | None = None,
    tree: Tree | Path | str | None = None,
    engine: str | None = None,
    shared_residual: bool = False,
    components: int | None = None,
    default: str = DEFAULT_METHOD,
) -> list[Method]:
    """The named methods, then `own-tree` if there is a tree; with neither, the default method.

    Each guess and the engine go to the methods that can take them. One that none can take is an error.
    """
    if own := [name for name in names if ":" in name]:
        raise InputError(
            f"{own[0]} is an estimator of your own. To cross-validate it on your files, name it in a study "
            "with a source of kind files: `breeding-sim init trials FILE` writes one to edit."
        )
    methods = [resolve_method(name) for name in dict.fromkeys(names)]
    if tree is not None:
        methods.append(_method_of(tree if isinstance(tree, Tree) else read_tree(Path(tree))))
    methods = methods or [resolve_method(default)]
    chosen = listed(method.name for method in methods)
    guesses = dict(guesses or {})
    Guesses.parse(guesses, origin="A guess")
    for guess in guesses:
        if not any(_takes_guess(method, guess) for method in methods):
            raise InputError(f"{chosen} has no use for a guess of the {guess.replace('_', ' ')}.")
    if components is not None and not any(method.components for method in methods):
        raise InputError(f"{chosen} has no principal components. The bpcrr methods have.")
    if components is not None and components < 1:
        raise InputError(f"The number of principal components must be at least 1, not {components}.")
    methods = [_with_count(method, components) for method in methods]
    if engine is not None and engine not in _ENGINES:
        raise InputError(
            f"There is no engine {engine!r}. The engines are {listed(_ENGINES)}; "
            "REML and ML are methods, such as A-REML."
        )
    if engine is not None and not any(method.engine in _ENGINES for method in methods):
        raise InputError(f"{chosen} has no choice of engine.")
    return [_changed(method, guesses, engine, shared_residual) for method in methods]


def _method_of(tree: Tree) -> Method:
    return resolve_method({"name": OWN_TREE, "prior": tree})


def _with_count(method: Method, count: int | None) -> Method:
    if count is None or method.components is None:
        return method
    stated = method.components.model_dump() | {"count": count}
    choice = ComponentChoice.parse(stated, origin=f"The components of {method.name}")
    return method.model_copy(update={"components": choice})


def _takes_guess(method: Method, guess: str) -> bool:
    if isinstance(method.prior, Ridge):
        return guess == "heritability" and method.prior.additive == "fixed"
    fewest_terms = {"additive_share": 2, "dominance_share": 3}.get(guess, 1)
    return isinstance(method.prior, Guesses) and len(method.terms) >= fewest_terms


def _changed(
    method: Method, guesses: Mapping[str, float | None], engine: str | None, shared_residual: bool
) -> Method:
    changes: dict[str, Any] = {"shared_residual": True} if shared_residual else {}
    if isinstance(method.prior, Guesses):
        changes["prior"] = method.prior.model_copy(update=guesses)
    elif "heritability" in guesses and _takes_guess(method, "heritability"):
        held = {"additive": "fixed", "heritability": guesses["heritability"]}
        changes["prior"] = Ridge.parse(held, origin=f"The guess for {method.name}")
    if engine is not None and method.engine in _ENGINES:
        changes["engine"] = engine
    return method.model_copy(update=changes)
