"""An edit must rerun every stage that it can affect, and no other."""

from io import BytesIO
from pathlib import Path

import pytest

from breeding_sim.bundle import BUNDLE
from breeding_sim.model.methods import resolve_method
from breeding_sim.study import stage_code
from breeding_sim.study.fingerprints import PACKAGE, fingerprint
from breeding_sim.study.sources import HybridsSource, ProgrammeSource


def fingerprints():
    selecting = ProgrammeSource(selection={"parents": {"method": resolve_method("A-tree")}})
    needs = {
        "founders": stage_code.of_founders(),
        "simulate": stage_code.of_simulation(ProgrammeSource()),
        "select": stage_code.of_simulation(selecting),
        "prepare": stage_code.of_preparation(HybridsSource()),
        "quadrature": stage_code.of_fits([resolve_method("A-tree")]),
        "stan": stage_code.of_fits([resolve_method({"name": "A-tree", "engine": "stan-latent"})]),
        "summary": stage_code.of_summary([]),
    }
    return {stage: fingerprint(code) for stage, code in needs.items()}


@pytest.fixture(scope="module")
def before():
    return fingerprints()


@pytest.mark.parametrize(
    ("edited", "changes", "spares"),
    [
        (PACKAGE / "simulate/founders.py", "founders simulate", "quadrature stan"),
        (PACKAGE / "simulate/meiosis.py", "simulate", "founders quadrature stan"),
        (PACKAGE / "data/relationships.py", "simulate quadrature stan", "founders"),
        (PACKAGE / "simulate/hybrids.py", "prepare", "founders simulate quadrature stan"),
        (PACKAGE / "data/readers/vcf.py", "prepare", "founders"),
        (PACKAGE / "evaluation/folds.py", "prepare quadrature stan", "founders simulate"),
        (PACKAGE / "scoring/predictions.py", "quadrature stan", "founders simulate"),
        (PACKAGE / "model/priors.py", "quadrature stan", "founders simulate"),
        (PACKAGE / "scoring/metrics.py", "quadrature stan", "founders simulate"),
        (PACKAGE / "engines/estimators.py", "quadrature stan", "founders simulate"),
        (PACKAGE / "engines/quadrature/engine.py", "quadrature select", "founders simulate prepare"),
        (BUNDLE / "models/prior_functions.stan", "stan", "founders simulate quadrature"),
        (PACKAGE / "engines/stan/__init__.py", "stan", "founders simulate quadrature"),
        (PACKAGE / "report/templates/page.html", "summary", "founders simulate quadrature stan"),
        (BUNDLE / "analysis/hem2021/priors.py", "summary", "founders simulate quadrature stan"),
        (PACKAGE / "seeds.py", "founders simulate quadrature stan", ""),
        (PACKAGE / "study/launcher.py", "", "founders simulate quadrature stan summary"),
    ],
    ids=lambda value: value.name if isinstance(value, Path) else "",
)
def test_what_an_edit_reruns(before, edited, changes, spares, monkeypatch):
    content, open_file = edited.read_bytes() + b"\n# edit", Path.open
    monkeypatch.setattr(
        Path,
        "open",
        lambda file, *args, **keys: BytesIO(content) if file == edited else open_file(file, *args, **keys),
    )
    changed = {stage for stage, now in fingerprints().items() if now != before[stage]}
    assert changed >= set(changes.split())
    assert not changed & set(spares.split())
