"""The four-parameter logistic curve."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats

FEWEST_DOSES = 4


@dataclass(frozen=True)
class Logistic:
    start: float = np.nan  # the response without a dose
    end: float = np.nan
    middle: float = np.nan  # where it is half way
    slope: float = np.nan  # the Hill coefficient, if x is the log10 of the dose

    def __call__(self, x: Floats) -> Floats:
        return self.start + (self.end - self.start) / (1 + 10 ** np.clip((self.middle - x) * self.slope, -30, 30))


def fit_logistic(x: Floats, y: Floats) -> Logistic:
    """By least squares. An x of minus infinity is no dose. Without enough doses, or any change, all is NaN."""
    from scipy.optimize import least_squares

    doses = np.unique(x[np.isfinite(x)])
    if len(np.unique(x)) < FEWEST_DOSES or np.ptp(y) == 0:
        return Logistic()
    span, unit = float(np.ptp(doses)), float(np.ptp(y))
    bounds = [-np.inf, -np.inf, doses[0] - span, 0.1 / span], [np.inf, np.inf, doses[-1] + span, 100 / span]
    ends = y[x == x.min()].mean() / unit, y[x == x.max()].mean() / unit
    fits = (
        least_squares(lambda guess: Logistic(*guess)(x) - y / unit, [*ends, middle, 4 / span], bounds=bounds)
        for middle in np.quantile(doses, [0.25, 0.5, 0.75])
    )
    start, end, middle, slope = min(fits, key=lambda fit: fit.cost).x.tolist()
    return Logistic(start * unit, end * unit, middle, slope)
