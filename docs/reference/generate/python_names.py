"""The page of the Python names, from their signatures and docstrings."""

import ast
import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from pkgutil import resolve_name
from typing import Any

import breeding_sim
from breeding_sim.data.options import GenotypeOptions, RecordOptions
from breeding_sim.settings import Settings

from . import study_file
from .docstrings import (
    Docstring,
    Undescribed,
    anchor,
    attribute_docstring,
    definition_of,
    docstring_of,
    joined,
    one_line,
    table,
)

INTRODUCTION = """\
# The Python names

These are the public functions and classes. `make reference` writes this page from the code, and
[Python and notebooks](../python.md) shows them in use.

`rng` is always a NumPy generator, and `Floats` and `Integers` are NumPy arrays. A class without a signature
is made from its fields, whose defaults are shown. Members that are not listed here are internal.
`breeding_sim.__version__` is the installed release."""
PACKAGES = (breeding_sim, breeding_sim.simulate, breeding_sim.report)
# Beside the packages' exports: by module, the classes of results, and the other names that the manual shows.
RESULTS = {
    "data.dataset": "Records Truth",
    "data.load": "LoadedData",
    "data.markers": "Markers",
    "data.panel": "NewRelationships Panel",
    "data.phenotypes": "Phenotypes",
    "evaluation.cross_validation": "CrossValidation",
    "evaluation.fit_results": "FitResults",
    "evaluation.prediction": "Prediction",
    "model.fit": "Draws Estimator",
    "model.methods": "Method",
    "simulate.trials": "Trial",
    "study.spec.study": "Study",
    "study.status": "StudyStatus",
}
OTHERS = {
    "data.panel_file": "load_panel save_panel",
    "data.readers.genotypes": "read_genotypes",
    "data.relationships": "relationships_from_dosages",
    "report.heat_maps": "heat_maps",
    "report.level_plot": "level_plot",
    "report.tree_plot": "tree_plot",
    "scoring.summaries": "Rule column_means compare_scenarios count_statuses exclusions paired_differences "
    "spread_over_datasets stable_scores",
    "study.partial_report": "report_so_far",
    "study.pruning": "prune stale_entries",
    "study.selectors": "selector_for",
    "study.status": "study_status",
    "study.study_files": "copy_study",
}
# The public members of classes that also have internal ones. Of any other class, all are listed.
MEMBERS = {
    "CrossValidation": "data methods scheme assignments seed folds predictions environments summary pairs "
    "scores save",
    "Dataset": "ids relationships records markers one_record_each",
    "Draws": "variances values chains by_environment by_trait",
    "Estimator": "",
    "Fit": "status values variances diagnostics message draw by_environment by_trait correlations "
    "of_estimates",
    "History": "add table window",
    "LoadedData": "dataset phenotypes panel summary notes",
    "Markers": "genotypes mean_dosage matrix codes",
    "NewRelationships": "ids to_training to_self notes",
    "NormalMixture": "means sds weights normal mean sd quantile cdf crps",
    "Panel": "markers divisors relate",
    "Pedigree": "members inbreeding relationships columns",
    "Phenotypes": "grouping split",
    "Population": "ids mothers fathers families generations sexes islands females males genetic_values "
    "values phenotypes phenotypes_of dosages pedigree from_alleles",
    "Records": "individual response weights fixed fixed_names groupings trait environment position",
    "Sample": "points weights of_draws at_point mean sd quantile cdf crps",
    "StudyResults": "title description scores years scenarios of_scenario means pairs folds methods labels "
    "example example_truth own_metrics provenance",
    "TrainedModel": "values",
    "Trial": "name year trait ids individuals lines phenotypes truth markers dataset",
}
WIDTH = 100  # of a signature on one line


def page() -> str:
    exported = {
        f"## `{package.__name__}`": [
            thing for name in package.__all__ if callable(thing := getattr(package, name))
        ]
        for package in PACKAGES
    }
    elsewhere = {"## Classes of results": _found(RESULTS), "## Other modules": _found(OTHERS)}
    contents, entries = [], []
    for heading, things in (exported | elsewhere).items():
        things.sort(key=lambda thing: thing.__name__.lower())
        links = ", ".join(f"[`{thing.__name__}`]({anchor(thing.__name__)})" for thing in things)
        contents.append((f"[{heading.lstrip('# ')}]({anchor(heading)})", links))
        entries += [heading, *(entry(thing, with_module=heading in elsewhere) for thing in things)]
    return _linked(joined([INTRODUCTION, table(["Part", "Names"], contents), *entries])) + "\n"


def _found(names: Mapping[str, str]) -> list[Any]:
    return [
        resolve_name(f"breeding_sim.{module}:{name}") for module in names for name in names[module].split()
    ]


def _linked(text: str) -> str:
    """Docstrings name the manual's pages, and the options of `load_data`, in plain text."""
    for options in (RecordOptions, GenotypeOptions):
        text = text.replace(f"`{options.__name__}`", f"[`{options.__name__}`]({_keys_of(options)})")
    return re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](../\1)", text)


def _keys_of(settings: type[Settings]) -> str:
    """The address of their section of the study file."""
    return "study-file.md" + anchor(study_file.headings()[settings.__name__])


