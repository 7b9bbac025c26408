"""The light around each nucleus, which shows a sister or a second lobe whether or not that was outlined."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.imaging.brightness import Light
from phenomine_algorithms.imaging.portraits import Lens, portraits

ZONES = ((1.2, 1.8), (1.8, 2.6), (2.6, 4))  # in radii
_LENS = Lens.fisheye(24, 2, 4)


def measure_surroundings(light: Light, poses: Floats) -> dict[str, Floats]:
    flat = portraits(light, poses, _LENS).reshape(len(poses), -1)
    (along, across), found = np.abs(_LENS.sights), {}
    distance = np.hypot(along, across)
    for number, (inner, outer) in enumerate(ZONES, start=1):
        within = (inner <= distance) & (distance < outer)
        zone = flat[:, within]
        found[f"zone_{number}_mean"], found[f"zone_{number}_max"] = zone.mean(axis=1), zone.max(axis=1)
        found[f"zone_{number}_lit"] = (zone > 0.5).mean(axis=1)
        found[f"zone_{number}_abreast"] = zone[:, (across > 1.5 * along)[within]].mean(axis=1)
        found[f"zone_{number}_in_line"] = zone[:, (along > 1.5 * across)[within]].mean(axis=1)
    return found
