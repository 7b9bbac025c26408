"""One field of view, made ready for the screen. Nothing here touches Qt, so it is prepared on a worker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phenomine.data.figures import Micrographs
from phenomine.formats.image_file import COLORS, read_field
from phenomine.formats.image_names import dna_channel
from phenomine_algorithms.arrays import Array, Floats, Ints

_TINTS = {
    "grey": (1, 1, 1),
    "green": (0, 1, 0),
    "magenta": (1, 0, 1),
    "blue": (0.15, 0.45, 1),
    "red": (1, 0, 0),
    "yellow": (1, 1, 0),
}


@dataclass(frozen=True)
class Nuclei:
    labels: Ints
    x: Floats  # the points of their outlines
    y: Floats
    owner: Ints  # the label that each point belongs to

    @cached_property
    def centres(self) -> Floats:
        """x and y of the middle of each outline, by label."""
        counts = np.maximum(np.bincount(self.owner), 1)
        return np.column_stack([np.bincount(self.owner, self.x) / counts, np.bincount(self.owner, self.y) / counts])


def find_nuclei(figure: Micrographs, field: int) -> Nuclei | None:
    if figure.segmentation is None:
        return None
    from phenomine_algorithms.imaging.outlines import outlines

    labels = figure.segmentation.masks[field].labels()
    found = outlines(labels)
    return Nuclei(labels, found.x, found.y, found.label)


def channel_tints(figure: Micrographs, channel: str | None) -> dict[str, str]:
    """The colour of each channel on show: one in grey, or with None all of them, nuclei in blue."""
    channels = figure.images.channels
    if channel is not None or len(channels) == 1:
        return {channel or channels[0]: "grey"}
    if channels == COLORS:
        return {name: name for name in COLORS}
    dna = figure.segmentation.channel if figure.segmentation else dna_channel(channels)
    others = dict(
        zip((name for name in channels if name != dna), ("green", "magenta", "yellow", "red", "grey"), strict=False)
    )
    return {dna: "blue", **others} if dna else others


def tint_color(tint: str) -> str:
    return "#" + "".join(f"{round(255 * share):02x}" for share in _TINTS[tint])


def compose(figure: Micrographs, field: int, tints: dict[str, str], gain: float) -> Array:
    """Rows x columns x RGBA, with each channel stretched to the screen's range."""
    planes = read_field(figure.images, field, tuple(tints))
    shape = next(iter(planes.values())).shape
    light = np.zeros((3, *shape), dtype=np.float32)
    for channel, plane in planes.items():
        step = 1 + int(np.sqrt(plane.size) // 500)
        low, high = np.percentile(plane[::step, ::step], [1, 99.9])
        stretched = (plane.astype(np.float32) - float(low)) * float(
            255 * gain / ((high if high > low else plane.max()) - low or 1)
        )
        for primary, share in enumerate(_TINTS[tints[channel]]):
            if share:
                light[primary] += share * np.maximum(stretched, 0)
    picture = np.full((*shape, 4), 255, dtype=np.uint8)
    picture[..., :3] = np.moveaxis(np.minimum(light, 255), 0, -1)
    return picture
