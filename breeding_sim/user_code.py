"""Loading the Python that users name in a study: estimators, programmes, metrics and analysis scripts."""

import copy
import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import JsonValue, model_validator

from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.settings import Settings

# Jobs read their settings from JSON, which must hand a user's options back as they were written.
Options = dict[str, JsonValue]


class Reference(Settings):
    """`my.py:name` or `package.module:name`. Either is looked for in `folder`, where the code also runs."""

    source: str
    name: str
    folder: Path = Path()

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, content: Any) -> Any:
        if not isinstance(content, str):
            return content
        source, _, name = content.rpartition(":")
        if not name.isidentifier() or not (
            source.endswith(".py") or all(map(str.isidentifier, source.split(".")))
        ):
            raise ValueError(f"write FILE.py:NAME or package.module:NAME, not {content}")
        return {"source": source, "name": name}

    def __str__(self) -> str:
        return f"{Path(self.source).name}:{self.name}"

    @property
    def file(self) -> Path | None:
        """None for a module that is imported by its name."""
        return self.folder / Path(self.source).expanduser() if self.source.endswith(".py") else None

    def load(self) -> Any:
        with self.running():
            _let_import_from(self.folder)
            module = load_module(self.file) if self.file else import_module(self.source)
        if not callable(found := getattr(module, self.name, None)):
            raise InputError(f"{self.source} has no class or function {self.name}.")
        return found

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around a call of this code. What it raises becomes an `InputError` that says where."""
        try:
            with chdir(self.folder):
                yield
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in NO_SPACE:
                raise  # not the fault of the user's code
            line = self.file and failing_line(error, self.file)
            where = f"{self}, line {line}" if line else self
            advice = ". Install it beside breeding-sim" * isinstance(error, ModuleNotFoundError)
            raise InputError(f"{type(error).__name__}: {error}{advice} ({where})") from error


def failing_line(error: BaseException, file: Path) -> int | None:
    """The last line of `file` that ran before the error, which may have come from a library."""
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno for frame in reversed(frames) if frame.filename == str(file)), None)


def check_signature(function: Any, complaint: str, arguments: list[str], keywords: Mapping[str, Any]) -> None:
    """So that a slip shows before the study starts, and not at each of its fits."""
    if not callable(function):
        raise InputError(f"{complaint}.")
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{complaint}: {error}.") from None


def seed_global_generators(rng: np.random.Generator) -> None:
    """Libraries such as scikit-learn use these unless they are given a seed. `rng` draws as it would have."""
    seed = int(copy.deepcopy(rng).integers(2**32))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def load_module(path: Path) -> ModuleType:
    """Run a file as a module with a private name, unless this very text has been run already."""
    source = path.read_bytes()
    name = f"_users_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        _let_import_from(path.parent)
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up there
        module.__file__ = str(path)
        try:
            # Not through the import system, whose bytecode can outlive a quick edit.
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _let_import_from(folder: Path) -> None:
    # Last, so that a user's `random.py` hides no library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
