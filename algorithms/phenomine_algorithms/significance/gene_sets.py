"""Tests of sets of genes. A set is an array of positions."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from phenomine_algorithms.arrays import Bools, Floats, Ints


def t_to_z(t: Floats, df: Floats) -> Floats:
    return -np.sign(t) * special.ndtri(np.maximum(special.stdtr(df, -np.abs(t)), 1e-300))


def camera(z: Floats, sets: Sequence[Ints], correlation: float) -> tuple[Floats, Floats]:
    """Whether each set's scores differ from the other genes' (Wu and Smyth 2012): t and its two-sided p.

    Genes of a set move together, so the variance of their mean is inflated for their mean `correlation`.
    """
    inside = np.array([len(members) for members in sets])
    outside = len(z) - inside
    difference = len(z) / outside * (np.array([z[members].mean() for members in sets]) - z.mean())
    pooled = (len(z) * z.var() - difference**2 * inside * outside / len(z)) / (len(z) - 2)
    variance = pooled * ((1 + (inside - 1) * correlation) / inside + 1 / outside)
    t = difference / np.sqrt(np.maximum(variance, 1e-300))
    return t, 2 * special.stdtr(len(z) - 2, -np.abs(t))


def over_representation(chosen: Bools, sets: Sequence[Ints]) -> tuple[Ints, Floats, Floats]:
    """How many chosen genes each set has, how many chance would give it, and Fisher's one-sided p."""
    sizes, found = np.array([len(members) for members in sets]), np.array([chosen[each].sum() for each in sets])
    total, drawn, p = len(chosen), int(chosen.sum()), np.ones(len(sets))
    log_factorials = special.gammaln(np.arange(total + 1) + 1)

    def log_choices(among: int, taken: Ints | int) -> Floats:
        return log_factorials[among] - log_factorials[taken] - log_factorials[among - taken]

    # One tail serves all sets of a size; SciPy's hypergeom would sum each anew.
    for size in np.unique(sizes).tolist():
        counts = np.arange(least := max(0, size + drawn - total), min(size, drawn) + 1)
        chances = np.exp(
            log_choices(size, counts) + log_choices(total - size, drawn - counts) - log_choices(total, drawn)
        )
        tails = chances[::-1].cumsum()[::-1]
        p[sizes == size] = tails[found[sizes == size] - least] / tails[0]
    return found, sizes * chosen.mean(), p
