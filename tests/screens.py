"""Small screens, made on the spot."""

import numpy as np
import pandas as pd
import tifffile

from samples import CENTRES

# For each column of a plate: what is in it, its dose, and how many of its 16 nuclei are small and bright.
COLUMNS = [
    *[("DMSO", 0, "negative", 0)] * 2,
    *[("stauro", None, "positive", 16)] * 2,
    *[("drug", 10.0**power, None, count) for power, count in enumerate([1, 4, 12, 15])],
]


def field_image(changed, seed):
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:160, :160]
    image = rng.normal(100, 5, y.shape)
    for number, (centre_x, centre_y) in enumerate(CENTRES):
        radius, brightness = (7, 1500) if number < changed else (11, 900)
        image[np.hypot(x - centre_x, y - centre_y) <= radius + rng.uniform(-0.5, 0.5)] += brightness
    return rng.poisson(image).astype(np.uint16)


def write_screen(folder, wells=16, plates=1):
    """The folder "plates" and the map "plates.csv". Gives the share of changed nuclei in each well."""
    (folder / "plates").mkdir(exist_ok=True)
    names = [f"{'ABCDEFGH'[well // 8]}{well % 8 + 1:02}" for well in range(wells)]
    contents = pd.DataFrame(
        [COLUMNS[well % 8] for well in range(wells)], names, ["compound", "dose", "control", "changed"]
    )
    contents.drop(columns="changed").to_csv(folder / "plates.csv", index_label="well")
    for plate in range(plates):
        for well, (name, changed) in enumerate(contents["changed"].items()):
            tifffile.imwrite(folder / "plates" / f"P{plate + 1}_{name}.tif", field_image(changed, 100 * plate + well))
    return contents["changed"] / 16


def write_cellprofiler(folder, **options):
    """As ExportToSpreadsheet would for four images. The last nucleus of each has no cell, and cells count backwards."""
    folder.mkdir(exist_ok=True)
    images, number = np.repeat([1, 2, 3, 4], 16), np.tile(np.arange(1, 17), 4)
    for image in range(1, 5):
        tifffile.imwrite(folder / f"field{image}.tif", field_image(8, image))
    about = {"FileName_DNA": [f"field{n}.tif" for n in range(1, 5)], "PathName_DNA": "C:\\elsewhere", "Height_DNA": 160}
    about |= {"Width_DNA": 160, "Metadata_Plate": "007", "Metadata_Well": ["a1", "a1", "A-02", "B1"]}
    x, y = np.tile(CENTRES, (4, 1)).T
    nuclei = {
        "Location_Center_X": x,
        "Location_Center_Y": y,
        "AreaShape_Area": np.where(number <= 8, 150.5, 380) + images,
    }
    cells = {"ObjectNumber": 16 - number, "Parent_Nuclei": number, "Intensity_MeanIntensity_DNA": number / 100}
    tables = {
        "Image": pd.DataFrame({"ImageNumber": range(1, 5), **about}),
        "Nuclei": pd.DataFrame({"ImageNumber": images, "ObjectNumber": number, **nuclei}),
        "Cells": pd.DataFrame({"ImageNumber": images, **cells})[number < 16],
    }
    for name, table in tables.items():
        table.to_csv(folder / f"MyExpt_{name}.csv", index=False, **options)
    return tables
