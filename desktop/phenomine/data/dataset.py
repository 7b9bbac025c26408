"""The one kind of table that steps work on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from phenomine.data.axis import Axis
from phenomine.data.screen import FoundCells
from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.validate.folds import join_groups

# "glog" is to base e, and other logarithms are taken to be to base 2.
# "mixed" values have a different unit in each column; "scores" are coordinates that a step made.
Scale = Literal["counts", "linear", "log", "log-cpm", "glog", "mixed", "scores"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Observations (patients, cells) by features (genes, measurements). It never changes."""

    values: Floats  # NaN where missing
    observations: Axis
    features: Axis
    scale: Scale
    replicate: tuple[str, ...] = ()  # the observation columns that together name an independent unit
    cells: FoundCells | None = None  # where the observations are, if they are cells
    intensity: Floats | None = None  # A, if the values are two-colour log ratios M

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.observations), len(self.features)):
            raise ValueError(f"{self.values.shape} values do not fit {self}")
        self.values.flags.writeable = False

    def __str__(self) -> str:
        return f"{self.features} × {self.observations}"

    @property
    def is_linear(self) -> bool:
        return self.scale in ("counts", "linear")

    @property
    def is_logged(self) -> bool:
        return self.scale in ("log", "log-cpm", "glog")

    def logged(self, stride: int = 1) -> Floats:
        """For drawing: the values of every `stride`-th feature, as log2 of each plus 1 if they are linear."""
        values = self.values[:, ::stride]
        return np.log2(np.where(values >= 0, values + 1, np.nan)) if self.is_linear else values

    def with_axis(self, axis: Axis) -> Dataset:
        """With another description of its features, or of its observations."""
        return replace(self, features=axis) if axis.noun == self.features.noun else replace(self, observations=axis)

    def take_observations(self, positions: Ints) -> Dataset:
        if np.array_equal(positions, np.arange(len(self.values))):
            return self
        intensity = None if self.intensity is None else self.intensity[positions]
        return replace(
            self, values=self.values[positions], intensity=intensity, observations=self.observations.take(positions)
        )

    def take_features(self, positions: Ints) -> Dataset:
        intensity = None if self.intensity is None else self.intensity.take(positions, axis=1)
        return replace(
            self,
            values=self.values.take(positions, axis=1),
            intensity=intensity,
            features=self.features.take(positions),
        )

    def keep_features(self, keys: pd.Index) -> Dataset:
        """Exactly these features, in this order: the ones that a step was fitted on."""
        return self if self.features.keys.equals(keys) else self.take_features(self.features.locate(keys))

    def missing_count(self) -> int:
        return sum(int(np.count_nonzero(np.isnan(self.values[rows]))) for rows in blocks(*self.values.shape))

    def replicate_units(self, group: str | None = None) -> Ints:
        """A number for each observation, shared by those that are not independent of one another.

        They are those with one id, one replicate unit, or one value of the column `group`.
        """
        units = pd.factorize(self.observations.ids, sort=True)[0]
        groupings = [self.replicate] if self.replicate else []
        if group is not None:
            group = self.observations.column(group, "group")
            on_plates = group == "well" and "plate" in self.observations.columns
            groupings.append(("plate", "well") if on_plates else (group,))
        for columns in groupings:
            codes = np.column_stack([self.observations.groups(name, "group")[0] for name in columns])
            together = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
            alone = together.max() + 1 + np.arange(len(units))
            units = join_groups(units, np.where((codes < 0).any(axis=1), alone, together))
        return units

    def to_frame(self) -> pd.DataFrame:
        """The values with features in rows, as matrix files have them."""
        return pd.DataFrame(self.values.T, index=self.features.ids, columns=self.observations.ids)


def detect_scale(values: Floats) -> Scale:
    """Whole numbers from 0 are counts; logarithms of intensities or ratios stay within a few tens."""
    sample = values.ravel(order="K")[:: max(1, values.size // 200_003) | 1]
    sample = sample[~np.isnan(sample)]
    if len(sample) and sample.min() >= 0 and (sample == np.round(sample)).all():
        return "counts"
    return "linear" if len(sample) and np.abs(sample).max() > 50 else "log"
