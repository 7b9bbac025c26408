import numpy as np
import pytest

from phenomine.steps.filter_genes import FilterGenes
from phenomine.steps.step import Remediable
from phenomine_algorithms.errors import InputError
from samples import study, two_groups


def error_of(classified):
    return float(classified.tables["summary"].set_index("name")["value"]["cv_error"])


def best_genes(source, top=100):
    return source.filter_genes(by="differential", group="group", top=top)


def lassoed_genes(source):
    outline = [(-9, 4), (9, 4), (9, 1000), (-9, 1000)]
    return source.pick_region(source=best_genes(source), table="ranking", x="mean", y="F", outline=outline)


@pytest.mark.parametrize(
    "chain",
    [best_genes, lassoed_genes, lambda source: best_genes(source.filter_genes(top=3000)).pca(components=3)],
    ids=["filter", "lasso", "filter twice, then PCA"],
)
def test_picking_genes_from_noise_gives_chance_error(tmp_path, chain):
    errors = []
    for seed in range(6):
        values, groups = two_groups(50, 5000, shift=0, seed=seed)
        errors.append(error_of(chain(study(tmp_path, values, group=groups)).classify(target="group", k=5)))
    assert 0.4 < np.mean(errors) < 0.6


def test_the_same_genes_pasted_as_a_list_do_leak_and_the_result_says_so(tmp_path):
    values, groups = two_groups(50, 5000, shift=0)
    source = study(tmp_path, values, group=groups)
    classified = source.select(gene_ids=best_genes(source).data.features.ids).classify(target="group")
    assert error_of(classified) < 0.1
    assert any("outside knowledge" in note for note in classified.notes)


def test_a_real_signal_is_still_found(tmp_path):
    values, groups = two_groups(50, 2000)
    classified = best_genes(study(tmp_path, values, group=groups), 10).classify(target="group")
    assert error_of(classified) < 0.05
    assert "Repeated in each fold: Top 10 by group." in classified.notes


def test_no_fit_sees_a_held_out_patient_even_through_a_deselected_sample(tmp_path, monkeypatch):
    values, groups = two_groups()
    patients, visits = np.arange(24) % 12, ["first"] * 12 + ["second"] * 12
    source = study(tmp_path, values, group=groups, patient=patients, visit=visits, fold=patients % 3)
    first_visits = best_genes(source.rerun(replicate="patient"), 5).select(samples={"visit": "first"})
    seen, fit = [], FilterGenes.fit
    monkeypatch.setattr(FilterGenes, "fit", lambda self, data, c: seen.append(data.observations) or fit(self, data, c))
    first_visits.classify(target="group", k=1, folds="fold")
    assert [sorted(set(axis.annotations["fold"])) for axis in seen] == [["1", "2"], ["0", "2"], ["0", "1"]]


def test_replicates_are_never_split(tmp_path):
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(30, 50)), 3, axis=0) + rng.normal(0, 0.1, (90, 50))
    source = study(
        tmp_path, values, group=np.repeat(["a", "b"] * 15, 3), mouse=np.repeat(np.arange(30), 3), run=[1, 2, 3] * 30
    )
    assert error_of(source.classify(target="group", k=1)) < 0.1
    assert error_of(source.classify(target="group", k=1, group="mouse")) > 0.3
    with pytest.raises(InputError, match="separates s0, s1 and s2"):
        source.classify(target="group", group="mouse", folds="run")


def test_steps_that_cannot_be_replayed_are_refused_with_a_way_out(tmp_path):
    values, groups = two_groups()
    source = study(tmp_path, values, group=groups)
    by_hand = [source.select(picked=True, **ids) for ids in ({"gene_ids": "g1"}, {"sample_ids": ["s0", "s1", "s2"]})]
    for below in (*by_hand, source.classify(target="group")):
        with pytest.raises(Remediable, match="would be too low") as caught:
            below.pca().classify(target="group")
        assert caught.value.input == source.id


def test_without_nesting_the_error_is_the_curves_lowest_point(tmp_path):
    flattery = []
    for seed in range(10):
        values, groups = two_groups(40, shift=0, seed=seed)
        source = study(tmp_path, values, group=groups)
        flattered = source.classify(target="group", nested=False)
        assert error_of(flattered) == flattered.tables["curve"]["error"].min()
        flattery.append(error_of(source.classify(target="group")) - error_of(flattered))
    assert np.mean(flattery) > 0.05


def test_samples_without_a_class_are_predicted_not_learned_from(tmp_path):
    values, groups = two_groups(shift=4)
    tables = study(tmp_path, values, group=[None, None, *groups[2:]]).classify(target="group").tables
    assert len(tables["predictions"]) == 22
    assert tables["unlabelled"].to_numpy().tolist() == [["s0", "a"], ["s1", "b"]]


@pytest.mark.parametrize(
    ("parameters", "field", "message"),
    [
        ({"target": "same"}, "target", 'only the class "x"'),
        ({"target": "grop"}, "target", 'Did you mean "group"'),
        ({"target": "own"}, "target", "24 classes for 24 samples"),
        ({"target": "group", "k": 50}, "k", "at most 21"),
        ({"target": "group", "k": "some"}, "k", "whole numbers"),
        ({"target": "group", "folds": 1}, "folds", "2"),
        ({"target": "group", "folds": "same"}, "folds", "only one fold"),
        ({}, "target", "is needed"),
    ],
)
def test_bad_settings_name_their_field(tmp_path, parameters, field, message):
    values, groups = two_groups()
    source = study(tmp_path, values, group=groups, same="x", own=range(24))
    with pytest.raises(InputError, match=message) as caught:
        source.classify(**parameters)
    assert caught.value.field == field and list(source.session.graph) == [source.id]
