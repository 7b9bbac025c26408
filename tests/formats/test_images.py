import numpy as np
import pytest
import tifffile
from PIL import Image

import phenomine
from phenomine.formats import image_file
from phenomine.formats.image_file import read_field, read_planes
from phenomine.formats.image_names import plates_and_wells, sort_into_fields
from phenomine_algorithms.errors import InputError
from samples import nuclei_image, shared, write_images


@pytest.mark.parametrize(
    ("pattern", "channels", "field"),
    [
        ("01_POS00{n}_{c}.TIF", ("D", "F"), "01_POS001"),
        ("{c}-0{n}-A-0{n}.tif", ("Channel1", "Channel2"), "01-A-01"),
        ("AS_091_D0{n}f00{c}.tif", ("d0", "d1"), "AS_091_D01f00"),
        ("plate_A0{n}_s1_{c}.tif", ("w1", "w2"), "plate_A01_s1"),
        ("r01c0{n}f01p01-{c}sk1fk1fl1.tiff", ("ch1", "ch2"), "r01c01f01p01-sk1fk1fl1"),
        ("cells {n} {c}.png", ("DAPI", "GFP"), "cells 1"),
    ],
)
def test_channels_are_recognised(pattern, channels, field):
    named = sort_into_fields([pattern.format(n=n, c=c) for n in (2, 1) for c in channels])
    assert (named.channels, len(named.files), next(iter(named.files))) == (channels, 2, field)


@pytest.mark.parametrize(
    "files", [["ctrl_a.tif", "ctrl_b.tif"], ["0c1f.png", "9d2e.png"], ["C01.tif", "C02.tif"], ["x.tif", "x.png"]]
)
def test_other_differences_are_not_channels(files):
    assert len(sort_into_fields(files).files) == 2


def test_wells_and_plates():
    assert plates_and_wells(["01-A-01", "13-B-01"]) == (["", ""], ["A01", "B01"])
    assert plates_and_wells(["p1/r02c11f01", "p1/r16c24f01"]) == (["p1", "p1"], ["B11", "P24"])
    assert plates_and_wells(["01_POS002", "A01"]) is None


def test_stacks_colours_and_depths(tmp_path):
    stack = np.random.default_rng(0).integers(0, 60000, (3, 2, 20, 30), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    np.testing.assert_array_equal(list(read_planes(tmp_path / "z.tif")[0].values()), stack.max(axis=0))
    Image.fromarray(stack[0, 0]).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_planes(tmp_path / "deep.png")[0]["Channel1"], stack[0, 0])
    colour = stack[:, 0].astype(np.uint8).transpose(1, 2, 0)
    Image.fromarray(colour).save(tmp_path / "colour.png")
    assert list(read_planes(tmp_path / "colour.png")[0]) == ["red", "green", "blue"]
    Image.fromarray(colour[..., 0]).convert("RGBA").save(tmp_path / "grey.png")
    assert list(read_planes(tmp_path / "grey.png")[0]) == ["Channel1"]


@pytest.mark.parametrize("damage", [lambda whole: whole[:3000], lambda whole: b"", lambda whole: b"not an image"])
def test_an_unreadable_image_is_named_and_can_be_skipped(tmp_path, damage):
    bad = write_images(tmp_path / "images") / "two.tif"
    bad.write_bytes(damage(bad.read_bytes()))
    with pytest.raises(InputError, match=r"two\.tif (cannot be read|is empty)"):
        phenomine.read_images(bad.parent)
    rest = phenomine.read_images(bad.parent, skip_unreadable=True)
    assert rest.data.fields.ids.tolist() == ["one", "three"] and "two.tif" in rest.notes[0]


def test_blank_images_are_named(tmp_path):
    tifffile.imwrite(tmp_path / "dark.tif", np.zeros((160, 160), np.uint16))
    with pytest.raises(InputError, match=r"blank.*dark\.tif"):
        phenomine.read_images(tmp_path)
    tifffile.imwrite(tmp_path / "lit.tif", nuclei_image())
    nuclei = phenomine.read_images(tmp_path).segment()
    assert "dark.tif" in nuclei.notes[0]
    assert set(nuclei.measure().tables["cells"]["image"]) == {"lit"}


def test_a_missing_channel_a_changed_file_and_a_huge_one(tmp_path, monkeypatch):
    folder = write_images(tmp_path / "images", ["x_DAPI", "x_GFP", "y_DAPI"])
    with pytest.raises(InputError, match=r"y_DAPI\.tif has no partner for channel GFP"):
        phenomine.read_images(folder)
    images = phenomine.read_images(folder, skip_unreadable=True).data
    tifffile.imwrite(folder / "x_GFP.tif", nuclei_image(9))
    with pytest.raises(InputError, match=r"x_GFP\.tif has changed"):
        read_field(images, 0)
    monkeypatch.setattr(image_file, "MOST_PIXELS", 100)
    with pytest.raises(InputError, match="too large"):
        read_planes(folder / "x_GFP.tif")


def test_a_real_plate():
    folder = shared("cells/translocation")
    table = phenomine.read_images(folder, plate_map=folder / "plate_map.csv").tables["images"].set_index("well")
    assert len(table) == 48
    assert table.loc["A12", ["file_Channel2", "control"]].tolist() == ["Channel2-12-A-12.tif", "positive"]
