"""Size, shape and brightness of every nucleus in an image, all nuclei at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from phenomine_algorithms.arrays import Array, Floats, Ints

_RING_WIDTH = 3
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


@dataclass(frozen=True)
class Regions:
    """The pixels of nuclei 1..n, nucleus after nucleus."""

    rows: Ints
    columns: Ints
    owner: Ints  # from 0
    area: Ints
    starts: Ints

    @classmethod
    def of(cls, labels: Ints) -> "Regions":
        rows, columns = np.nonzero(labels)
        owner = labels[rows, columns].astype(np.intp) - 1
        order = np.argsort(owner, kind="stable")
        area = np.bincount(owner)
        return cls(rows[order], columns[order], owner[order], area, np.cumsum(area) - area)

    def total(self, values: Array) -> Floats:
        return np.bincount(self.owner, values, len(self.area)).astype(float)

    def mean(self, values: Array) -> Floats:
        return self.total(values) / self.area

    def centres(self) -> tuple[Floats, Floats]:
        """x and y, in pixels from the centre of the top left one."""
        return self.mean(self.columns), self.mean(self.rows)


def measure_nuclei(labels: Ints, channels: Mapping[str, Array]) -> dict[str, Floats]:
    """Named measurements of nuclei 1..n of a label image with at least one. None is ever missing."""
    regions = Regions.of(labels)
    padded = np.pad(labels, 1)
    own = regions.owner + 1

    def leaves(offsets: tuple[tuple[int, int], ...]) -> Array:
        return np.array([padded[regions.rows + 1 + dy, regions.columns + 1 + dx] != own for dy, dx in offsets])

    sides = leaves(_SIDES)
    measurements = _shape(regions, regions.total(sides.sum(axis=0)), regions.total(leaves(_CORNERS).sum(axis=0)))
    ring_owner = np.where(labels == 0, ndimage.maximum_filter(labels, size=2 * _RING_WIDTH + 1), 0)
    ring = np.nonzero(ring_owner)
    for name, image in channels.items():
        found = _brightness(regions, image, np.logical_or.reduce(sides))
        found["around"] = _ring_mean(ring_owner[ring], image[ring], fallback=found["edge"])
        measurements |= {f"{name}_{measure}": values for measure, values in found.items()}
    return measurements


def _shape(regions: Regions, side_crossings: Floats, corner_crossings: Floats) -> dict[str, Floats]:
    x, y = regions.centres()
    dx, dy = regions.columns - x[regions.owner], regions.rows - y[regions.owner]
    xx, yy, xy = regions.mean(dx * dx), regions.mean(dy * dy), regions.mean(dx * dy)
    half_gap = np.hypot((xx - yy) / 2, xy)
    long, short = (xx + yy) / 2 + half_gap, np.maximum((xx + yy) / 2 - half_gap, 0)
    # Crofton's formula: the perimeter follows from how often lines in four directions cross it.
    perimeter = np.pi / 8 * (side_crossings + corner_crossings / np.sqrt(2))
    area = regions.area.astype(float)
    # A pixel's own extent (variance 1/12) keeps the ellipse of a one-pixel line from having no area.
    ellipse_area = 4 * np.pi * np.sqrt((long + 1 / 12) * (short + 1 / 12))
    return {
        "area": area,
        "perimeter": perimeter,
        "major_axis": 4 * np.sqrt(long),
        "minor_axis": 4 * np.sqrt(short),
        "eccentricity": np.sqrt(1 - np.divide(short, long, out=np.ones_like(long), where=long > 0)),
        "roundness": 4 * np.pi * area / perimeter**2,
        "ellipse_fill": area / ellipse_area,
    }


def _brightness(regions: Regions, image: Array, on_edge: Array) -> dict[str, Floats]:
    values = image[regions.rows, regions.columns].astype(float)
    mean = regions.mean(values)
    return {
        "mean": mean,
        "total": regions.total(values),
        "sd": np.sqrt(regions.mean((values - mean[regions.owner]) ** 2)),
        "min": np.minimum.reduceat(values, regions.starts),
        "max": np.maximum.reduceat(values, regions.starts),
        "edge": regions.total(values * on_edge) / regions.total(on_edge),
    }


def _ring_mean(owners: Ints, values: Array, fallback: Floats) -> Floats:
    """Mean brightness just outside each nucleus; `fallback` for one that its neighbours enclose."""
    counts = np.bincount(owners, minlength=len(fallback) + 1)[1:]
    totals = np.bincount(owners, values, len(fallback) + 1)[1:]
    return np.divide(totals, counts, out=fallback.copy(), where=counts > 0)
