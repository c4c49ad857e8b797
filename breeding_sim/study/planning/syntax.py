"""What the syntax tree of a Python file says: its imports, its names, and the part that one of them needs."""

import ast
from collections.abc import Iterator
from importlib.util import resolve_name

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# With these, code can reach a definition without spelling its name.
REFLECTION = {"globals", "locals", "vars", "eval", "exec", "modules", "__subclasses__", "__init_subclass__"}


def imported_names(tree: ast.AST, package: str = "") -> frozenset[str]:
    """Every name that may be a module which this code imports. Relative imports start in `package`."""
    names = set()
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            module = resolve_name("." * node.level + (node.module or ""), package)
            # In `from a import b`, b may be a module.
            names |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    return frozenset(names)


def without_docstrings(tree: ast.Module) -> ast.Module:
    """Also without those of attributes, which are the bare strings that follow them."""
    for node in _statements(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)):
            node.body = [statement for statement in node.body if not _is_bare_string(statement)]
    return tree


def _is_bare_string(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def needed_for(name: str, tree: ast.Module) -> ast.Module:
    """Without the functions and classes that `name` cannot reach, so that one file can hold many parts."""
    spare = [node for node in tree.body if isinstance(node, _DEFINITIONS) and not _registers_itself(node)]
    mentioned = {name}.union(*(names_in(node) for node in tree.body if node not in spare))
    while reached := [node for node in spare if node.name in mentioned]:
        spare = [node for node in spare if node not in reached]
        mentioned = mentioned.union(*map(names_in, reached))
    if mentioned & REFLECTION:
        return tree
    return ast.Module([node for node in tree.body if node not in spare], [])


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Those that can run, at any depth. Passing over expressions is much quicker than `ast.walk`."""
    yield node
    for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    for field in ("orelse",) if for_types else ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield from _statements(child)


def _registers_itself(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Perhaps: any decorator but `dataclass` could."""
    return any("dataclass" not in names_in(decorator) for decorator in node.decorator_list)


def names_in(tree: ast.AST) -> set[str]:
    names = (
        getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr", "name", "asname")
    )
    return {name for name in names if isinstance(name, str)}


def strings_in(tree: ast.AST) -> list[str]:
    return [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
