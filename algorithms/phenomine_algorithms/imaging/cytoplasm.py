"""The cytoplasm around each nucleus: a ring, or the whole body of the cell in a stain that shows it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from phenomine_algorithms.arrays import Array, Floats, Ints
from phenomine_algorithms.imaging.brightness import Light
from phenomine_algorithms.imaging.distances import nearest_nuclei
from phenomine_algorithms.imaging.pixels import sampled
from phenomine_algorithms.imaging.regions import Regions, ratio

_AROUND = 3  # pixels
_FARTHEST_BODY = 5  # radii of the nucleus, from its edge


@dataclass(frozen=True)
class Zone:
    """Pixels that belong to nuclei without being in them. A nucleus that others enclose has none."""

    places: Ints  # in the flattened image
    owner: Ints  # from 0
    area: Floats

    @classmethod
    def of(cls, places: Ints, owners: Ints, count: int) -> "Zone":
        owner = owners.take(places).astype(np.intp) - 1
        return cls(places, owner, np.bincount(owner, minlength=count).astype(float))

    def mean(self, values: Array, otherwise: Floats | float = 0.0) -> Floats:
        return ratio(np.bincount(self.owner, values, len(self.area)), self.area, otherwise)


@dataclass(frozen=True)
class Cytoplasm:
    around: Zone  # the nearest few pixels
    whole: Zone

    @classmethod
    def of(cls, regions: Regions, ring_width: float | None = None, stain: Array | None = None) -> "Cytoplasm":
        """Rings, by default half as wide as each nucleus's radius; or given a stain, the bodies that it shows."""
        width = np.full(len(regions), ring_width) if ring_width else np.maximum(regions.radius / 2, _AROUND)
        owners, distances = nearest_nuclei(regions, np.maximum(width, _AROUND))
        places = np.flatnonzero(owners.ravel() != 0)
        away = distances.take(places)
        around = Zone.of(places[away <= _AROUND], owners, len(regions))
        ring = places[away <= width[owners.take(places) - 1]]
        if stain is not None:
            owners = _bodies(regions, stain, around.places)
            ring = np.flatnonzero((owners > 0) & (regions.labels == 0))
        return cls(around, Zone.of(ring, owners, len(regions)))

    def cells(self, regions: Regions) -> Ints:
        """A label image of each nucleus together with its cytoplasm."""
        labels = regions.labels.copy()
        labels.put(self.whole.places, self.whole.owner + 1)
        return labels


def measure_cytoplasm(cytoplasm: Cytoplasm, light: Light, edge: Floats) -> dict[str, Floats]:
    """`edge`, the brightness of each nucleus's own edge, stands in where there is no room for cytoplasm."""
    zone, values = cytoplasm.whole, light.image.take(cytoplasm.whole.places)
    mean = zone.mean(values, edge)
    return {
        "around": cytoplasm.around.mean(light.image.take(cytoplasm.around.places), edge),
        "cytoplasm_mean": mean,
        "cytoplasm_sd": np.sqrt(zone.mean((values - mean[zone.owner]) ** 2)),
        "cytoplasm_total": mean * zone.area,
        "nucleus_to_cytoplasm": ratio(light.mean, np.maximum(mean, np.abs(light.mean) / 100), 1),
        "nuclear_share": ratio(light.signal, light.signal + np.maximum(mean - light.background, 0), 0.5),
    }


def _bodies(regions: Regions, stain: Array, always: Ints) -> Ints:
    """Flood the stained area from the nuclei, so that cells meet where the stain is dimmest."""
    from skimage.filters import threshold_li
    from skimage.segmentation import watershed

    radius, nuclei = float(np.median(regions.radius)), regions.labels > 0
    smooth = ndimage.median_filter(stain.astype(np.float32), 3)
    smooth -= np.percentile(sampled(smooth), 1)
    # On the square root, a few bright cells cannot lift the cut above the dim ones.
    glow = ndimage.gaussian_filter(np.sqrt(np.maximum(smooth, 0)), max(1, radius / 8))
    outside = glow[~nuclei]
    stained = glow > (threshold_li(outside[:: 1 + len(outside) // 50_000]) if len(outside) else 0)
    stained.put(always, True)
    away = ndimage.distance_transform_edt(~nuclei) / radius
    relief = away / 3 - glow / max(float(np.median(glow[nuclei])), 1e-30)
    return watershed(relief, regions.labels, mask=nuclei | (stained & (away <= _FARTHEST_BODY)))
