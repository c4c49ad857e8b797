"""The page of a study's keys, from the fields of the settings."""

import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

from pydantic.fields import FieldInfo

from breeding_sim.data import options
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.methods import ComponentChoice
from breeding_sim.model.priors import beliefs, trees
from breeding_sim.settings import Settings
from breeding_sim.simulate import (
    circumstances,
    hybrid_settings,
    population_settings,
    settings,
    steps,
    wheat_stages,
    wild_settings,
)
from breeding_sim.study.sources.base import DEFAULT_KIND, Source, kinds
from breeding_sim.study.sources.programme import Selection
from breeding_sim.study.spec import scenarios
from breeding_sim.study.spec.study import OwnMetric, Study, StudyMethod

from .docstrings import anchor, attribute_docstring, docstring_of, joined, table

INTRODUCTION = """\
# The study file

These are all the keys of a study's YAML file. `make reference` writes this page from the code.

An unknown key, a repeated key or a value out of range is an error that names the key. Paths start from the
file's folder. Code of your own is named as `FILE.py:NAME` or `package.module:NAME`. A type that is a link
is a mapping with the keys of that section. Once you state such a mapping, the keys that you leave out of it
have that section's defaults."""
# Fields that the reading of a study fills in.
NOT_KEYS = {"Study.folder", "StudyMethod.family", "ProgrammeSource.models"}
WITHOUT_KEYS = {"Reference": "`FILE.py:NAME`", "JsonValue": ""}  # classes that are not written as mappings
NOUNS = {
    "boolean": ("true or false", "true or false"),
    "integer": ("whole number", "whole numbers"),
    "number": ("number", "numbers"),
    "string": ("text", "texts"),
    "path": ("path", "paths"),
    "array": ("list", "lists"),
    "object": ("mapping", "mappings"),
}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
LONGEST_LIST = 10  # of a default that is shown whole

Schema = dict[str, Any]


@cache
def outline() -> dict[str, Any]:
    """By heading, the settings that a section lists, or else its text."""
    sources = {DEFAULT_KIND: kinds()[DEFAULT_KIND]} | dict(sorted(kinds().items()))
    priors = {one.model_fields["kind"].default: one for one in get_args(get_args(beliefs.Belief)[0])}
    splits = {one.model_fields["split"].default: one for one in get_args(trees.Split)}
    return {
        "## Top level": Study,
        "### Metrics": OwnMetric,
        "### Scenarios": inspect.getdoc(scenarios),
        "## Sources": Source,
        **{f"### Source `{kind}`": source for kind, source in sources.items()},
        "### Selection on a method": Selection,
        "### Folds": FoldScheme,
        "### Genotype options": options.GenotypeOptions,
        "### Record options": options.RecordOptions,
        "### Hybrid parents": hybrid_settings.HybridParents,
        "### Hybrid genome": hybrid_settings.HybridGenome,
        "### Hybrid trials": hybrid_settings.HybridTrial,
        "### Wild founders": wild_settings.WildFounders,
        "### Wild traits": wild_settings.WildTrait,
        "## The simulator": settings.WheatProgramme,
        "### Simulated founders": population_settings.FounderSettings,
        "### Your own founders": population_settings.FounderFiles,
        "### Genome": population_settings.GenomeSettings,
        "### Traits": population_settings.TraitSettings,
        "### The first trait": population_settings.FirstTraitSettings,
        "### Correlations": population_settings.EffectCorrelations,
        "### Environments": circumstances.Environments,
        "### Costs": circumstances.UnitCosts,
        "### Budget": circumstances.Budget,
        "### Analysed trials": settings.AnalysedTrials,
        "### Wheat stages": wheat_stages.StageSettings,
        "### Preliminary trial": wheat_stages.PreliminaryTrial,
        "### Advanced trial": wheat_stages.AdvancedTrial,
        "### Elite trial": wheat_stages.EliteTrial,
        "## Steps": steps.Step,
        "### Choosing": steps.PopulationStep,
        **{f"### Step `{verb}`": step for verb, step in steps.STEPS.items()},
        "### Field trend": steps.FieldTrend,
        "## Methods": StudyMethod,
        "### Principal components": ComponentChoice,
        "## Priors": "A method's `prior` names its `kind`, as in `{kind: broad-tree, heritability: 0.6}`. "
        "Each split of a whole tree names its `split` in the same way.",
        **{f"### Prior `{kind}`": prior for kind, prior in priors.items()},
        **{f"### Split `{kind}`": split for kind, split in splits.items()},
        "### Bound on an sd": beliefs.SdBound,
        "### Gamma precision": beliefs.GammaPrecision,
        "### Known variance": beliefs.Known,
        "## Engines": "These are the keys of a method's `options`, by its `engine`. "
        "The engine `phenotype` has none.",
        **_engines(),
    }


def headings() -> dict[str, str]:
    """By the name of the class."""
    found = {one.__name__: heading for heading, one in outline().items() if isinstance(one, type)}
    return found | {"Method": found["StudyMethod"]}


