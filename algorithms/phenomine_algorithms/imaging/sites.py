"""Single places in an image: what lies there, and the square around them."""

import numpy as np

from phenomine_algorithms.arrays import Array, Floats, Ints


def nucleus_at(labels: Ints, x: int, y: int) -> int:
    """The number of the nucleus at a pixel; 0 on the background and outside the image."""
    return int(labels[y, x]) if 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] else 0


def inner_points(labels: Ints, x: Floats, y: Floats) -> Ints:
    """x and y of a pixel in each of nuclei 1..n: its centre or, where that is outside it, its deepest."""
    points = np.column_stack([x, y]).round().astype(int)
    if len(hollow := np.flatnonzero(labels[points[:, 1], points[:, 0]] != np.arange(1, len(points) + 1))):
        from scipy import ndimage

        boxes = ndimage.find_objects(labels)
        for index in hollow:
            rows, columns = boxes[index]
            depth = ndimage.distance_transform_edt(np.pad(labels[rows, columns] == index + 1, 1))
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            points[index] = columns.start + column - 1, rows.start + row - 1
    return points


def cut_square(image: Array, x: int, y: int, side: int) -> Array:
    """The square centred on a pixel of the image, with zeros beyond the edge."""
    left, top = x - side // 2, y - side // 2
    part = image[max(top, 0) : top + side, max(left, 0) : left + side]
    square = np.zeros((side, side), image.dtype)
    square[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return square


def square_side(masks: list[Ints]) -> int:
    """The side of a square that shows a typical nucleus of these label images with its surroundings."""
    areas = np.concatenate([np.bincount(mask.ravel())[1:] for mask in masks])
    diameter = 2 * np.sqrt(np.percentile(areas, 75) / np.pi)
    return int(min(max(24, 2 * round(1.4 * diameter)), max(max(mask.shape) for mask in masks)))


def discs(points: Ints, shape: tuple[int, int]) -> Ints:
    """A label image with a disc at each x and y, for cells whose outlines are not known."""
    from scipy import ndimage, spatial

    labels = np.zeros(shape, dtype=np.int32)
    if not len(points):
        return labels
    labels[points[:, 1], points[:, 0]] = np.arange(1, len(points) + 1)
    gaps = spatial.KDTree(points).query(points, 2)[0][:, 1]
    radius = np.clip(0.42 * np.median(gaps), 3, min(shape) / 30 + 3)
    distances, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    return np.where(distances <= radius, labels[tuple(nearest)], 0)
