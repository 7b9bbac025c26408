"""Ranks, without the cost of importing scipy.stats."""

import numpy as np

from phenomine_algorithms.arrays import Floats, blocks


def ranks(rows: Floats) -> Floats:
    """Ranks from 0 within each row, with ties at their mean; missing values stay missing."""
    found = np.empty(rows.shape)
    positions = np.arange(rows.shape[1])
    for band in blocks(*rows.shape, budget=250_000):
        order = np.argsort(rows[band], axis=1)
        ordered = np.take_along_axis(rows[band], order, axis=1)
        opens = np.ones(ordered.shape, dtype=bool)
        opens[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        first = np.maximum.accumulate(np.where(opens, positions, 0), axis=1)
        closes = np.where(np.roll(opens, -1, axis=1), positions, len(positions))
        last = np.minimum.accumulate(closes[:, ::-1], axis=1)[:, ::-1]
        np.put_along_axis(found[band], order, np.where(np.isnan(ordered), np.nan, (first + last) / 2), axis=1)
    return found