def _engines() -> dict[str, type[Settings]]:
    """Those with the same options share a section."""
    names = defaultdict(list)
    for name, engine in ENGINES.items():
        if engine.options:
            names[engine.options.load()].append(f"`{name}`")
    return {f"### Engine {' or '.join(sharing)}": keys for keys, sharing in names.items()}


def page() -> str:
    sections = [
        joined([heading, content if isinstance(content, str) else section(content)])
        for heading, content in outline().items()
    ]
    return joined([INTRODUCTION, _contents(), *sections]) + "\n"


def _contents() -> str:
    parts: list[tuple[str, list[str]]] = []
    for heading in outline():
        link = f"[{heading.lstrip('# ')}]({anchor(heading)})"
        if heading.startswith("## "):
            parts.append((link, []))
        else:
            parts[-1][1].append(_link(heading))
    return table(["Part", "Sections"], [(part, ", ".join(links)) for part, links in parts])


def section(keys: type[Settings]) -> str:
    """Keys that it inherits unchanged from another section are left to that one."""
    text, shorthands = docstring_of(keys, keys.__name__)
    parents = {heading: one for heading, one in outline().items() if one in keys.__mro__[1:]}
    own = [
        name
        for name in keys.model_fields
        if f"{keys.__name__}.{name}" not in NOT_KEYS
        and not any(_declarer(keys, name) in parent.__mro__ for parent in parents.values())
    ]
    # Every source and step has those of its part of the page.
    shared = [_link(heading) for heading, parent in parents.items() if parent not in (Source, steps.Step)]
    rows = [(f"`{name}`", "text", "none", meaning) for name, meaning in shorthands.items()]
    return joined(
        [
            text,
            f"It takes the keys of {' and '.join(shared)}, and these:" * bool(shared),
            table(["Key", "Type", "Default", "Meaning"], [*rows, *_rows(keys, own)]),
        ]
    )


def _declarer(keys: type[Settings], name: str) -> type:
    return next(one for one in keys.__mro__ if name in inspect.get_annotations(one))


def _rows(keys: type[Settings], names: list[str]) -> Iterator[tuple[str, str, str, str]]:
    """A docstring may end with `Default: ….`, where the field cannot say it."""

    def place(name: str) -> tuple[bool, bool]:
        """Required keys come first, and a model's finer points last."""
        return not keys.model_fields[name].is_required(), _declarer(keys, name) in steps.ModelOptions.__mro__

    schema = keys.model_json_schema()
    if "$ref" in schema:  # it holds itself
        schema = schema["$defs"][keys.__name__]
    for name in sorted(names, key=place):
        if "const" not in (stated := schema["properties"][name]):  # otherwise it is in the heading
            meaning, _, default = attribute_docstring(keys, name).partition(" Default: ")
            default = default.removesuffix(".") or _default(keys.model_fields[name])
            yield f"`{name}`", in_words(stated), default, meaning


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, "", (), {}):
        return "none"
    if isinstance(value, Settings):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, tuple) and len(value) > LONGEST_LIST:
        value = (*value[:2], "…", value[-1])
    text = json.dumps(value, ensure_ascii=False).replace('"', "")
    return "`" + re.sub(r"\.0\b|(?<=e-)0", "", text) + "`"


def in_words(schema: Schema, *, plural: bool = False) -> str:
    """The type that a JSON schema states."""
    if forms := schema.get("anyOf", schema.get("oneOf")):
        return _either([in_words(form, plural=plural) for form in forms if form != {"type": "null"}])
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return _either([f"`{choice}`" for choice in choices])
    if "$ref" in schema:
        return _of_class(schema["$ref"].rpartition("/")[2])
    noun = NOUNS[schema.get("format", schema["type"])][plural]
    if schema["type"] == "array":
        return _list_in_words(noun, schema)
    values = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")][0]
    if isinstance(values, dict) and (held := in_words(values, plural=True)):
        names = in_words(schema["propertyNames"]) if "propertyNames" in schema else "names"
        return f"{noun} of {names} to {held}"
    if "minimum" in schema and "maximum" in schema:
        return f"{noun} from {schema['minimum']:,.10g} to {schema['maximum']:,.10g}"
    bounds = [f"{sign}\N{NO-BREAK SPACE}{schema[key]:,.10g}" for key, sign in BOUNDS.items() if key in schema]
    return f"{noun} {' and '.join(bounds)}".strip()


def _list_in_words(noun: str, schema: Schema) -> str:
    places = schema.get("prefixItems", [])
    item = places[0] if places else schema["items"]
    if item.keys() & {"anyOf", "oneOf", "enum"}:
        return f"{noun}{f' of {len(places)}' * bool(places)}, each {in_words(item)}"
    return f"{noun} of {f'{len(places)} ' * bool(places)}{in_words(item, plural=True)}"


def _of_class(name: str) -> str:
    if name in WITHOUT_KEYS:
        return WITHOUT_KEYS[name]
    if name not in headings():
        raise KeyError(f"{name} needs a heading in the outline of {__file__}.")
    return _link(headings()[name])


def _link(heading: str) -> str:
    title = heading.lstrip("# ")
    return f"[{title[title.index('`') :] if '`' in title else title.lower()}]({anchor(heading)})"


def _either(forms: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(forms[:-1]), forms[-1]]))
