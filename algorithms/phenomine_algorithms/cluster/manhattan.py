"""Manhattan distances, which no matrix product gives."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.kernels import kernel, part


def manhattan_sums(first: Floats, second: Floats) -> Floats:
    """For each pair of rows, the sum of their absolute differences where both are measured."""
    sums = np.empty((len(first), len(second)))
    _fill(np.ascontiguousarray(first, dtype=float), np.ascontiguousarray(second, dtype=float), sums)
    return sums


@kernel("void(Array(f8, 2, 'C', readonly=True), Array(f8, 2, 'C', readonly=True), f8[:, ::1])")
def _fill(first: Floats, second: Floats, sums: Floats) -> None:
    # Two rows against two at a time, so that each value that is loaded serves twice.
    for i in range(0, len(first), 2):
        for j in range(0, len(second), 2):
            below, beside = min(i + 1, len(first) - 1), min(j + 1, len(second) - 1)
            a, b, c, d = first[i], first[below], second[j], second[beside]
            ac = ad = bc = bd = 0.0
            for k in range(len(a)):
                ac, ad = ac + _gap(a[k], c[k]), ad + _gap(a[k], d[k])
                bc, bd = bc + _gap(b[k], c[k]), bd + _gap(b[k], d[k])
            sums[i, j], sums[i, beside], sums[below, j], sums[below, beside] = ac, ad, bc, bd


@part
def _gap(one: float, other: float) -> float:
    size = abs(one - other)
    return size if size > 0 else 0.0
