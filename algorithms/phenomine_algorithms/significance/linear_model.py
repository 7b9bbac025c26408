"""A linear model for every feature at once, as limma's `lmFit`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Array, Floats, Ints, blocks
from phenomine_algorithms.progress import SILENT, Progress


@dataclass(frozen=True)
class LinearFit:
    """For each feature. What its gaps leave undetermined is NaN."""

    coefficients: Floats  # of the tested columns x features
    explained: Floats  # the sum of squares that the tested columns add
    variance: Floats  # of the residuals
    df: Floats
    mean: Floats


def gap_patterns(values: Floats, progress: Progress = SILENT) -> Iterator[tuple[Array, slice | Ints]]:
    """The rows that are measured, with the columns in which exactly those are."""
    if not np.isnan(values.sum()):
        groups: list[slice | Ints] = list(blocks(values.shape[1], len(values), budget=150_000))
    else:
        packed = np.ascontiguousarray(np.packbits(np.isnan(values), axis=0).T)
        pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
        groups = list(np.split(np.argsort(pattern, kind="stable"), np.cumsum(np.bincount(pattern))[:-1]))
    for columns in progress.each(groups):
        first = columns.start if isinstance(columns, slice) else columns[0]
        yield ~np.isnan(values[:, first]), columns


def rank(design: Floats) -> int:
    return _basis(design).shape[1]


def fit_linear(values: Floats, design: Floats, tested: int, progress: Progress = SILENT) -> LinearFit:
    """Regress each column of `values` on the design, whose last `tested` columns are of interest."""
    coefficients = np.full((tested, values.shape[1]), np.nan)
    explained, variance, mean = np.full((3, values.shape[1]), np.nan)
    df, known = np.zeros(values.shape[1]), None
    for rows, columns in gap_patterns(values, progress):
        if not rows.any():
            continue
        if known is None or (rows != known).any():
            known, nuisance = rows, _basis(design[rows, :-tested])
            rest = design[rows, -tested:] - nuisance @ (nuisance.T @ design[rows, -tested:])
            own = _basis(rest)
            basis, solve = np.hstack([nuisance, own]), np.linalg.pinv(own.T @ rest)
        block = values[:, columns] if rows.all() else values[:, columns][rows]
        effects = basis.T @ block
        residuals = basis @ effects
        residuals -= block
        mean[columns], df[columns] = block.mean(axis=0), len(block) - basis.shape[1]
        noise = 1e-26 * np.einsum("ij,ij->j", effects, effects)  # what rounding leaves of a constant feature
        if len(block) > basis.shape[1]:
            squares = np.einsum("ij,ij->j", residuals, residuals)
            variance[columns] = np.where(squares > noise, squares, 0) / df[columns]
        if own.shape[1] == tested:
            squares = np.einsum("ij,ij->j", effects[-tested:], effects[-tested:])
            explained[columns] = np.where(squares > noise, squares, 0)
            coefficients[:, columns] = solve @ effects[-tested:] * (squares > noise)
    return LinearFit(coefficients, explained, variance, df, mean)


def _basis(columns: Floats) -> Floats:
    if not columns.size:
        return columns
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-8 * max(1, sizes[0])]
