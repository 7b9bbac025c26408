"""What the convex hull of each nucleus says of its shape."""

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints
from phenomine_algorithms.imaging.regions import Regions
from phenomine_algorithms.kernels import kernel, part


def hull_measures(regions: Regions, on_edge: Bools) -> Floats:
    """Rows: the hull's pixels, its perimeter, its greatest and least width, and the depth of the two deepest dents."""
    return _measure(regions.rows, regions.columns, regions.bounds, on_edge)


@part
def _hull(first: Floats, last: Floats) -> Floats:
    """Corners (y, x) around rows of pixels from `first` to `last`. As in scikit-image, a pixel is a diamond."""
    points, count = np.empty((6 * len(first), 2)), 0
    for side, ends in ((1, first), (-1, last)):
        chain = count
        for row in range(len(first)) if side > 0 else range(len(first) - 1, -1, -1):
            for step in range(-1, 2 if first[row] <= last[row] else -1):
                y, x = row + side * step / 2, ends[row] - side * (step == 0) / 2
                if count > chain and points[count - 1, 0] == y:  # two rows meet here, and the outer point counts
                    x = side * min(side * x, side * points[count - 1, 1])
                    count -= 1
                while count >= chain + 2:
                    from_y, from_x = points[count - 2, 0], points[count - 2, 1]
                    if (points[count - 1, 0] - from_y) * (x - from_x) > (points[count - 1, 1] - from_x) * (y - from_y):
                        break
                    count -= 1
                points[count, 0], points[count, 1] = y, x
                count += 1
    return points[:count]


@part
def _sides(corners: Floats) -> Floats:
    """For each side: a, b and c such that a y + b x + c is the distance inwards from it; and its length."""
    sides, count = np.empty((len(corners), 4)), 0
    for corner in range(len(corners)):
        y, x = corners[corner - 1, 0], corners[corner - 1, 1]
        down, right = corners[corner, 0] - y, corners[corner, 1] - x
        length = np.sqrt(down * down + right * right)
        if length > 0:
            sides[count, 0], sides[count, 1] = -right / length, down / length
            sides[count, 2], sides[count, 3] = (right * y - down * x) / length, length
            count += 1
    return sides[:count]


@part
def _fill(sides: Floats, first: Floats, last: Floats) -> None:
    """Widen the rows to all the pixels whose centres are in the hull."""
    for row in range(len(first)):
        low, high = -np.inf, np.inf
        for side in range(len(sides)):
            if sides[side, 1] != 0:
                crossing = -(sides[side, 0] * row + sides[side, 2]) / sides[side, 1]
                low, high = (max(low, crossing), high) if sides[side, 1] > 0 else (low, min(high, crossing))
        first[row], last[row] = np.ceil(low - 1e-6), np.floor(high + 1e-6)


@kernel("f8[:, ::1](i8[::1], i8[::1], i8[::1], b1[::1])")
def _measure(rows: Ints, columns: Ints, bounds: Ints, on_edge: Bools) -> Floats:
    found = np.zeros((6, len(bounds) - 1))
    for number in range(len(bounds) - 1):
        start, end = bounds[number], bounds[number + 1]
        top, height = rows[start], rows[end - 1] - rows[start] + 1
        first, last = np.full(height, np.inf), np.full(height, -np.inf)
        for at in range(start, end):
            first[rows[at] - top], last[rows[at] - top] = min(first[rows[at] - top], columns[at]), columns[at]
        corners = _hull(first, last)
        sides = _sides(corners)
        dents = np.zeros(len(sides))  # behind each side
        for at in range(start, end):
            if on_edge[at]:
                nearest, depth = 0, np.inf
                for side in range(len(sides)):
                    inwards = sides[side, 0] * (rows[at] - top) + sides[side, 1] * columns[at] + sides[side, 2]
                    if inwards < depth:
                        nearest, depth = side, inwards
                dents[nearest] = max(dents[nearest], depth)
        found[3, number] = np.inf
        for side in range(len(sides)):
            width = 0.0
            for corner in range(len(corners)):
                width = max(
                    width, sides[side, 0] * corners[corner, 0] + sides[side, 1] * corners[corner, 1] + sides[side, 2]
                )
            found[1, number] += sides[side, 3]
            found[3, number] = min(found[3, number], width)
            found[5, number] = max(found[5, number], min(found[4, number], dents[side]))
            found[4, number] = max(found[4, number], dents[side])
        _fill(sides, first, last)
        for row in range(height):
            found[0, number] += last[row] - first[row] + 1
        corners = _hull(first, last)  # scikit-image takes the greatest width from the filled hull
        for one in range(len(corners)):
            for other in range(one):
                square = (corners[one, 0] - corners[other, 0]) ** 2 + (corners[one, 1] - corners[other, 1]) ** 2
                found[2, number] = max(found[2, number], square)
        found[2, number] = np.sqrt(found[2, number])
    return found
