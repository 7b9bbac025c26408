"""A smaller stand-in for a wide matrix, for methods that see only distances between rows."""

import numpy as np

from phenomine_algorithms.arrays import Floats, blocks


def same_distances(rows: Floats) -> Floats:
    """Coordinates that keep every distance between rows, with no more columns than there are rows."""
    if 4 * len(rows) > rows.shape[1] or len(rows) > 1000:
        return rows
    products = np.zeros((len(rows), len(rows)))
    for columns in blocks(*rows.shape[::-1], budget=100_000):
        shifted = rows[:, columns] - rows[0, columns]
        products += shifted @ shifted.T
    values, vectors = np.linalg.eigh(products)
    return vectors * np.sqrt(np.maximum(values, 0))
