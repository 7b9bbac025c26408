"""k-nearest neighbours."""

from collections.abc import Sequence

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.progress import SILENT, Progress


def knn_predict(train: Floats, classes: Ints, test: Floats, ks: Sequence[int], progress: Progress = SILENT) -> Ints:
    """The class voted for each test row under each k (len(ks) x test rows), by Euclidean distance.

    A tied vote goes to the tied class with the nearest member. A k above the number of training rows uses them all.
    """
    depths = np.minimum(ks, len(train))
    deepest, class_count = int(depths.max()), int(classes.max()) + 1
    half_lengths = np.einsum("ij,ij->i", train, train) / 2
    predicted = np.empty((len(ks), len(test)), dtype=int)
    for band in progress.each(blocks(len(test), max(len(train), deepest * class_count))):
        remoteness = half_lengths - test[band] @ train.T
        closest = np.sort(np.argpartition(remoteness, deepest - 1, axis=1)[:, :deepest], axis=1)
        by_distance = np.argsort(np.take_along_axis(remoteness, closest, axis=1), axis=1, kind="stable")
        ballots = classes[np.take_along_axis(closest, by_distance, axis=1)][:, :, None] == np.arange(class_count)
        votes = ballots.cumsum(axis=1)[:, depths - 1]
        first_ballot = ballots.argmax(axis=1)[:, None]
        predicted[:, band] = (votes * deepest - first_ballot).argmax(axis=2).T
    return predicted
