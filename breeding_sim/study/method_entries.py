"""From an entry in a study's list of methods to the methods that it stands for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breeding_sim.errors import InputError
from breeding_sim.model.methods import COUNT_SEPARATOR, Method, resolve_method
from breeding_sim.model.tree_file import read_tree, terms_of


class StudyMethod(Method):
    """A method in a study. With `check_against`, each fit is also compared with that engine's."""

    check_against: str | None = None
    family: str = ""  # the label of its entry, which the methods of one list of counts share

    def unlabelled(self) -> Method:
        """Only what decides the fits, so that a new label does not cause new ones."""
        return Method.model_validate(
            self.model_dump(exclude={"check_against", "family"}) | {"label": self.name}
        )

    def reference(self) -> Method | None:
        """The same model and prior, fitted by the other engine with that engine's default options."""
        if self.check_against is None:
            return None
        content = self.unlabelled().model_dump(exclude={"options"}) | {"engine": self.check_against}
        return Method.parse(content, origin=f"check_against of method {self.name!r}")


def methods_of(entry: Any, *, as_published: bool, folder: Path) -> list[StudyMethod]:
    """A list as `components.count` makes a method of each count, named NAME-kCOUNT."""
    components = entry.get("components") if isinstance(entry, Mapping) else None
    if not isinstance(components, Mapping) or not isinstance(counts := components.get("count"), list):
        return [method_of(entry, as_published=as_published, folder=folder)]
    if not counts:
        raise ValueError("components.count lists no number")
    methods = []
    for count in counts:
        one = {**entry, "components": {**components, "count": count}}
        method = method_of(one, as_published=as_published, folder=folder)
        names = {"name": f"{method.name}-k{count}", "label": f"{method.label}{COUNT_SEPARATOR}{count}"}
        methods.append(method.model_copy(update=names))
    return methods


def method_of(entry: Any, *, as_published: bool, folder: Path) -> StudyMethod:
    """Relative paths start in `folder`."""
    if isinstance(entry, StudyMethod):
        return entry
    if isinstance(entry, str):
        entry = {"estimator" if ":" in entry else "name": entry}
    if not isinstance(entry, Mapping):
        raise InputError(f"{entry!r} is neither a method's name nor a mapping")
    changes = dict(entry)
    check_against = changes.pop("check_against", None)
    if isinstance(file := changes.get("prior"), str):
        tree = read_tree(folder / Path(file).expanduser())
        changes = {"terms": terms_of(tree), **changes, "prior": tree}
    family = changes.pop("family", None)
    resolved = resolve_method(changes, as_published=as_published)
    content = resolved.model_dump() | {"check_against": check_against, "family": family or resolved.label}
    method = StudyMethod.parse(content, origin=f"Method {resolved.name!r}").beside(folder)
    method.reference()  # raises if the other engine cannot fit this model
    return method
