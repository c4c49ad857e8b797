"""How a step chooses among its candidates, and the models of one year that help it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams
from breeding_sim.simulate.accounts import Accounts
from breeding_sim.simulate.base_population import Founders
from breeding_sim.simulate.history import History
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.ranking import best_families, best_individuals, best_of_each_family
from breeding_sim.simulate.scheme import Scheme
from breeding_sim.simulate.season import Ranking
from breeding_sim.simulate.selection import Selector, TrainedModel, shortlisted
from breeding_sim.simulate.steps import PHENOTYPE, RANDOM, TRUTH, ModelOptions, ModelStep, PopulationStep


@dataclass(frozen=True, eq=False)
class Chooser:
    """Of one year. A model is trained when it is first asked, and ranks the same candidates only once."""

    scheme: Scheme
    founders: Founders
    year: int
    history: History
    selectors: Mapping[str, Selector]
    accounts: Accounts
    rankings: dict[str, Ranking] = field(default_factory=dict)  # by step; of several cycles, the last
    _models: dict[str, TrainedModel] = field(default_factory=dict)
    _estimates: dict[tuple[str, Population], Ranking] = field(default_factory=dict)

    def choose(
        self, name: str, step: PopulationStep, candidates: Population, stream: Streams
    ) -> tuple[Population, Floats | None]:
        """The chosen, and their criterion if they were ranked."""
        candidates = self._eligible(step, candidates)
        if not step.ranks:
            return candidates, None
        candidates = shortlisted(candidates, step.shortlist)
        criterion, _ = self.rankings[name] = self._weighed(step.criteria, candidates, stream)
        if step.by:
            criterion = _without_ties(criterion, stream)
        if step.families:
            places = best_families(candidates, step.families, criterion)
            candidates, criterion = candidates[places], criterion[places]
        if step.best:
            places = best_individuals(candidates, step.kept_of(len(candidates)), criterion, step.per_family)
        elif step.per_family:
            places = best_of_each_family(candidates, step.per_family, criterion)
        else:
            return candidates, criterion
        return candidates[places], criterion[places]

    def _eligible(self, step: PopulationStep, candidates: Population) -> Population:
        if step.named:
            named = self.founders.ids_named(step.named)
            if not len(candidates := candidates[np.isin(candidates.ids, named)]):
                raise InputError(f"None of the candidates is a founder named {' or '.join(step.named)}.")
        if step.sex and not len(candidates := candidates[candidates.sexes == step.sex]):
            raise InputError(f"No candidate is of sex {step.sex}. The key males gives the founders sexes.")
        if step.first and step.first > len(candidates):
            raise InputError(f"Cannot take the first {step.first} of {len(candidates)} individuals.")
        return candidates[: step.first] if step.first else candidates

    def _weighed(self, criteria: Mapping[str, float], candidates: Population, stream: Streams) -> Ranking:
        parts = [weight * np.array(self._rank(by, candidates, stream)) for by, weight in criteria.items()]
        return Ranking(*sum(parts[1:], parts[0]))

    def _rank(self, by: str, candidates: Population, stream: Streams) -> Ranking:
        if isinstance(model := self.scheme.get(by), ModelStep):
            if (by, candidates) not in self._estimates:
                self._estimates[by, candidates] = self._by_model(by, model, candidates, stream)
            return self._estimates[by, candidates]
        if by == RANDOM:
            return Ranking(stream(RANDOM).random(len(candidates)), candidates.genetic_values)
        if by.startswith(f"{TRUTH} "):
            return Ranking(*[candidates.measured_values(by.removeprefix(f"{TRUTH} "))] * 2)
        if candidates.plots is None:
            raise InputError(
                "The candidates have no phenotypes. Take them from a trial, or select by a model."
            )
        trait = candidates.trait.name if by == PHENOTYPE else by
        return Ranking(candidates.phenotypes_of(trait), candidates.measured_values(trait))

    def _by_model(self, name: str, model: ModelStep, candidates: Population, stream: Streams) -> Ranking:
        index = model.index or {model.trait or candidates.trait.name: 1.0}
        history, traits = None, candidates.measured_traits
        if model.records:
            history = self.history.as_of(self.year, model.training, model.years)
            if not history.traits >= index.keys():  # a young programme does what it can without a model
                tested = all(map(candidates.has_phenotypes, index))
                return self._weighed(index if tested else {RANDOM: 1.0}, candidates, stream)
            traits = history.testcross.traits if history.testcross else candidates.traits
        elif candidates.plots is None:
            raise InputError(
                f"The candidates have no phenotypes to train {name} on. Name trials in its records."
            )
        if name not in self._models:
            options = model.model_dump(include=set(ModelOptions.model_fields))
            self._models[name] = TrainedModel(self.selectors[model.selector], history, index, **options)
        self.accounts.genotype(name, self._models[name].genotyped_ids(candidates))
        merits = [
            weight * candidates.values(traits[candidates.trait_number(one)]) for one, weight in index.items()
        ]
        return Ranking(self._models[name].values(candidates, rng=stream("model")), np.sum(merits, axis=0))


def _without_ties(criterion: Floats, stream: Streams) -> Floats:
    """Broken at random, or the first families would take them all."""
    if len(np.unique(criterion)) == len(criterion):
        return criterion
    return criterion + 1e-12 * (np.abs(criterion).max() or 1) * stream("ties").random(len(criterion))
