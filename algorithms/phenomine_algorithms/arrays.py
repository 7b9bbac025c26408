"""Names for the array types, and slicing that bounds the size of temporary arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def blocks(length: int, width: int, *, budget: int = 2_000_000) -> list[slice]:
    """Cut `length` rows of `width` elements into slices of about `budget` elements."""
    size = max(1, budget // max(1, width))
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
