"""Reading the YAML files that users write."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from breeding_sim.errors import InputError


def read_mapping(file: Path, *, otherwise: str) -> dict[str, Any]:
    """`otherwise` completes the error for a file that holds no keys."""
    try:
        # Unlike PyYAML, this refuses a repeated key, and reads 2e-9 as a number.
        content = YAML(typ="safe").load(file)
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML:\n{error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} {otherwise}")
    return content
