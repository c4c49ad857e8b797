"""The base of every value that users can write in YAML."""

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
