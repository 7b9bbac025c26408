"""A linear model for every feature at once, as limma's `lmFit`."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints, blocks
from phenomine_algorithms.progress import SILENT, Progress


@dataclass(frozen=True)
class LinearFit:
    """For each feature. What its gaps leave undetermined is NaN."""

    coefficients: Floats  # of the tested columns x features
    explained: Floats  # the sum of squares that the tested columns add
    variance: Floats  # of the residuals
    df: Floats
    mean: Floats


def rank(design: Floats) -> int:
    return int(_bases(design[None]).any(axis=1).sum())


def fit_linear(values: Floats, design: Floats, tested: int, progress: Progress = SILENT) -> LinearFit:
    """Regress each column of `values` on the design, whose last `tested` columns are of interest."""
    coefficients = np.full((tested, values.shape[1]), np.nan)
    explained, variance, mean, df = np.empty((4, values.shape[1]))
    complete = _Projections.of(design, tested, np.ones((1, len(design)), dtype=bool))
    has_gaps = np.isnan(values.sum())
    budget = min(150_000, 2_000_000 // design.shape[1]) if has_gaps else 150_000
    for band in progress.each(blocks(values.shape[1], len(values), budget=budget)):
        block, own = values[:, band], complete
        if has_gaps:
            own, block = _Projections.of(design, tested, ~np.isnan(block.T)), np.where(np.isnan(block), 0, block)
        effects = _each_times(own.bases.mT, block)
        residuals = _each_times(own.bases, effects)
        residuals -= block
        noise = 1e-26 * np.einsum("ij,ij->j", effects, effects)  # what rounding leaves of a constant feature
        left, added = (np.einsum("ij,ij->j", each, each) for each in (residuals, effects[-tested:]))
        mean[band], df[band] = block.sum(axis=0) / np.where(own.counts, own.counts, np.nan), own.df
        variance[band] = left * (left > noise) / np.where(own.df, own.df, np.nan)
        factor = np.where(own.is_determined, added > noise, np.nan)
        explained[band], coefficients[:, band] = added * factor, _each_times(own.solvers, effects[-tested:]) * factor
    return LinearFit(coefficients, explained, variance, df, mean)


@dataclass(frozen=True)
class _Projections:
    """For each feature, or one for all. The rows in a feature's gaps are zeros, and so have no say."""

    bases: Floats  # orthonormal columns or zeros: the rest of the design's, then what the tested columns add
    solvers: Floats  # from the latter's effects to the coefficients
    counts: Ints
    df: Ints
    is_determined: Bools

    @classmethod
    def of(cls, design: Floats, tested: int, measured: Bools) -> "_Projections":
        first, pattern = _patterns(measured)
        designs, counts = design * measured[first, :, None], measured.sum(axis=1)
        nuisance = _bases(designs[..., :-tested])
        rest = designs[..., -tested:] - nuisance @ (nuisance.mT @ designs[..., -tested:])
        bases = np.concatenate([nuisance, own := _bases(rest)], axis=2)[pattern]
        used = np.count_nonzero(bases, axis=1) > 0
        solvers = np.linalg.pinv(own.mT @ rest)[pattern]
        return cls(bases, solvers, counts, counts - used.sum(axis=1), used[:, -tested:].all(axis=1))


def _patterns(measured: Bools) -> tuple[Ints, Ints]:
    """The first row with each pattern, and each row's pattern."""
    packed = np.ascontiguousarray(np.packbits(measured, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)[1:]


def _each_times(matrices: Floats, columns: Floats) -> Floats:
    return matrices[0] @ columns if len(matrices) == 1 else (matrices @ columns.T[:, :, None])[:, :, 0].T


def _bases(stack: Floats) -> Floats:
    """For each matrix, orthonormal columns that span its own, and then zeros up to its width."""
    found = np.zeros(stack.shape)
    if stack.size:
        vectors, sizes, _ = np.linalg.svd(stack, full_matrices=False)
        found[..., : sizes.shape[1]] = vectors * (sizes > 1e-8 * np.maximum(1, sizes[:, :1]))[:, None]
    return found
