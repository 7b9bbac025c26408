"""Rousseeuw's silhouettes: how much closer each item is to its own cluster than to the next."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints


def silhouettes(distances: Floats, labels: Ints) -> Floats:
    """From -1 to 1; 0 for an item alone in its cluster, or if there is one cluster."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, everyone = np.bincount(labels), np.arange(len(labels))
    if len(sizes) < 2:
        return np.zeros(len(labels))
    totals = distances @ (labels[:, None] == np.arange(len(sizes))).astype(float)
    own = totals[everyone, labels] / np.maximum(sizes[labels] - 1, 1)
    totals[everyone, labels] = np.inf
    other = (totals / sizes).min(axis=1)
    larger = np.maximum(own, other)
    return np.divide(other - own, larger, out=np.zeros(len(labels)), where=(sizes[labels] > 1) & (larger > 0))
