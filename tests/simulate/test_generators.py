"""A programme written in Python, as a generator of years."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulate import plain, small
from simulate.small import BANK

from breeding_sim.errors import InputError
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.verbs import phenotype, pool
from breeding_sim.simulate.wheat import run_programme


class OwnProgramme(WheatProgramme):
    @property
    def has_own_scheme(self):
        return True


def run(scheme, selectors=None, **trials):
    """The default stages would need more founders than there are."""
    content = small.programme().model_dump(include={"founders", "genome"})
    settings = OwnProgramme(**content, years=3, trials={"stage": "field", "years": [2], **trials})
    return run_programme(settings, BANK, np.random.default_rng(1), scheme=scheme, selectors=selectors or {})


def grown(lines, rng, replicates=4):
    return phenotype(lines, residual_variance=2, replicates=replicates, rng=rng)


def yearly(make):
    return lambda founders, rng: (make(founders, rng) for _ in range(3))


def test_a_generator_needs_no_trials():
    content = small.programme().model_dump(include={"founders", "genome"}) | {"years": 3}
    found = run_programme(content, BANK, scheme=yearly(lambda founders, rng: {"parents": founders}))
    assert (found.years.year.tolist(), found.trials) == ([1, 2, 3], ())


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/programmes-in-python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec("\n".join([examples[0], *(one for one in examples if "def gblup" in one)]), names := {})
    assert (tmp_path / "programme/trials/year6/truth.csv").is_file()
    assert names["on_gblup"].years.parents_accuracy[1:].between(0, 1).all()
    years, [trial] = names["run"].years, names["run"].trials
    assert years.dh_mean_g.iloc[-1] > years.dh_mean_g[0] + 1
    assert (trial.name, trial.lines, trial.truth.residual_variance) == ("year6", 200, 3)
    assert list(trial.dataset.relationships) == ["additive", "epistasis"]


def test_statistics_and_trials_describe_what_the_scheme_yields():
    fields = []

    def scheme(founders, rng):
        yield {"parents": founders}
        while True:
            fields.append(grown(founders[2:], rng))
            yield {"parents": founders, "field": fields[-1]}

    programme = run(scheme)
    years, [trial], field = programme.years.set_index("year"), programme.trials, fields[0]
    assert len(fields) == 2
    assert years.field_mean_g.isna().tolist() == [True, False, False]
    assert "parents_cor_y_g" not in years
    values, frequency = plain.values(field.trait, field.dosages("qtl")), field.dosages("qtl").mean(axis=0) / 2
    assert_allclose(
        years.loc[2, ["field_mean_g", "field_var_g", "field_exp_het", "field_cor_y_g"]],
        [
            values.mean(),
            values.var(),
            np.mean(2 * frequency * (1 - frequency)),
            np.corrcoef(values, field.phenotypes)[0, 1],
        ],
    )
    assert_array_equal(trial.phenotypes, field.phenotypes)
    assert trial.truth.residual_variance == 0.5


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        (lambda founders, rng: iter([{"parents": founders}]), "stopped after 1 of its 3"),
        (lambda founders, rng: {"field": founders}, "returned a value of type dict"),
        (yearly(lambda founders, rng: founders), "of type Population"),
        (yearly(lambda founders, rng: {}), "no stage"),
        (yearly(lambda founders, rng: {"field": 1.5}), "float under 'field'"),
        (yearly(lambda founders, rng: {"field": founders[:0]}), "no individuals"),
        (yearly(lambda founders, rng: {"plot": founders}), "year 2 the programme yielded only 'plot'"),
        (yearly(lambda founders, rng: {"field": founders}), "no phenotypes"),
        (
            yearly(lambda founders, rng: {"field": grown(founders[:4], rng)}),
            "it has 4, and the trial needs 5",
        ),
        (
            yearly(lambda founders, rng: {"field": pool(grown(founders, rng), grown(founders[:3], rng, 1))}),
            "different residual variances",
        ),
    ],
)
def test_a_faulty_scheme_is_told_what_is_wrong(scheme, message):
    with pytest.raises(InputError, match=message):
        run(scheme, lines=[5])


def test_selectors_are_not_silently_ignored():
    with pytest.raises(InputError, match="select_on_model"):
        run(yearly(lambda founders, rng: {}), {"parents": Selector(lambda dataset, rng: None)})
