import numpy as np
import pytest
import tifffile
from skimage.measure import regionprops_table

from phenomine_algorithms.imaging.measure import measure_nuclei
from phenomine_algorithms.imaging.outlines import outlines
from phenomine_algorithms.imaging.segment import segment_nuclei
from samples import CENTRES, FLY, nuclei_image


@pytest.mark.parametrize("zoom", [1, 4])
def test_each_disc_is_one_nucleus_at_any_size(zoom):
    labels = segment_nuclei(np.kron(nuclei_image(), np.ones((zoom, zoom))))
    assert sorted(labels[y * zoom, x * zoom] for x, y in CENTRES) == list(range(1, labels.max() + 1))
    assert labels.max() == 16


def test_touching_nuclei_are_separated_under_uneven_light():
    y, x = np.mgrid[:200, :300]
    discs = (np.hypot(x - 60, y - 100) < 15) | (np.hypot(x - 86, y - 100) < 15) | (np.hypot(x - 240, y - 60) < 15)
    labels = segment_nuclei(100.0 * discs + x / 3)
    assert sorted([labels[100, 60], labels[100, 86], labels[60, 240]]) == [1, 2, 3] and labels.max() == 3


@pytest.mark.parametrize("image", [np.zeros((50, 50)), np.random.default_rng(0).normal(100, 5, (500, 500)), np.eye(2)])
def test_blank_images_have_no_nuclei(image):
    assert not segment_nuclei(image).any()


def test_measurements_equal_scikit_images():
    image = tifffile.imread(FLY / "01_POS076_D.TIF")[:400, :400]
    labels = segment_nuclei(image)
    found = measure_nuclei(labels, {"D": image})
    pairs = {
        "area": "area",
        "perimeter": "perimeter_crofton",
        "major_axis": "axis_major_length",
        "minor_axis": "axis_minor_length",
        "eccentricity": "eccentricity",
        **{
            f"D_{ours}": f"intensity_{theirs}"
            for ours, theirs in [("mean", "mean"), ("sd", "std"), ("min", "min"), ("max", "max")]
        },
    }
    expected = regionprops_table(labels, image, pairs.values())
    assert labels.max() > 100
    for ours, theirs in pairs.items():
        np.testing.assert_allclose(found[ours], expected[theirs], atol=1e-6, err_msg=ours)


def test_odd_objects_have_every_measurement():
    labels = np.full((9, 9), 3)
    labels[4, 4], labels[0] = 1, 2
    found = measure_nuclei(labels, {"c": np.full((9, 9), 255, np.uint8)})
    assert np.isfinite(list(found.values())).all()
    assert found["c_total"].tolist() == [255, 9 * 255, 71 * 255]


def test_an_outline_runs_along_the_pixels_edges():
    labels = np.zeros((8, 8), int)
    labels[2:4, 3:7] = 1
    found = outlines(labels)
    assert (found.x.min(), found.x.max(), found.y.min(), found.y.max()) == (3, 7, 2, 4)
