"""The compiled solver of a support vector machine: pairwise steps, chosen as by Fan, Chen and Lin (2005)."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.kernels import kernel


@kernel("Tuple((f8, f8))(f8[:, ::1], i8, f8, f8, i8, f8[::1], f8[::1])")
def optimize(
    gram: Floats, positives: int, c: float, tolerance: float, steps: int, weights: Floats, misses: Floats
) -> tuple[float, float]:
    """Take up to `steps`, and give the intercept and the gap, which is below `tolerance` once it has converged.

    The first `positives` rows have weights from 0 to c, and the others from -c to 0; all add up to 0. `misses` are
    the rows' signs less their outputs. Both arrays are updated, so a larger c can start from them.
    """
    count = len(weights)
    diagonal, gains = np.diag(gram).copy(), np.empty(count)
    ceilings = np.where(np.arange(count) < positives, c, 0.0)
    while True:
        rising, highest, lowest = 0, -np.inf, np.inf
        for t in range(count):
            if misses[t] > highest and weights[t] < ceilings[t]:
                rising, highest = t, misses[t]
            if misses[t] < lowest and weights[t] > ceilings[t] - c:
                lowest = misses[t]
        if highest - lowest < tolerance or steps == 0:
            break
        steps -= 1
        row, least = gram[rising], 1e-14 * abs(diagonal[rising]) + 1e-300
        for t in range(count):
            gap = max(highest - misses[t], 0.0) if weights[t] > ceilings[t] - c else 0.0
            gains[t] = gap * gap / max(diagonal[rising] + diagonal[t] - 2 * row[t], least)
        falling = gains.argmax()
        curvature = max(diagonal[rising] + diagonal[falling] - 2 * row[falling], least)
        room_above, room_below = ceilings[rising] - weights[rising], weights[falling] - (ceilings[falling] - c)
        step = min((highest - misses[falling]) / curvature, room_above, room_below)
        # Set exactly, since rounding would leave a weight a hair inside its bound.
        weights[rising] = ceilings[rising] if step == room_above else weights[rising] + step
        weights[falling] = ceilings[falling] - c if step == room_below else weights[falling] - step
        other = gram[falling]
        for t in range(count):
            misses[t] -= step * (row[t] - other[t])
    total, free = 0.0, 0
    for t in range(count):
        if ceilings[t] - c < weights[t] < ceilings[t]:
            total, free = total + misses[t], free + 1
    return total / free if free else (highest + lowest) / 2, highest - lowest
