"""A smaller stand-in for a wide matrix, for methods that see only distances between rows."""

import numpy as np

from phenomine_algorithms.arrays import Floats


def same_distances(rows: Floats) -> Floats:
    """Coordinates that keep every distance between rows, with no more columns than there are rows."""
    if 4 * len(rows) > rows.shape[1] or len(rows) > 1000:
        return rows
    shifted = rows - rows[0]
    values, vectors = np.linalg.eigh(shifted @ shifted.T)
    return vectors * np.sqrt(np.maximum(values, 0))
