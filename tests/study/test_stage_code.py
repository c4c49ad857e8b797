"""An edit must rerun every stage that it can affect, and no other."""

from pathlib import Path

import pytest

from breeding_sim.bundle import BUNDLE
from breeding_sim.study import stage_code
from breeding_sim.study.fingerprints import PACKAGE


def fingerprints():
    return {
        "founders": stage_code.of_founders(),
        "simulate": stage_code.of_simulation(),
        "prepare": stage_code.of_preparation(),
        "quadrature": stage_code.of_fits(["quadrature"]),
        "stan": stage_code.of_fits(["stan-latent"]),
        "summary": stage_code.of_summary([]),
    }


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
        (PACKAGE / "engines/quadrature/engine.py", "quadrature", "founders simulate prepare"),
        (BUNDLE / "models/prior_functions.stan", "stan", "founders simulate quadrature"),
        (PACKAGE / "engines/stan/__init__.py", "stan", "founders simulate quadrature"),
        (PACKAGE / "report/templates/page.html", "summary", "founders simulate quadrature stan"),
        (BUNDLE / "analysis/hem2021/priors.py", "summary", "founders simulate quadrature stan"),
        (PACKAGE / "seeds.py", "founders simulate quadrature stan", ""),
        (PACKAGE / "study/launcher.py", "", "founders simulate quadrature stan summary"),
    ],
    ids=lambda value: value.name if isinstance(value, Path) else "",
)
def test_what_an_edit_reruns(edited, changes, spares, monkeypatch):
    assert edited.is_file()
    before = fingerprints()
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda file: read_bytes(file) + b"\n# edit" * (file == edited))
    changed = {stage for stage, fingerprint in fingerprints().items() if fingerprint != before[stage]}
    assert changed >= set(changes.split())
    assert not changed & set(spares.split())
