"""Loops that Numba compiles, for work that matrix products cannot do.

Compiling holds the GIL and cannot be cancelled, so another process fills Numba's cache: this module, as a program.
The cache notices changes only to a kernel's own file, so a kernel and its parts share one.
"""

import pkgutil
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features
from numba.core import event

import phenomine_algorithms
from phenomine_algorithms.processes import running, wait_for
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.threads import cores

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums be vectorised, without the full fast-math's assumption that nothing is NaN or infinite.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _REORDERING, "error_model": "numpy"}
_MOST_COMPILERS = 4
_SIGNATURES: dict[Callable[..., Any], str] = {}
_LOADED: dict[Callable[..., Any], Callable[..., Any]] = {}

# The bundle's cache is filled on another computer, so it is for what nearly every x86 processor since 2015 can do.
if getattr(sys, "frozen", False) and all(map(get_host_cpu_features().get, ("avx2", "bmi2", "fma"))):
    vars(numba.config).update(CPU_NAME="x86-64-v3", CPU_FEATURES="")


def kernel(signature: str) -> Callable[[F], F]:
    """A compiled function that Python calls. It has one signature, so it can be compiled before any data arrive."""

    def declare(function: F) -> F:
        @wraps(function)
        def call(*arguments: Any) -> Any:
            if function not in _LOADED:
                load_declared()
            return _LOADED[function](*arguments)

        _SIGNATURES[function] = signature
        return cast(F, call)

    return declare


def part(function: F) -> F:
    """A compiled function that only kernels call."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def load_declared(progress: Progress = SILENT) -> None:
    """Make every kernel of the modules imported so far ready to call."""
    try:
        with event.install_listener("numba:compile", _CacheOnly()):
            _load()
    except _NotCached:
        modules = sorted({function.__module__ for function in list(_SIGNATURES) if function not in _LOADED})
        count = min(cores(), len(modules), _MOST_COMPILERS)
        with ExitStack() as stack:
            for compiler in [stack.enter_context(running(__name__, *modules[each::count])) for each in range(count)]:
                wait_for(compiler, progress.part(0, 0, "preparing for first use").check)
        _load()


def compile_here(modules: Iterable[str]) -> None:
    """Fill the cache with the kernels of these modules or, given none, of all."""
    everything = pkgutil.walk_packages(phenomine_algorithms.__path__, "phenomine_algorithms.")
    for module in list(modules) or [each.name for each in everything]:
        import_module(module)
    _load()


def _load() -> None:
    for function, signature in list(_SIGNATURES.items()):
        if function not in _LOADED:
            _LOADED[function] = numba.njit(signature, cache=True, **_OPTIONS)(function)


class _NotCached(Exception):
    pass


class _CacheOnly(event.Listener):
    """Stops its own thread from compiling."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, _: Any) -> None:
        if threading.get_ident() == self._thread:
            raise _NotCached

    def on_end(self, _: Any) -> None:
        pass


if __name__ == "__main__":
    # Kernels declare themselves to the imported module, which is not this one.
    import_module("phenomine_algorithms.kernels").compile_here(sys.argv[1:])
