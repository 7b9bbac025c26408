"""How deep each pixel lies in its nucleus, and which nucleus is nearest to each pixel around them."""

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints
from phenomine_algorithms.imaging.regions import Regions
from phenomine_algorithms.kernels import kernel, part


def depths(regions: Regions) -> Floats:
    """For each pixel, the distance to the nearest one outside its nucleus; 1 on the edge."""
    return _depths(regions.rows, regions.columns, regions.bounds, regions.boxes)


def nearest_nuclei(regions: Regions, reach: Floats) -> tuple[Ints, Floats]:
    """Images of the nearest nucleus and the distance to it, within each one's reach. Elsewhere both are 0."""
    return _nearest(regions.labels, regions.boxes, reach.astype(float))


@part
def _squared_distances(target: Bools, most: int) -> Floats:
    """To the nearest true pixel. Exact up to `most`."""
    height, width = target.shape
    vertical = np.full((height, width + 2 * most), np.float32(most + 1))
    for y in range(height):
        row, above = vertical[y, most:], vertical[max(y - 1, 0), most:]
        for x in range(width):
            row[x] = np.float32(0) if target[y, x] else above[x] + np.float32(1)
    for y in range(height - 2, -1, -1):
        row, below = vertical[y, most:], vertical[y + 1, most:]
        for x in range(width):
            row[x] = min(row[x], below[x] + np.float32(1))
    # Over the flattened rows, the loops are long enough to be vectorised.
    flat = vertical.ravel()
    squares = np.full(flat.size, np.float32(np.inf))
    for shift in range(2 * most + 1):
        shifted, across = flat[shift:], np.float32((shift - most) ** 2)
        for at in range(flat.size - 2 * most):
            square = shifted[at] * shifted[at] + across
            squares[at] = square if square < squares[at] else squares[at]
    return squares.reshape(vertical.shape)


@kernel("f4[::1](i8[::1], i8[::1], i8[::1], i8[:, ::1])")
def _depths(rows: Ints, columns: Ints, bounds: Ints, boxes: Ints) -> Floats:
    found = np.empty(len(rows), np.float32)
    for number in range(len(boxes)):
        top, left, bottom, right = boxes[number]
        outside = np.ones((bottom - top + 2, right - left + 2), np.bool_)
        for at in range(bounds[number], bounds[number + 1]):
            outside[rows[at] - top + 1, columns[at] - left + 1] = False
        squares = _squared_distances(outside, min(outside.shape) // 2)
        for at in range(bounds[number], bounds[number + 1]):
            found[at] = np.sqrt(squares[rows[at] - top + 1, columns[at] - left + 1])
    return found


@kernel("Tuple((i4[:, ::1], f4[:, ::1]))(i4[:, ::1], i8[:, ::1], f8[::1])")
def _nearest(labels: Ints, boxes: Ints, reach: Floats) -> tuple[Ints, Floats]:
    owners, distances = np.zeros(labels.shape, np.int32), np.zeros(labels.shape, np.float32)
    for number in range(len(boxes)):
        most = int(reach[number])
        top, left = max(boxes[number, 0] - most, 0), max(boxes[number, 1] - most, 0)
        window = labels[top : boxes[number, 2] + most, left : boxes[number, 3] + most]
        squares = _squared_distances(window == number + 1, most)
        for y in range(window.shape[0]):
            owner, distance = owners[top + y, left:], distances[top + y, left:]
            for x in range(window.shape[1]):
                away = np.sqrt(squares[y, x])
                if away <= reach[number] and not window[y, x] and (not owner[x] or away < distance[x]):
                    owner[x], distance[x] = number + 1, away
    return owners, distances
