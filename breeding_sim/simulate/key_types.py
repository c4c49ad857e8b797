"""The forms and limits that the keys of the simulator's settings share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

MOST_INDIVIDUALS = 1_000_000  # of one step in one year

Count = Annotated[int, Field(ge=1, le=MOST_INDIVIDUALS, strict=True)]
AtLeastTwo = Annotated[int, Field(ge=2)]


def one_of(forms: str) -> WrapValidator:
    """For a key of several forms, of which pydantic would report each one's objection."""

    def validated(stated: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(stated)
        except ValidationError:
            raise ValueError(f"must be {forms}") from None

    return WrapValidator(validated)


def _listed(stated: Any) -> Any:
    return [stated] if isinstance(stated, str) else stated


Names = Annotated[
    tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str]), Field(min_length=1)
]


def at_most(key: str, wanted: int, available: int, what: str) -> None:
    if wanted > available:
        raise ValueError(f"{key} asks for {wanted}, but there are only {available} {what}")
