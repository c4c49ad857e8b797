"""A picture of a method's prior, before anything is fitted."""

from io import BytesIO
from typing import NoReturn

from matplotlib.figure import Figure

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.load import LoadedData
from breeding_sim.errors import InputError
from breeding_sim.evaluation.method_choice import DEFAULT_METHOD, choose_method, default_for
from breeding_sim.model.methods import Method
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.priors.beliefs import Tree
from breeding_sim.model.priors.component_prior import ComponentPrior
from breeding_sim.model.priors.tree_prior import TreePrior, tree_prior
from breeding_sim.report.prior_plots import components_plot, proportions_plot
from breeding_sim.report.style import figure_style


def plot_prior(method: Method | str | None = None, data: LoadedData | Dataset | None = None) -> Figure:
    """Draw a method's prior: the density of each proportion of variance, or the bound on each sd.

    Args:
        method: A method or its name. Without one, ADX-tree-broad.
        data: PC splits and bounds depend on the data. Other priors need them only to show the data's own
            terms.
    """
    default = default_for(data) if isinstance(data, LoadedData) else DEFAULT_METHOD
    method = method if isinstance(method, Method) else choose_method(method, default=default)
    prior = _prior_of(method, data.dataset if isinstance(data, LoadedData) else data)
    with figure_style():
        if isinstance(prior, TreePrior):
            figure = proportions_plot({method.label: prior})
        elif isinstance(prior, ComponentPrior):
            figure = components_plot({method.label: prior})
        else:
            raise InputError(f"{method.name} has a Gamma prior or a known variance, which cannot be drawn.")

    def as_png() -> bytes:
        figure.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()

    # A notebook shows only pyplot's figures by itself.
    vars(figure)["_repr_png_"] = as_png
    return figure


def _prior_of(method: Method, data: Dataset | None) -> Prior:
    def ask_for_data() -> NoReturn:
        raise InputError(f"The prior of {method.name} depends on the data, so give them too.")

    if method.prior is None:
        raise InputError(f"{method.name} has no prior.")
    if data is not None:
        return build_model(method, data).prior
    stated = method.prior.spelt_out((*method.terms, "residual"), trait_variance=1)
    return tree_prior(stated, stated.terms, ask_for_data) if isinstance(stated, Tree) else ask_for_data()
