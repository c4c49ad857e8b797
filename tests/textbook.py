"""Slow, plain twins of the likelihood and the posterior, which share no algebra with the engines."""

import numpy as np
from scipy import linalg, special
from scipy.stats import qmc

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.model.priors.beliefs import Components, GammaPrecision, Known, SdBound
from breeding_sim.model.priors.splits import default_alpha
from breeding_sim.model.priors.trees import Dirichlet, leaves


def effects_covariance(structure, parameters):
    """Every Kronecker product, written out."""
    blocks = []
    for covariance in structure.at(parameters):
        inner = covariance.levels.inner.times(np.eye(covariance.levels.inner.size))
        blocks.append(np.kron(covariance.matrix, np.kron(covariance.levels.outer, inner)))
    return linalg.block_diag(*blocks)


def projection(covariance, fixed):
    inverse = np.linalg.inv(covariance)
    return inverse - inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)


def restricted_deviance(covariance, fixed, response):
    information = fixed.T @ np.linalg.solve(covariance, fixed)
    logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    return logs + response @ projection(covariance, fixed) @ response


def relationship_of(term):
    if term.scores is not None:
        return term.scores @ term.scores.T
    return np.eye(term.size) if term.relationship is None else term.relationship


class Plain:
    """The textbook formulas in the space of the records, for many rows of variances at once."""

    def __init__(self, model, variances):
        records = model.records
        self.model, self.variances, fixed = model, variances, records.fixed
        kernels = [relationship_of(term)[np.ix_(term.level, term.level)] for term in model.terms]
        covariance = np.tensordot(variances, [*kernels, np.diag(1 / records.weights)], axes=1)
        inverse = np.linalg.inv(covariance)
        self.fixed_covariance = np.linalg.inv(fixed.T @ inverse @ fixed)
        self.fixed_mean = self.fixed_covariance @ fixed.T @ inverse @ records.response
        self.projection = inverse - inverse @ fixed @ self.fixed_covariance @ fixed.T @ inverse
        self.squares = self.projection @ records.response @ records.response
        self.log_determinant = np.linalg.slogdet(covariance)[1]
        self.restricted_log_determinant = self.log_determinant - np.linalg.slogdet(self.fixed_covariance)[1]

    def moments(self, name):
        if name == "fixed":
            return self.fixed_mean, np.einsum("pii->pi", self.fixed_covariance)
        chosen = GENETIC_TERMS if name == "genetic" else (name,)
        terms = [(index, term) for index, term in enumerate(self.model.terms) if term.name in chosen]
        prior = sum(self.variances[:, index, None, None] * relationship_of(term) for index, term in terms)
        cross = prior[:, :, terms[0][1].level]
        gain = cross @ self.projection
        return gain @ self.model.records.response, np.einsum("pii->pi", prior) - (gain * cross).sum(axis=2)


def _tree_shares(node, uniforms, model):
    if isinstance(node, str):
        return {node: 1.0}
    if isinstance(node, Dirichlet):
        alpha = node.alpha or default_alpha(len(node.children))
        gammas = np.array([special.gammaincinv(alpha, next(uniforms)) for _ in node.children])
        shares = gammas / gammas.sum(axis=0)
    else:
        (partition,) = (part for part in model.prior.partitions if part.first == leaves(node.children[0]))
        first = np.clip(partition.proportion.quantile(next(uniforms)), 0, 1 - 1e-7)
        shares = first, 1 - first
    return {
        name: share * within
        for child, share in zip(node.children, shares, strict=True)
        for name, within in _tree_shares(child, uniforms, model).items()
    }


def prior_draws(model, count, seed=0):
    """Variances from the stated prior, or under Jeffreys' prior shares; whether it is that; log weights."""
    uniforms = iter(qmc.Sobol(2 * len(model.names), rng=seed).random(count).T + 2.0**-31)
    stated = model.belief.spelt_out(model.names, model.least_squares.trait_variance)
    if not isinstance(stated, Components):
        total = 1 if stated.total is None else (np.log(next(uniforms)) / stated.total.rate) ** 2
        shares = _tree_shares(stated.root, uniforms, model)
        return np.column_stack([total * shares[name] for name in model.names]), stated.total is None, 0
    columns, log_weights = [], 0
    for name, per_effect in zip(model.names, [*(t.variance_per_effect for t in model.terms), 1], strict=True):
        match stated.bounds[name]:
            case SdBound(rate=rate):
                columns.append((np.log(next(uniforms)) / rate) ** 2)
            case GammaPrecision(shape=shape, rate=rate):
                drawn = per_effect * rate / special.gammaincinv(shape, (root := next(uniforms)) ** 4)
                columns.append(np.minimum(drawn, 1e8))  # larger ones have no weight, and make V singular
                log_weights = 3 * np.log(root)  # the long tail is oversampled
            case Known(variance=variance):
                columns.append(np.full(count, variance))
    return np.column_stack(columns), False, log_weights


class PlainPosterior:
    """Draws of the prior, weighted by the likelihood."""

    def __init__(self, model, count=2**14):
        variances, jeffreys, log_weights = prior_draws(model, count)
        self.plain, degrees = Plain(model, variances), model.least_squares.degrees_of_freedom
        fit = degrees * np.log(self.plain.squares) if jeffreys else self.plain.squares
        self.weights = special.softmax(log_weights - (self.plain.restricted_log_determinant + fit) / 2)
        self.scales = self.plain.squares / (degrees - 2) if jeffreys else np.ones(count)
        self.mean_variances = dict(zip(model.names, (self.weights * self.scales) @ variances, strict=True))

    def mean_and_sd(self, name):
        means, variances = self.plain.moments(name)
        mean = self.weights @ means
        return mean, np.sqrt(self.weights @ ((means - mean) ** 2 + self.scales[:, None] * variances))