def entry(thing: Any, *, with_module: bool = False) -> str:
    name = thing.__name__
    docstring = docstring_of(thing, name)
    if not inspect.isclass(thing):
        body = _callable(thing, name, docstring)
    elif issubclass(thing, Settings):
        body = [docstring.text, f"It takes [these keys]({_keys_of(thing)})."]
    else:
        has_signature = any(getattr(node, "name", "") == "__init__" for node in definition_of(thing).body)
        body = _callable(thing.__init__, name, docstring) if has_signature else [docstring.text]
        kind = "Value" if issubclass(thing, Enum) else "Type"
        body.append(table(["Member", kind, "Meaning"], _members(thing)))
    return joined([f"### `{name}`", f"In `{thing.__module__}`." * with_module, *body])


def _callable(function: Callable[..., Any], name: str, docstring: Docstring) -> list[str]:
    _check_parameters(function, name, docstring)
    parameters, returned = _parameters(function, typed=True), _returned(function)
    signature = f"def {function.__name__}({', '.join(parameters)}) -> {returned}: ..."
    if len(signature) > WIDTH:
        signature = "\n".join(
            [f"def {function.__name__}(", *(f"    {one}," for one in parameters), f") -> {returned}: ..."]
        )
    meanings = [(f"`{parameter}`", meaning) for parameter, meaning in docstring.entries.items()]
    return [f"```python\n{signature}\n```", docstring.text, table(["Parameter", "Meaning"], meanings)]


def _check_parameters(function: Callable[..., Any], name: str, docstring: Docstring) -> None:
    """Each is listed under `Args:`, or named in the text, or a field of options that the text names."""
    parameters = inspect.signature(function).parameters.keys()
    explained = {"self", "cls", "rng", *docstring.entries, *re.findall(r"`(\w+)`", docstring.text)}
    for options in (RecordOptions, GenotypeOptions):
        explained |= options.model_fields.keys() if options.__name__ in explained else set()
    if unexplained := parameters - explained:
        raise Undescribed(f"The docstring of {name} does not explain {', '.join(sorted(unexplained))}.")
    if gone := docstring.entries.keys() - parameters:
        raise Undescribed(f"{name} has no parameter {', '.join(sorted(gone))}, which its docstring lists.")


def _parameters(function: Callable[..., Any], *, typed: bool) -> list[str]:
    """With the types as the source spells them, since their aliases say more than what they stand for."""
    nodes = ast.walk(definition_of(function).args)
    types = {one.arg: _source(one.annotation) for one in nodes if isinstance(one, ast.arg) and one.annotation}
    shown: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.KEYWORD_ONLY and not any(one.startswith("*") for one in shown):
            shown.append("*")
        if name not in ("self", "cls"):
            stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
            text = f"{stars}{name}: {types[name]}" if typed else stars + name
            if parameter.default is not parameter.empty:
                text += (" = " if typed else "=") + _literal(parameter.default)
            shown.append(text)
    return shown


def _returned(function: Callable[..., Any]) -> str:
    return _source(definition_of(function).returns)


def _source(node: ast.AST) -> str:
    """With the quotes that ruff, which also formats these pages, would give it."""
    return ast.unparse(node).replace("'", '"')


def _literal(value: Any) -> str:
    if isinstance(value, tuple) and value:
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, Mapping):
        return repr(dict(value))
    return value.__name__ if callable(value) else repr(value).replace("'", '"')


def _members(owner: type) -> Iterator[tuple[str, str, str]]:
    fields = (
        {field.name: field for field in dataclasses.fields(owner)} if dataclasses.is_dataclass(owner) else {}
    )
    public = [name for name in dict.fromkeys([*fields, *vars(owner)]) if not name.startswith("_")]
    for name in MEMBERS[owner.__name__].split() if owner.__name__ in MEMBERS else public:
        if issubclass(owner, Enum):
            yield f"`{name}`", f"`{owner[name].value!r}`", attribute_docstring(owner, name)
        elif name in fields:
            stated = name + _default(fields[name])
            yield f"`{stated}`", f"`{_type_of_field(owner, name)}`", attribute_docstring(owner, name)
        else:
            yield _method(owner, name)


def _default(field: dataclasses.Field) -> str:
    if field.default_factory is not dataclasses.MISSING:
        return "={}" if field.default_factory is dict else f"={field.default_factory.__name__}()"
    return "" if field.default is dataclasses.MISSING else f"={_literal(field.default)}"


def _type_of_field(owner: type, name: str) -> str:
    declarer = next(one for one in owner.__mro__ if name in inspect.get_annotations(one))
    fields = (node for node in definition_of(declarer).body if isinstance(node, ast.AnnAssign))
    return next(_source(node.annotation) for node in fields if _source(node.target) == name)


def _method(owner: type, name: str) -> tuple[str, str, str]:
    """Or a property."""
    member, title = inspect.getattr_static(owner, name), f"{owner.__name__}.{name}"
    getter = getattr(member, "fget", None) or getattr(member, "func", None)
    function = getter or inspect.unwrap(member)
    docstring = docstring_of(function, title)
    _check_parameters(function, title, docstring)
    call = "" if getter else f"({', '.join(_parameters(function, typed=False))})"
    shown = title if isinstance(member, classmethod) else name
    return (
        f"`{shown}{call}`",
        f"`{_returned(function).replace('Self', owner.__name__)}`",
        one_line(docstring.text),
    )
