"""Compiling kernels that call one another across files."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast
from zlib import crc32

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])
# Passing arrays and counting their references would take much of a small node's time.
_LEAN: dict[str, Any] = {"forceinline": True, "_nrt": False}


def compiler(*called: str) -> Callable[[F], F]:
    """A decorator for kernels that allocate nothing and use the sibling modules named.

    numba renews a cached kernel when its own file changes, but not when a file that it calls does.
    So their checksum goes into the kernel's name, which names its cache.
    """
    folder = files(str(__package__))
    checksum = crc32(b"".join((folder / f"{name}.py").read_bytes() for name in called))

    def compile_lazily(function: F) -> F:
        function.__qualname__ += f"_{checksum:x}"
        return cast(F, njit(cache=True, error_model="numpy", **_LEAN)(function))

    return compile_lazily
