import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import f_oneway
from sklearn.decomposition import PCA

from phenomine_algorithms.normalize.standardize import Standardizer
from phenomine_algorithms.reduce.embedding import same_distances
from phenomine_algorithms.reduce.pca import pca
from phenomine_algorithms.significance.anova import f_statistics
from phenomine_algorithms.validate.folds import assign_folds, join_groups


@pytest.mark.parametrize("shape", [(12, 300), (300, 12), (1250, 1300)])
def test_pca_equals_scikit_learn(shape):
    values = np.random.default_rng(0).normal(size=shape) * np.geomspace(5, 0.1, shape[1])
    found, expected = pca(values - values.mean(axis=0), 4), PCA(4, svd_solver="full").fit(values)
    np.testing.assert_allclose(found.variance, expected.explained_variance_, rtol=1e-9)
    np.testing.assert_allclose(found.variance / found.total_variance, expected.explained_variance_ratio_, rtol=1e-9)
    np.testing.assert_allclose(found.loadings.T, expected.components_, atol=1e-7)


def test_pca_gives_no_more_components_than_the_data_have():
    line = np.outer(np.arange(-3.0, 4), [1, 2, 3, 4])
    assert len(pca(line, 3).variance) == 1


def test_standardizer_leaves_constant_columns_alone_and_fills_gaps():
    values = np.array([[0.1, 1, np.nan], [0.1, np.nan, np.nan], [0.1, 3, np.nan]])
    scaled = Standardizer.fit(values, scale=True).apply(values)
    np.testing.assert_allclose(scaled, [[0, -(0.5**0.5), 0], [0, 0, 0], [0, 0.5**0.5, 0]], atol=1e-12)


def test_f_statistics_equal_scipys_with_gaps():
    rng = np.random.default_rng(0)
    values, groups = rng.normal(size=(30, 8)), np.arange(30) % 3
    values[rng.random(values.shape) < 0.1] = np.nan
    expected = f_oneway(*(values[groups == group] for group in range(3)), nan_policy="omit").statistic
    found = f_statistics(np.column_stack([values, np.full(30, 0.1), np.full(30, np.nan)]), groups)
    np.testing.assert_allclose(found, [*expected, 0, 0])


def test_the_small_stand_in_keeps_distances():
    rows = np.random.default_rng(0).normal(7, 1, (20, 500))
    assert same_distances(rows).shape == (20, 20)
    np.testing.assert_allclose(pdist(same_distances(rows)), pdist(rows), rtol=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_are_never_empty(seed):
    rng = np.random.default_rng(seed)
    classes, groups = rng.integers(0, 3, 60), rng.integers(0, rng.integers(2, 30), 60)
    folds = assign_folds(classes, groups, 10, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert set(folds) == set(range(min(10, len(set(groups)))))
    order = rng.permutation(60)
    assert assign_folds(classes[order], groups[order], 10, seed).tolist() == folds[order].tolist()


def test_folds_spread_each_class_evenly():
    classes = np.repeat([0, 1, 2], [37, 42, 5])
    folds = assign_folds(classes, np.arange(84), 10, 0)
    assert all(np.ptp(np.bincount(folds[classes == each], minlength=10)) == 1 for each in range(3))


def test_joined_groups_follow_chains():
    joined = join_groups(np.array([0, 0, 1, 1, 2, 2, 3]), np.array([0, 1, 1, 2, 2, 3, 4]))
    assert joined.tolist() == [0, 0, 0, 0, 0, 0, 3]
