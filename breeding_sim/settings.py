"""The base of every value that users can write in YAML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from breeding_sim.errors import InputError


class Settings(BaseModel):
    """Frozen and checked on construction; a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, content: Any, *, origin: str) -> Self:
        """Validate parsed YAML. The error names `origin` and each key at fault."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = [
                f"  {'.'.join(map(str, fault['loc'])) or 'top level'}: "
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            ]
            raise InputError("\n".join([f"{origin} is not valid:", *faults])) from None

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """With every path changed, at any depth."""
        return self.model_copy(update={key: _with_paths(value, change) for key, value in self})

    def beside(self, folder: Path) -> Self:
        """With relative paths taken from `folder`."""
        return self.with_paths(lambda path: (folder / path.expanduser()).absolute())


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, Path):
        return change(value)
    if isinstance(value, Settings):
        return value.with_paths(change)
    if isinstance(value, dict):
        return {key: _with_paths(item, change) for key, item in value.items()}
    return tuple(_with_paths(item, change) for item in value) if isinstance(value, tuple) else value
