"""Reading and writing YAML 1.2, in which a repeated key is an error and 2e-9 is a number."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from breeding_sim.errors import InputError


def read_mapping(file: Path, *, otherwise: str = "holds no keys.") -> dict[str, Any]:
    """`otherwise` completes the error for a file that holds no keys."""
    try:
        content = YAML(typ="safe").load(file)
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML:\n{error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} {otherwise}")
    return content


def as_yaml(content: Any) -> str:
    """Plain data in block style, with the keys in their own order."""
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.default_flow_style = False
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(content, text)
    return text.getvalue()
