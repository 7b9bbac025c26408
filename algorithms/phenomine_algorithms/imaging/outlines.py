"""Outlines of nuclei, for drawing."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Outlines:
    """Closed polygons, one after another. Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

    x: Floats
    y: Floats
    label: Ints  # the nucleus that each point belongs to


def outline(inside: Bools) -> Floats:
    """Points x (y, x), around the largest piece."""
    from skimage.measure import find_contours

    return max(find_contours(np.pad(inside, 1), 0.5, fully_connected="high"), key=len, default=np.empty((0, 2))) - 0.5


def outlines(labels: Ints) -> Outlines:
    from scipy import ndimage

    points, owners = [np.empty((0, 2))], [np.empty(0, dtype=int)]
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            points.append(outline(labels[box] == label) + np.array([box[0].start, box[1].start]))
            owners.append(np.full(len(points[-1]), label))
    y, x = np.concatenate(points).T
    return Outlines(x, y, np.concatenate(owners))
