"""Keys for stored work: digests of settings, and of the code that computes with them."""

import ast
import json
import platform
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from plasmode.errors import InputError

# These choose code or word errors, and compute nothing. What they choose is in the key itself.
_INERT = {"plasmode.errors", "plasmode.limits", "plasmode.plugins", "plasmode.study.section"}
_PACKAGE = Path(__file__).parents[1]
_REPORTED = (
    *("plasmode", "snakemake", "numpy", "scipy", "pandas", "pyarrow", "numba"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "jax", "optax"),
)


def digest(*parts: Any) -> str:
    return digest_bytes(json.dumps(parts, default=str).encode())


def digest_bytes(content: bytes) -> str:
    return blake2b(content, digest_size=8).hexdigest()


def code_key(modules: Iterable[str]) -> str:
    """Changes with these modules and all that they import, but not with comments or layout."""
    return digest(sorted(_meaning(module) for module in _closure(modules)))


def snapshot(modules: Iterable[str]) -> dict[str, str]:
    """The same files byte for byte, which a job can check quickly."""
    files = {module: _source(module) for module in sorted(_closure(modules))}
    return {module: digest_bytes(file.read_bytes()) for module, file in files.items() if file}


def require_unchanged(recorded: dict[str, str]) -> None:
    for module, expected in recorded.items():
        file = _source(module)
        if file is None or digest_bytes(file.read_bytes()) != expected:
            raise InputError(
                f"The code of {module} changed after this run began. Start the run again: "
                "it keeps the finished work that the change does not affect."
            )


def folder_key(*packages: str) -> str:
    """Changes with any source file or template in these subpackages."""
    files = (f for name in packages for f in sorted((_PACKAGE / name).rglob("*")) if f.is_file())
    return digest([digest_bytes(f.read_bytes()) for f in files if "__pycache__" not in f.parts])


@cache
def version(distribution: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def versions() -> dict[str, str]:
    found = {name: version(name) for name in _REPORTED}
    return {"python": platform.python_version()} | {k: v for k, v in found.items() if v}


@cache
def _source(module: str) -> Path | None:
    """The file of one of our modules or a user's own; None for an installed library's."""
    top, *inner = module.split(".")
    if top == "plasmode":
        stem = _PACKAGE.joinpath(*inner)
    else:
        spec = None if top in sys.stdlib_module_names else PathFinder.find_spec(top)
        if spec is None:
            return None
        place = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
        if {"site-packages", "dist-packages"} & set(place.parts):
            return None
        stem = place.with_name(top).joinpath(*inner)
    return next((f for f in (stem / "__init__.py", stem.with_suffix(".py")) if f.is_file()), None)


@cache
def _tree(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes())


@cache
def _meaning(module: str) -> str:
    file = _source(module)
    if file is None:
        return digest(module, [version(name) for name in _distributions().get(module, ())])
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return digest(ast.unparse(tree))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _distributions() -> Any:
    from importlib import metadata

    return metadata.packages_distributions()


def _closure(roots: Iterable[str]) -> set[str]:
    """Our modules and the user's that `roots` reach, and the libraries that the user's name."""
    found: set[str] = set()
    pending = [(module, False) for module in roots]
    while pending:
        module, ours = pending.pop()
        top = module.partition(".")[0]
        if module in found or module in _INERT or (top == "plasmode" and "registry" in module):
            continue
        if _source(module):
            found.add(module)
            pending += [(name, top == "plasmode") for name in _imports(module)]
        elif not ours and not _source(top) and top not in sys.stdlib_module_names:
            found.add(top)
    return found - {"plasmode"}


@cache
def _imports(module: str) -> list[str]:
    file = _source(module)
    if file is None or module == "plasmode":
        return []
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    names = []
    for node in _running(_tree(file)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return names


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement but those that only a type checker sees."""
    for child in ast.iter_child_nodes(node):
        only_types = isinstance(child, ast.If) and "TYPE_CHECKING" in ast.unparse(child.test)
        if not only_types and not isinstance(child, ast.expr):
            yield child
            yield from _running(child)
