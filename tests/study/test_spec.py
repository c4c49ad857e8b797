import pytest

from breeding_sim.errors import InputError
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.sources.programme import ProgrammeSource
from breeding_sim.study.spec.study import Study
from breeding_sim.study.study_files import bundled_studies, copy_study, load_study
from breeding_sim.yaml_files import read_mapping


def nested_aliases(form):
    """Nine lines that stand for a billion values."""
    lines = [f"a{n + 1}: &a{n + 1} {form.format(', '.join([f'*a{n}'] * 10))}" for n in range(9)]
    return "\n".join(["a0: &a0 {x: 1}", *lines]).encode()


@pytest.mark.parametrize("name", bundled_studies())
def test_a_bundled_study_survives_being_copied_and_being_frozen(name, tmp_path):
    study = load_study(name)
    copy_study(name, tmp_path / "mine.yaml")
    copy = load_study(tmp_path / "mine.yaml")
    assert StudyRecipes(copy).summary().folder == StudyRecipes(study).summary().folder
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_wheat_spells_out_every_number_of_the_default_programme():
    written = read_mapping(bundled_studies()["wheat"])["source"]
    assert written == ProgrammeSource().model_dump(mode="json", exclude={"models"})


@pytest.mark.parametrize("name", ["quick", "wheat", "wheat-stability"])
def test_the_reproductions_have_the_papers_17_settings(name):
    methods = load_study(name).methods
    assert len(methods) == 17
    assert sum(method.prior is not None for method in methods) == 13
    assert sum(method.engine == "ml-lbfgs" for method in methods) == 3


def test_a_study_of_a_scheme_needs_no_methods():
    source = {"scheme": {"field": {"trial": "founders"}}, "years": 1}
    assert [method.name for method in Study(replicates=1, source=source).methods] == ["phenotype"]


def test_the_reference_is_the_same_model_under_another_engine(tiny):
    entry = {"name": "A-tree", "engine": "stan", "options": {"chains": 2}, "check_against": "quadrature"}
    [method] = tiny(methods=[entry]).methods
    reference = method.reference()
    assert (reference.engine, reference.options) == ("quadrature", {})
    assert (reference.terms, reference.prior) == (method.terms, method.prior)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"replicate": 3}, "replicate: There is no such key. Did you mean replicates"),
        ({"replicates": 0}, "replicates"),
        ({"replicates": True}, "replicates"),
        ({"replicates": 10**9}, "replicates"),
        ({"seed": -1}, "seed"),
        ({"source": {"trait": {"residual_variance": -1}}}, "source.trait.residual_variance"),
        ({"source": {"trials": {"years": []}}}, "source.trials.years"),
        ({"top": 31}, "top is 31"),
        ({"methods": []}, "methods"),
        ({"methods": "A-tree"}, "methods: must be a list"),
        ({"methods": [3]}, "methods: 3 is neither"),
        ({"methods": ["A-tre"]}, "Did you mean A-tree"),
        ({"methods": ["A-tree", "A-tree"]}, "more than once"),
        ({"methods": [{"name": "../up", "like": "A-tree"}]}, "name"),
        ({"methods": [{"name": "A-ML", "check_against": "quadrature"}]}, "check_against"),
        ({"analyses": ["absent.py"]}, "analyses: there is no script absent.py"),
    ],
)
def test_a_mistake_is_named(tiny, changes, named):
    with pytest.raises(InputError, match=named):
        tiny(**changes)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "does not describe a study"),
        (b"- a list", "does not describe a study"),
        (b"replicates: [", "not valid YAML"),
        (b"seed: 1\nseed: 2", 'duplicate key "seed"'),
        (b"title: 2020-13-45", "not valid YAML"),
        (b"methods:\n  - &m {name: x, options: {a: *m}}", "line 2 holds an alias of itself"),
        (nested_aliases("[{}]"), "aliases repeat more than 100,000"),
        (nested_aliases("{{<<: [{}]}}"), "aliases repeat more than 100,000"),
        (b"a: &a " + b"x" * 2000 + b"\nb: [" + b"*a," * 60 + b"]", "aliases repeat more than 100,000"),
        (b"title: " + b"[" * 70 + b"]" * 70, "levels deep"),
        (b"title: " + b"[" * 700 + b"]" * 700, "levels deep"),
        (b"title: caf\xe9", "not valid YAML"),
        (b"title: !!python/name:os.getcwd", "not valid YAML"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_is_no_study_is_refused(tmp_path, content, named):
    (tmp_path / "study.yaml").write_bytes(content)
    with pytest.raises(InputError, match=named):
        load_study(tmp_path / "study.yaml")
