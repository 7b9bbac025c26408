"""Whole steps, as scripts and recipes run them."""

import subprocess
import sys
import tracemalloc
from functools import partial

import fastcluster
import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA

import phenomine
from benchmarks.timing import Row, faster, medians, timed
from samples import LEUKAEMIA, study

PEER = "BLAS + fastcluster"


def peer_linkage(values, linkage="average"):
    genes = values.T - values.mean(axis=0)[:, None]
    genes /= np.linalg.norm(genes, axis=1, keepdims=True)
    distances = genes @ genes.T
    np.subtract(1, distances, out=distances)
    return fastcluster.linkage(squareform(distances, checks=False), linkage, preserve_input=False)


def race(work, ours, peer_name, peer, least=None):
    our_time, peer_time = medians(partial(timed, ours), partial(timed, peer))
    return faster(work, our_time, peer_name, peer_time, least)


def clustering(work, source, linkage="average", least=None):
    ours = partial(source.hierarchical, axis="genes", metric="pearson", linkage=linkage)
    peer = partial(peer_linkage, source.data.values, linkage)
    np.testing.assert_allclose(ours().tables["gene_merges"]["height"], peer()[:, 2], atol=1e-10)
    return race(work, ours, PEER, peer, least)


def rows(folder):
    patients = phenomine.example("leukaemia")
    values, matrix = patients.data.values, LEUKAEMIA / "all.tsv.gz"
    yield clustering("Cluster 12,625 genes (Pearson, average), from Python", patients, least=3)

    recipe = folder / "recipe.toml"
    recipe.write_text(f"[[step]]\nuse='read-matrix'\npath='{matrix}'\n[[step]]\nuse='hierarchical'\naxis='genes'")

    def by_recipe():
        subprocess.run(
            [sys.executable, "-m", "phenomine", "run", recipe, "--out", folder], check=True, capture_output=True
        )
        return pd.read_csv(folder / "timings.tsv", sep="\t")["seconds"][1]

    ours, peer = medians(by_recipe, partial(timed, partial(peer_linkage, values)))
    yield faster("The same, by `phenomine run`", ours, PEER, peer, 3)
    tracemalloc.start()
    patients.hierarchical()
    added = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    yield Row("Its peak of allocated memory", f"{added:.0f} MB", target="under 300 MB", met=added < 300)

    rng = np.random.default_rng(0)
    for samples, genes in ((40, 2_000), (300, 20_000)):
        simulated = rng.normal(size=(samples, 12)) @ rng.normal(size=(12, genes)) + rng.normal(0, 3, (samples, genes))
        yield clustering(f"Cluster simulated {genes:,} x {samples}", study(folder, simulated))
    yield clustering("Cluster 12,625 genes (Pearson, complete)", patients, "complete")

    yield race("PCA of 128 samples", patients.pca, "scikit-learn", lambda: PCA(10).fit_transform(values), 5)
    fly = phenomine.example("fly")
    (seconds,) = medians(partial(timed, lambda: fly.segment().measure()))
    yield Row("Segment and measure the 3 fly images", f"{seconds:.2f} s")
