"""Small pictures of nuclei among their neighbours, at a standard size, angle and brightness."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.imaging.brightness import Light
from phenomine_algorithms.imaging.regions import ratio
from phenomine_algorithms.imaging.shape import Geometry
from phenomine_algorithms.kernels import kernel

_BRIGHTEST = 3  # times the nucleus's own signal


@dataclass(frozen=True)
class Lens:
    side: int
    sights: Floats  # where each pixel of the picture looks, in radii along and across the nucleus
    spacing: float  # of the sights in the middle

    @classmethod
    def fisheye(cls, side: int, middle: float, rim: float) -> "Lens":
        """It sees `rim` radii from the centre, yet shows the middle as if it saw only `middle`."""
        flat = (np.mgrid[:side, :side][::-1].reshape(2, -1) + 0.5) / side * 2 - 1
        sights = flat * (middle + (rim - middle) * (flat**2).sum(axis=0))
        return cls(side, sights.astype(np.float32), 2 * middle / side)


def poses(geometry: Geometry) -> Floats:
    """Nuclei × (x, y, radius, angle). The radius is a compromise between the area and the length."""
    regions, ellipses = geometry.regions, geometry.ellipses
    radius = np.sqrt(2 * (ellipses.long + ellipses.short) + 1)
    return np.column_stack([*regions.centres(), radius, ellipses.angle])


def portraits(light: Light, poses: Floats, lens: Lens) -> Floats:
    """Nuclei × rows × columns, with the background at 0, the nucleus's mean at 1, and its long axis level."""
    pictures = _look(light.image, light.background, np.ascontiguousarray(poses), lens.sights, lens.spacing)
    pictures *= ratio(np.ones(1), light.signal)[:, None].astype(np.float32)
    return np.clip(pictures, 0, _BRIGHTEST, out=pictures).reshape(-1, lens.side, lens.side)


@kernel("f4[:, ::1](f4[:, ::1], f4, f8[:, ::1], f4[:, ::1], f8)")
def _look(image: Floats, background: float, poses: Floats, lens: Floats, spacing: float) -> Floats:
    """Bilinear samples above the background, which is also what lies beyond the image."""
    height, width = image.shape
    pictures, flat = np.zeros((len(poses), lens.shape[1]), np.float32), image.ravel()
    for number in range(len(poses) if min(height, width) > 1 else 0):
        centre_x, centre_y, radius, angle = poses[number]
        cosine, sine = np.float32(radius * np.cos(angle)), np.float32(radius * np.sin(angle))
        # A large nucleus is sampled several times for each pixel of its picture, or its noise would not average out.
        looks, picture = min(1 + int(radius * spacing / 2), 4), pictures[number]
        for look in range(looks * looks):
            start_x = np.float32(centre_x + ((look % looks + 0.5) / looks - 0.5) * radius * spacing)
            start_y = np.float32(centre_y + ((look // looks + 0.5) / looks - 0.5) * radius * spacing)
            for at in range(lens.shape[1]):
                x = start_x + cosine * lens[0, at] - sine * lens[1, at]
                y = start_y + sine * lens[0, at] + cosine * lens[1, at]
                if 0 <= x < width - 1 and 0 <= y < height - 1:
                    right, down = x - np.floor(x), y - np.floor(y)
                    corner, row = np.uint64(int(y) * width + int(x)), np.uint64(width)
                    after = corner + np.uint64(1)
                    upper = flat[corner] + (flat[after] - flat[corner]) * right
                    lower = flat[corner + row] + (flat[after + row] - flat[corner + row]) * right
                    picture[at] += upper + (lower - upper) * down - background
        picture *= np.float32(1 / looks**2)
    return pictures
