"""Refusing, before any fit, data and methods that do not go together."""

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.methods import Method
from breeding_sim.model.model import build_model, check_engine
from breeding_sim.model.priors.beliefs import Tree
from breeding_sim.model.priors.trees import leaves


def check_loaded(data: object) -> None:
    if isinstance(data, Dataset):
        raise InputError(
            "This takes what load_data returns. To fit a bare dataset, such as a simulated trial's, use "
            "estimator_for(method).fit(dataset, rng=...)."
        )


def check_suits(method: Method, data: Dataset) -> None:
    """Refuse what a method would have to ignore: choices that the data give no use."""
    records = data.records
    check_engine(method, data)
    if method.shared_residual and not records.environment:
        raise InputError("A shared residual variance is one for all environments, and the data have none.")
    needs = {
        "interaction_share": ("environments", records.environment),
        "maternal_share": ("a maternal effect", data.maternal),
        "field_share": ("a field", records.position is not None),
    }
    stated = method.prior.model_dump(exclude_defaults=True) if method.prior else {}
    for guess, (needed, is_there) in needs.items():
        if not is_there and stated.get(guess) is not None:
            raise InputError(f"A guess of the {guess.replace('_', ' ')} needs {needed}.")
    _check_tree(method, data)


def _check_tree(method: Method, data: Dataset) -> None:
    """Refuse a user's tree that names a term which the data do not have.

    Built-in priors adapt to the terms. Pruning a user's tree would change the guesses at its other splits.
    """
    if not isinstance(method.prior, Tree):
        return
    available = build_model(method, data).names
    reasons = {
        "dominance": "the records cannot show it: the lines are inbred, or ready matrices lack dominance",
        "individual": "no individual has repeated records, or dominance stands for a hybrid's own effect",
    }
    for term in leaves(method.prior.root):
        if term not in available:
            reason = reasons.get(term, f"the terms are {listed(available, 20)}")
            raise InputError(f"The tree names {term}, but {reason}. Take {term} out of the tree.")
