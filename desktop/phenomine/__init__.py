"""Phenomine for scripts: `phenomine.read_matrix("all.tsv").pca().tables["scores"]`.

Every step of the window is a function here. Nothing is imported until it is used, and Qt never is.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return list(_public())
    if name.startswith("_") or name not in _public():
        raise AttributeError(f"module 'phenomine' has no attribute {name!r}")
    return _public()[name]


def __dir__() -> list[str]:
    return sorted(_public())


def _public() -> dict[str, Any]:
    return import_module("phenomine.api").PUBLIC
