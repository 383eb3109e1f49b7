"""Finding a learner, method or generator by its registered name or its import path."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from plasmode.errors import InputError, describe, suggestion


def import_path(name: str, registry: Mapping[str, str], kind: str) -> str:
    if name in registry:
        return registry[name]
    if ":" in name:
        return name
    raise InputError(f"unknown {kind} '{name}'. {suggestion(name, registry)}")


def load(path: str) -> Any:
    """The object that `module:name` refers to."""
    module, _, name = path.partition(":")
    try:
        return getattr(import_module(module), name)
    except Exception as error:
        raise InputError(f"cannot import '{path}' ({describe(error)})") from None
