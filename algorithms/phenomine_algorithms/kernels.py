"""Loops that Numba compiles, for work that matrix products cannot do.

Numba's cache notices changes only to a kernel's own file, so a kernel and its parts share one.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums be vectorised, without the full fast-math's assumption that nothing is NaN or infinite.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _REORDERING, "error_model": "numpy"}
_LOADERS: list[Callable[[], Any]] = []


def kernel(signature: str) -> Callable[[F], F]:
    """A compiled function that Python calls. It has one signature, so it can be compiled before any data arrive."""

    def declare(function: F) -> F:
        load = cache(lambda: numba.njit(signature, cache=True, **_OPTIONS)(function))
        _LOADERS.append(load)
        return cast(F, wraps(function)(lambda *arguments: load()(*arguments)))

    return declare


def part(function: F) -> F:
    """A compiled function that only kernels call."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def load_declared() -> None:
    """Compile, or fetch from the cache, every kernel of the modules imported so far."""
    for load in _LOADERS:
        load()
