"""Outlines of nuclei, for drawing."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from phenomine_algorithms.arrays import Floats, Ints


@dataclass(frozen=True)
class Outlines:
    """Closed polygons, one after another. Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

    x: Floats
    y: Floats
    label: Ints  # the nucleus that each point belongs to


def outlines(labels: Ints) -> Outlines:
    points, owners = [np.empty((0, 2))], [np.empty(0, dtype=int)]
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            contour = max(find_contours(np.pad(labels[box] == label, 1), 0.5, fully_connected="high"), key=len)
            points.append(contour + np.array([box[0].start - 0.5, box[1].start - 0.5]))
            owners.append(np.full(len(contour), label))
    y, x = np.concatenate(points).T
    return Outlines(x, y, np.concatenate(owners))
