from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from phenomine.data.axis import Axis
from phenomine.data.figures import Micrographs
from phenomine.data.images import ImageSet, Mask, Segmentation
from phenomine.data.result import Result, Table
from phenomine.data.wording import counted, listed, match_name, offer
from phenomine.formats.image_file import read_field
from phenomine.formats.image_names import dna_channel
from phenomine.steps.parameters import Shown
from phenomine.steps.step import Context, Step
from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.errors import InputError


class Segment(Step):
    """Finds the nuclei in each image, and outlines them.

    Nuclei must be brighter than the background. Their size is estimated in each image, and touching ones are
    separated. If nuclei are cut into pieces, type a larger diameter; if neighbours are joined, a smaller one.
    """

    use = "segment"
    title = "Find nuclei"
    category = "Images"
    takes = ImageSet
    gives = Segmentation
    keywords = "segment segmentation outlines objects cells watershed"

    channel: Annotated[str | None, Shown("channel")] = Field(
        None,
        title="DNA channel",
        description="The channel that shows nuclei. Not needed if there is one, or one is named like DAPI or DNA.",
    )
    diameter: Annotated[float | None, Shown(unit="pixels")] = Field(
        None, ge=3, le=1000, title="Diameter", description="The width of a typical nucleus."
    )
    threshold: Annotated[float, Shown(advanced=True)] = Field(
        1.0, ge=0.1, le=2, title="Threshold", description="Below 1 finds dimmer and larger nuclei; above 1, fewer."
    )

    @classmethod
    def suggest(cls, data: ImageSet, above: Sequence[Step]) -> dict[str, Any]:
        return {"channel": dna_channel(data.channels)}

    def caption(self) -> str:
        return "Nuclei"

    def run(self, data: ImageSet, context: Context) -> Result:
        from phenomine_algorithms.imaging.measure import Regions
        from phenomine_algorithms.imaging.segment import segment_nuclei

        channel = self._channel(data)
        masks, centres = [], []
        for field, progress in context.progress.split(range(len(data.fields)), "image"):
            labels = segment_nuclei(
                read_field(data, field, (channel,))[channel], self.diameter, self.threshold, progress
            )
            masks.append(Mask.of(labels))
            centres.append(Regions.of(labels).centres())
        counts = np.array([mask.count for mask in masks])
        empty = [data.planes[field][data.channels.index(channel)].file for field in np.flatnonzero(counts == 0)]
        if not counts.any():
            raise InputError(f"No nuclei were found: {listed(empty)} seem blank in this channel.", field="channel")
        cells = cell_axis(data.fields, counts, *np.hstack(centres))
        segmentation = Segmentation(data, channel, tuple(masks), cells)
        return Result(
            f"Found {segmentation} in channel {channel} of {data.fields}.",
            str(segmentation),
            (f"No nuclei in {counted(len(empty), 'image')}, perhaps blank: {listed(empty)}.",) if empty else (),
            {
                "images": Table.of(data.fields, {"nuclei": counts}, annotations=True),
                "cells": Table.of(cells, annotations=True),
            },
            {"outlines": Micrographs("Outlines", data, segmentation)},
            segmentation,
        )

    def _channel(self, images: ImageSet) -> str:
        if self.channel is None:
            if found := dna_channel(images.channels):
                return found
            raise InputError(
                f"Choose the channel that shows the nuclei: {listed(images.channels, 12)}.", field="channel"
            )
        if found := match_name(self.channel, images.channels):
            return found
        raise InputError(
            f'There is no channel "{self.channel}". {offer(self.channel, images.channels)}', field="channel"
        )


def cell_axis(fields: Axis, counts: Any, x: Floats, y: Floats) -> Axis:
    """Cells that carry their images' annotations."""
    homes = fields.take(np.repeat(np.arange(len(fields)), counts))
    numbers = np.concatenate([np.arange(1, count + 1) for count in counts])
    ids = [f"{image}:{number}" for image, number in zip(homes.ids.tolist(), numbers.tolist(), strict=True)]
    # With its position in its key, a selected cell is not mistaken for its namesake in another segmentation.
    keys = [f"{name}@{at_x:.0f},{at_y:.0f}" for name, at_x, at_y in zip(ids, x.tolist(), y.tolist(), strict=True)]
    inherited = {(f"{n} (map)" if n in ("image", "x", "y") else n): homes.annotations[n] for n in homes.columns}
    return Axis.of("cell", ids, {"image": homes.ids, **inherited, "x": x, "y": y}, keys)
