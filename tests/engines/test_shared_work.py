"""Methods that share work on a dataset give what they would alone, at the cost that they would have."""

import gc
import weakref
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from small_models import model_of, trial

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.attempts import cpu_seconds
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.quadrature.rays import Ray
from breeding_sim.model import shared_work
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.terms import Relatives

METHODS = [
    *("A-tree", "A-comp", "AD-tree-expert", "AD-comp", "AD-REML", "ADX-tree", "ADX-tree-opposite"),
    {"name": "finer", "like": "ADX-comp", "options": {"tolerance": 2e-4}},
]


def numbers_of(method, data):
    fit = estimator_for(resolve_method(method)).fit(data, rng=None)
    values = [part.ravel() for value in fit.values.values() for part in (value.means, value.sds)]
    return np.hstack([*values, fit.variances["additive"].mean, *fit.diagnostics.values()]).tobytes()


def test_results_do_not_depend_on_what_was_fitted_before():
    alone = [numbers_of(method, trial(3, lines=30)) for method in METHODS]
    for step in (1, -1):
        data = trial(3, lines=30)
        assert [numbers_of(method, data) for method in METHODS[::step]] == alone[::step]


@pytest.mark.parametrize(("room", "shares"), [(shared_work.MOST_NUMBERS, True), (0, False)])
def test_priors_share_rays_while_there_is_room(room, shares, monkeypatch):
    data, made, make = trial(3), [], Ray.__init__
    monkeypatch.setattr(shared_work, "MOST_NUMBERS", room)
    monkeypatch.setattr(Ray, "__init__", lambda *arguments: made.append(make(*arguments)))
    numbers_of("A-tree", data)
    numbers_of("A-comp", data)
    assert len(made) == (1 if shares else 2)


def test_changed_data_never_meet_old_work():
    data = trial(3)
    before = numbers_of("AD-tree", data)
    swapped = replace(
        data, relationships={**data.relationships, "dominance": data.relationships["epistasis"]}
    )
    assert numbers_of("AD-tree", swapped) != before
    data.records.response[0] += 1
    changed = numbers_of("AD-tree", data)
    fresh = Dataset.one_record_each(data.records.response.copy(), data.relationships)
    assert changed == numbers_of("AD-tree", fresh) != before


def test_work_lasts_until_its_data_go_or_others_come():
    def kept_by(data):
        numbers_of("AD-tree", data)
        return weakref.ref(model_of("AD-tree", data).rotated)

    first, second = trial(1), trial(2)
    of_first = kept_by(first)
    assert of_first() is not None
    of_second = kept_by(second)
    del second
    gc.collect()
    assert of_first() is None
    assert of_second() is None


def test_large_models_and_those_with_candidates_keep_their_own(monkeypatch):
    data = trial(1)
    model, candidates = model_of("A-tree", data), {"additive": Relatives(np.ones((20, 1)), np.ones(1))}
    assert model.rotated is model_of("A-comp", data).rotated
    assert model.rotated is not replace(model, candidates=candidates).rotated
    monkeypatch.setattr(shared_work, "MOST_LEVELS", 19)
    assert model.rotated is not model_of("A-comp", data).rotated


def test_reused_work_is_charged_once_to_each_fit(monkeypatch):
    data = trial(1)
    with monkeypatch.context() as patch:
        patch.setattr(shared_work.time, "process_time", count(step=1000).__next__)
        model_of("A-tree", data).shared.get("costly", lambda: "first", numbers=1)
    start, shared = cpu_seconds(), model_of("A-comp", data).shared
    assert [shared.get("costly", lambda: "again", numbers=1) for _ in range(3)] == 3 * ["first"]
    assert round(cpu_seconds() - start, -3) == 1000
