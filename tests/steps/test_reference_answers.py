import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import phenomine
from r_answers import KNN_ERRORS, LASSO, LDA_ERRORS, NETS, PCA_VARIANCE, SAMPLE_HEIGHTS, SVM_ERRORS
from samples import LEUKAEMIA, shared, summary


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


@pytest.mark.parametrize(("settings", "errors"), SVM_ERRORS)
def test_svm_errors_equal_r(b_cells, settings, errors):
    found = b_cells.classify(target="subtype", model="svm", folds="fold", scale=False, **settings)
    assert summary(found, "errors") == errors


def test_lda_errors_equal_r(b_cells):
    first_genes = b_cells.select(gene_ids=b_cells.data.features.ids[:20])
    assert summary(first_genes.classify(target="subtype", model="lda", folds="fold"), "errors") == LDA_ERRORS


@pytest.mark.parametrize("loss", LASSO)
def test_the_lasso_equals_glmnet(b_cells, loss):
    counts, intercept, weights = LASSO[loss]
    for penalty, count in counts.items():
        found = b_cells.classify(target="subtype", model="lasso", loss=loss, penalty=penalty, folds=2)
        assert summary(found, "features") == count
        if penalty == 0.1:  # Phenomine codes the second name, NEG, as 1
            signature = found.tables["signature"].query("weight != 0")
            assert dict(zip(signature["id"], -signature["weight"], strict=True)) == pytest.approx(weights, abs=2e-5)
            assert (loss == "squared") - summary(found, "intercept") == pytest.approx(intercept, abs=2e-5)


@pytest.mark.parametrize(("loss", "alpha", "penalty"), NETS)
def test_ridge_and_the_elastic_net_equal_glmnet(b_cells, loss, alpha, penalty):
    found = b_cells.classify(target="subtype", model="elastic-net", loss=loss, alpha=alpha, penalty=penalty, folds=2)
    weight = found.tables["signature"].set_index("id")["weight"]["1636_g_at"]
    assert (summary(found, "features"), summary(found, "intercept"), weight) == pytest.approx(
        NETS[loss, alpha, penalty], rel=1e-4
    )


def test_the_lasso_path_begins_as_rs_lars_does(patients):
    moves = (
        patients.select(sample_ids=patients.data.observations.ids[89:101]).lasso_path(target="lineage").tables["moves"]
    )
    assert moves["gene"][:6].tolist() == ["37988_at", "38319_at", "2031_s_at", "38242_at", "34908_at", "35434_at"]
    assert moves["step"][:6].tolist() == [1, 2, 3, 4, 5, 6] and set(moves["action"][:6]) == {"enter"}


def lasso_errors(folder, train, test, known, true):
    """Of the default lasso, trained on one file and applied to another. `known` and `true` map ids to classes."""
    source, new = phenomine.read_matrix(train), phenomine.read_matrix(test)
    ids = source.data.observations.ids
    pd.DataFrame({"sample": ids, "class": known(ids)}).to_csv(folder / "sheet.csv", index=False)
    model = source.rerun(samples=folder / "sheet.csv").classify(target="class", model="lasso")
    return (new.predict(model=model).tables["predictions"]["predicted"] != true(new.data.observations.ids)).sum()


def test_the_default_lasso_does_as_well_as_cv_glmnet_on_new_patients(tmp_path):
    golub, khan = shared("formats/gct12"), shared("formats/khan")
    files = golub / "all_aml_train.gct", golub / "all_aml_test.gct"
    assert lasso_errors(tmp_path, *files, lambda ids: ids.str[:3], lambda ids: ids.str[:3]) <= 3
    known, true = (pd.read_csv(khan / f"Khan_y{part}.csv", dtype=str)["x"] for part in ("train", "test"))
    assert (
        lasso_errors(tmp_path, khan / "Khan_xtrain.csv", khan / "Khan_xtest.csv", lambda _: known, lambda _: true) == 0
    )
