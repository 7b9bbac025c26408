import pytest
import tifffile

import phenomine
from phenomine.api import Outcome
from phenomine.data.labels import Label
from phenomine.session import labelling
from phenomine_algorithms.errors import InputError
from samples import CENTRES, nuclei_image, write_images


@pytest.fixture
def nuclei(tmp_path):
    return phenomine.read_images(write_images(tmp_path / "images")).segment()


def label(nuclei, fields):
    session, found = nuclei.session, nuclei.data
    for name, discs in (("large", (0, 5)), ("small", (9, 14))):
        added = labelling.add_class(session, name)
        for field in fields:
            for disc in discs:
                image, fingerprint = found.images.fields.ids[field], found.plane(field).fingerprint
                labelling.relabel(session, [], Label(image, fingerprint, *CENTRES[disc], added.id))


def train(nuclei):
    requests = labelling.training_requests(nuclei.session, nuclei.id)
    nuclei.session.run(requests)
    return Outcome(nuclei.session, requests[-1].id)


def wrong_calls(trained, large="large"):
    cells = trained.data.observations.annotations
    return ((cells["predicted"] == large) != (cells["y"] < 80)).sum()


def test_training_classifies_every_cell_and_folds_follow_images(nuclei):
    label(nuclei, [0, 1])
    trained = train(nuclei)
    assert (len(trained.data.observations), wrong_calls(trained)) == (48, 0)
    predictions = trained.tables["predictions"]
    assert predictions.groupby(predictions["id"].str.split(":").str[0])["fold"].nunique().tolist() == [1, 1]


def test_labels_in_one_image_give_a_model_but_no_error_estimate(nuclei):
    label(nuclei, [0])
    trained = train(nuclei)
    assert wrong_calls(trained) == 0 and "another image" in trained.headline and "curve" not in trained.tables


def test_labels_survive_new_segmentation_new_images_and_renaming(nuclei, tmp_path):
    label(nuclei, [0, 1])
    trained, session = train(nuclei), nuclei.session
    labelling.rename_class(session, session.classes[0], "interphase")
    assert trained.stale and not nuclei.stale
    tifffile.imwrite(tmp_path / "images" / "added.tif", nuclei_image(7))
    (tmp_path / "images" / "one.tif").rename(tmp_path / "images" / "renamed.tif")
    Outcome(session, "read-images").rerun()
    nuclei.rerun(diameter=20, threshold=1.2)
    assert train(nuclei).id == trained.id
    assert (len(trained.tables["predictions"]), len(trained.data.observations), wrong_calls(trained, "interphase")) == (
        8,
        64,
        0,
    )


def test_another_image_of_the_same_name_inherits_no_labels(nuclei, tmp_path):
    label(nuclei, [0, 1])
    tifffile.imwrite(tmp_path / "images" / "one.tif", nuclei_image(7))
    Outcome(nuclei.session, "read-images").rerun()
    assert set(train(nuclei).data.observations.annotations.dropna()["image"]) == {"three"}
    assert len(nuclei.session.labels) == 8


def test_a_label_on_no_nucleus_is_listed(nuclei):
    label(nuclei, [0])
    labelling.relabel(nuclei.session, [], Label("one", "", 40, 40, 1))
    assert nuclei.measure().label_cells().tables["unplaced"][["x", "y"]].to_numpy().tolist() == [[40, 40]]


def test_an_exported_recipe_carries_the_labels(nuclei, tmp_path):
    label(nuclei, [0, 1])
    trained = train(nuclei)
    trained.export_recipe(tmp_path / "cells.toml")
    assert (
        phenomine.run_recipe(tmp_path / "cells.toml")[trained.id]
        .tables["unlabelled"]
        .equals(trained.tables["unlabelled"])
    )


def test_classes_need_distinct_names(nuclei):
    labelling.add_class(nuclei.session, "Mitotic")
    for name, message in ((" mitotic", "already a class"), (" ", "needs a name")):
        with pytest.raises(InputError, match=message):
            labelling.add_class(nuclei.session, name)
