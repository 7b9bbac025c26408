import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from phenomine_algorithms.suggest import model, ranking
from phenomine_algorithms.suggest.assessment import assess, suspects
from phenomine_algorithms.suggest.model import QuickModel
from phenomine_algorithms.suggest.space import FeatureSpace


def clouds(counts=(40, 40, 40), gap=4.0, seed=0):
    rng, classes = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    return (rng.normal(size=(len(classes), 8)) + gap * np.eye(8)[classes]).astype(np.float32), classes


def test_without_shrinkage_the_model_is_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(model, "_PRIOR_CELLS", 0)
    points, classes = clouds(gap=1)
    ours, theirs = (
        QuickModel.fit(points, 3 * classes + 2),
        LinearDiscriminantAnalysis(solver="lsqr").fit(points, classes),
    )
    scores, (called, leads) = np.sort(theirs.decision_function(points), axis=1), ours.predict(points)
    assert (called == 3 * theirs.predict(points) + 2).all()
    np.testing.assert_allclose(leads, scores[:, -1] - scores[:, -2], atol=1e-4)


def test_one_label_in_each_class_is_enough():
    points, classes = clouds(gap=8)
    assert (QuickModel.fit(points[::40], classes[::40]).predict(points)[0] == classes).all()


def test_the_space_ignores_units_and_lets_nothing_odd_through():
    values = np.random.default_rng(0).lognormal(size=(200, 5))
    values[:, 1], values[:, 2], values[::7, 3], values[5, 4] = 0.1, np.nan, np.nan, np.inf
    points = FeatureSpace.fit(values).apply(values)
    assert np.isfinite(points).all() and not points[:, 1:3].any()
    np.testing.assert_allclose(points[:, [0, 3, 4]].std(axis=0), 1, atol=1e-5)
    np.testing.assert_allclose(FeatureSpace.fit(1000 * values + 7).apply(1000 * values + 7), points, atol=1e-5)


@pytest.mark.parametrize("blocks", [1, 7, 120])
def test_a_ranking_is_the_same_block_by_block(blocks):
    points = clouds()[0]
    expected = cdist(points, points[:3], "sqeuclidean").min(axis=1)
    expected[:3] = np.inf
    parts = np.array_split(np.arange(len(points)), blocks)
    costs = ((rows, np.where(rows < 3, np.inf, ranking.nearest_distance(points[rows], points[:3]))) for rows in parts)
    assert ranking.lowest(costs, 10).tolist() == np.argsort(expected)[:10].tolist()


def test_doubts_favour_the_class_with_few_labels():
    called, leads = np.array([0, 0, 0, 1, 1]), np.array([0.1, 0.2, 9, 2, 1])
    assert ranking.doubts_by_class(called, leads, 2, np.array([0, 1]), 1).tolist() == [0]
    assert ranking.doubts_by_class(called, leads, 2, np.array([0] * 30 + [1]), 9).tolist() == [4, 3, 0, 1, 2]


def test_a_page_of_unusual_cells_takes_from_each_unknown_cloud():
    points, classes = clouds(gap=12)
    chosen = ranking.far_apart(points, ranking.nearest_distance(points, points[:10]), 2)
    assert set(classes[chosen]) == {1, 2}


def test_folds_by_group_do_not_reward_recognising_the_group():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    points = (rng.normal(size=(40, 100))[groups] + 0.1 * rng.normal(size=(400, 100))).astype(np.float32)
    classes, tested = groups % 2, np.ones(400, dtype=bool)
    assert assess(points, classes, np.arange(400), tested).accuracies[-1] == 1
    assert assess(points, classes, groups, tested).accuracies[-1] < 0.7
    assert assess(points, classes, 0 * groups, tested) is None


def test_untested_labels_teach_but_are_not_counted():
    points, classes = clouds(gap=8)
    groups = np.arange(120) % 4
    tested = (groups < 2) & ((classes < 2) | (groups == 0))
    found = assess(points, classes, groups, tested)
    assert found.called.tolist() == classes[tested].tolist() and found.folds == 2
    assert (np.diff(found.sizes) > 0).all() and not len(found.in_one_fold)
    assert assess(points[tested], classes[tested], groups[tested], tested[tested]).in_one_fold.tolist() == [2]


def test_swapped_labels_are_the_suspects():
    points, classes = clouds(gap=8)
    given = classes.copy()
    given[[3, 50]] = 2, 0
    doubted, instead = suspects(points, given)
    assert sorted(zip(doubted.tolist(), instead.tolist(), strict=True)) == [(3, 0), (50, 1)]
