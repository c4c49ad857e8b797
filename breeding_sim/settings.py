"""The base of every value that users can write in YAML."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from breeding_sim.errors import InputError


class Settings(BaseModel):
    """Frozen and checked on construction; a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, content: Any) -> Any:
        """Pydantic's own refusal does not say which keys there are."""
        keys = list(cls.model_fields)
        if not isinstance(content, dict) or not (unknown := [key for key in content if key not in keys]):
            return content
        faults: list[InitErrorDetails] = []
        for key in unknown:
            close = get_close_matches(str(key), keys, n=1)
            advice = (
                f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(keys) or 'none'}."
            )
            fault = PydanticCustomError("unknown_key", f"There is no such key. {advice}")
            faults.append({"type": fault, "loc": (str(key),), "input": content[key]})
        raise ValidationError.from_exception_data(cls.__name__, faults)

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
