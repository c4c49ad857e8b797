"""Reading and writing YAML 1.2, in which a repeated key is an error and 2e-9 is a number."""

import io
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from breeding_sim.errors import InputError

_MOST_REPEATED = 100_000  # characters that aliases may add to a file
_DEEPEST = 60


def read_mapping(file: Path, *, otherwise: str = "holds no keys.") -> dict[str, Any]:
    """`otherwise` completes the error for a file that holds no keys."""
    reader, content = YAML(typ="safe"), None
    try:
        with file.open("rb") as text:
            root = reader.compose(text)
        if root is not None:
            _check_size(root, file.stat().st_size + _MOST_REPEATED)
            content = reader.constructor.construct_document(root)
    except RecursionError:
        raise InputError(f"{file} is nested more than {_DEEPEST} levels deep.") from None
    except (YAMLError, ValueError, TypeError) as error:  # such as a 13th month, or a list as a key
        raise InputError(f"{file} is not valid YAML:\n{error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} {otherwise}")
    return content


def _check_size(root: Node, most: int) -> None:
    """Before anything is built, since a few aliases of aliases can stand for gigabytes."""
    waiting: list[tuple[Node, tuple[Node, ...]]] = [(root, ())]
    while waiting:
        node, parents = waiting.pop()
        if any(node is parent for parent in parents):
            raise ValueError(f"What starts on line {node.start_mark.line + 1} holds an alias of itself.")
        if len(parents) > _DEEPEST:
            raise RecursionError
        if (most := most - max(len(node.value), 1)) < 0:
            raise ValueError(
                f"Its aliases repeat more than {_MOST_REPEATED:,} characters, which is the limit."
            )
        if not isinstance(node, ScalarNode):
            children = chain(*node.value) if isinstance(node, MappingNode) else node.value
            waiting += zip(children, repeat((*parents, node)))


def as_yaml(content: Any) -> str:
    """Plain data in block style, with the keys in their own order."""
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.default_flow_style = False
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(content, text)
    return text.getvalue()
