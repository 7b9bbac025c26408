"""Data for tests: the shipped examples, outside data where present, and small files made on the spot."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import phenomine
from phenomine_resources import EXAMPLES

ROOT = Path(__file__).resolve().parent.parent
LEUKAEMIA, FLY = EXAMPLES["leukaemia"].parent, EXAMPLES["fly"].parent


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}, which is not shipped")
    return path


def write_study(folder, values, **columns):
    """A matrix (given as samples x genes) and its sample sheet."""
    ids = [f"s{number}" for number in range(len(values))]
    genes = pd.Index([f"g{number}" for number in range(values.shape[1])], name="gene")
    pd.DataFrame(values.T, genes, ids).to_csv(folder / "matrix.tsv", sep="\t")
    pd.DataFrame({"sample": ids, **columns}).to_csv(folder / "sheet.csv", index=False)
    return folder / "matrix.tsv", folder / "sheet.csv"


def study(folder, values, **columns):
    matrix, sheet = write_study(folder, values, **columns)
    return phenomine.read_matrix(matrix, samples=sheet if columns else None)


def two_groups(samples=24, genes=60, shift=2.0, seed=0):
    """Values in which the first ten genes are shifted in every other sample, and the groups."""
    values = np.random.default_rng(seed).normal(size=(samples, genes))
    values[1::2, :10] += shift
    return values, ["a", "b"] * (samples // 2)


def nuclei_image(seed=0):
    """Sixteen discs on a grid: large and dim ones in the upper two rows, small and bright ones below."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:160, :160]
    image = rng.normal(100, 5, y.shape)
    for number, (centre_x, centre_y) in enumerate(CENTRES):
        radius, brightness = (11, 900) if number < 8 else (7, 1500)
        image[np.hypot(x - centre_x, y - centre_y) <= radius + rng.uniform(-0.5, 0.5)] += brightness
    return rng.poisson(image).astype(np.uint16)


CENTRES = [(20 + 40 * column, 20 + 40 * row) for row in range(4) for column in range(4)]


def write_images(folder, names=("one", "two", "three")):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        tifffile.imwrite(folder / f"{name}.tif", nuclei_image(seed))
    return folder
