"""A few inputs for the models that cannot take thousands."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.classify.linear import principal_axes


def leading_inputs(values: Floats, most: int) -> tuple[Floats, Floats]:
    """A centre, and a projection onto up to `most` principal components that gives them a mean variance of 1."""
    centre = values.mean(axis=0)
    squares, axes = principal_axes(values - centre)
    if not len(squares):
        return centre, np.zeros((len(centre), 1))
    squares, axes = squares[::-1][:most], axes[::-1][:most]
    return centre, axes.T / np.sqrt(squares.mean() / len(values))
