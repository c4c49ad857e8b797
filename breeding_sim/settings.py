"""The base of every value that users can write in YAML."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from breeding_sim.errors import InputError, did_you_mean

# Of a method or a metric. It is safe in the name of a file.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]


class Settings(BaseModel):
    """Frozen and checked on construction; a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _advise_on_keys(cls, content: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Pydantic's refusal of an unknown key does not say which keys there are."""
        try:
            return validate(content)
        except ValidationError as error:
            faults = [_with_advice(fault, list(cls.model_fields)) for fault in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, faults) from None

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

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Only what differs from the defaults."""
        return ((key, value) for key, value in self if value != type(self).model_fields[key].default)

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """With every path changed, at any depth."""
        return self.model_copy(update={key: _with_paths(value, change) for key, value in self})

    def paths(self) -> list[Path]:
        """All of them, at any depth."""
        found: list[Path] = []

        def note(path: Path) -> Path:
            found.append(path)
            return path

        self.with_paths(note)
        return found

    def beside(self, folder: Path) -> Self:
        """With relative paths taken from `folder`."""
        return self.with_paths(lambda path: (folder / path.expanduser()).absolute())


def _with_advice(fault: ErrorDetails, keys: list[str]) -> InitErrorDetails:
    message = fault["msg"]
    if fault["type"] == "extra_forbidden":
        advice = (
            did_you_mean(str(fault["loc"][-1]), keys) or f"The keys here are {', '.join(keys) or 'none'}."
        )
        message = f"There is no such key. {advice}"
    return {"type": PydanticCustomError("settings", message), "loc": fault["loc"], "input": fault["input"]}


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, Path):
        return change(value)
    if isinstance(value, Settings):
        return value.with_paths(change)
    if isinstance(value, dict):
        return {key: _with_paths(item, change) for key, item in value.items()}
    return tuple(_with_paths(item, change) for item in value) if isinstance(value, tuple) else value
