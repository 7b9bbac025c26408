import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import phenomine
from r_answers import KNN_ERRORS, PCA_VARIANCE, SAMPLE_HEIGHTS
from samples import LEUKAEMIA


@pytest.fixture(scope="module")
def patients(tmp_path_factory):
    sheet = pd.read_csv(LEUKAEMIA / "all_samples.tsv", sep="\t", dtype=str)
    chosen = (sheet.lineage == "B") & sheet.subtype.isin(["BCR/ABL", "NEG"])
    sheet.loc[chosen, "fold"] = (np.arange(79) % 10 + 1).astype(str)
    sheet.to_csv(path := tmp_path_factory.mktemp("sheet") / "sheet.csv", index=False)
    return phenomine.read_matrix(LEUKAEMIA / "all.tsv.gz", samples=path)


@pytest.fixture(scope="module")
def b_cells(patients):
    return patients.select(samples={"lineage": ["B"], "subtype": ["BCR/ABL", "NEG"]})


def test_pca_equals_r(patients):
    tables = patients.pca(components=10).tables
    np.testing.assert_allclose(tables["variance"]["variance"], PCA_VARIANCE, rtol=1e-9)
    np.testing.assert_allclose(tables["scores"].iloc[:, 1:].var(), PCA_VARIANCE, rtol=1e-9)


@pytest.mark.parametrize(("metric", "linkage"), SAMPLE_HEIGHTS)
def test_dendrogram_heights_equal_r(patients, metric, linkage):
    merges = patients.hierarchical(axis="samples", metric=metric, linkage=linkage).tables["sample_merges"]
    np.testing.assert_allclose(merges["height"][::-1][:5], SAMPLE_HEIGHTS[metric, linkage], rtol=1e-9)


def test_knn_errors_equal_r(b_cells):
    curve = b_cells.classify(target="subtype", model="knn", k=list(KNN_ERRORS), folds="fold", scale=False).tables[
        "curve"
    ]
    assert dict(zip(curve["k"], (curve["error"] * 79).round(), strict=True)) == KNN_ERRORS


def test_a_replayed_chain_equals_a_scikit_learn_pipeline(b_cells):
    filtered = b_cells.filter_genes(by="differential", group="subtype", top=50)
    found = filtered.classify(target="subtype", k=5, folds="fold", scale=True).tables["predictions"]
    pipeline = make_pipeline(SelectKBest(k=50), StandardScaler(), KNeighborsClassifier(5))
    expected = cross_val_predict(
        pipeline, b_cells.data.values, found["true"].tolist(), cv=PredefinedSplit(np.arange(79) % 10)
    )
    assert found["predicted"].tolist() == expected.tolist()
