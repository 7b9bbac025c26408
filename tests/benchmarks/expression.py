"""Normalisation, clustering and tests beside scikit-learn and R. The R rows need Rscript, limma and kohonen."""

import shutil
import subprocess
from functools import partial

import numpy as np
from sklearn.cluster import KMeans

import phenomine
from benchmarks.steps import race
from benchmarks.timing import Row, faster, medians, timed
from samples import LEUKAEMIA, study, summary

R_SCRIPT = """
suppressMessages({library(limma); library(kohonen)})
E <- as.matrix(read.delim("all.tsv.gz", row.names = 1, check.names = FALSE))
s <- read.delim("all_samples.tsv", colClasses = "character")
b <- s$lineage == "B" & s$subtype %in% c("BCR/ABL", "NEG")
B <- E[, b]
design <- model.matrix(~ s$subtype[b])
seconds <- function(rounds, work) median(replicate(rounds, system.time(work())[["elapsed"]]))
set.seed(1)
cat(seconds(15, function() topTable(eBayes(lmFit(B, design)), 2, Inf)),
    seconds(3, function() normalizeCyclicLoess(E, method = "fast")),
    seconds(3, function() fitted_map <<- som(E, somgrid(10, 10, "rectangular"), rlen = 100, mode = "pbatch")),
    mean(sqrt(rowSums((E - fitted_map$codes[[1]][fitted_map$unit.classif, ])^2))))
"""


def kmeans_rows(what, source, k, least=None):
    genes, ours = np.ascontiguousarray(source.data.values.T), partial(source.kmeans, k=k, restarts=10)
    peer = KMeans(k, n_init=10, random_state=0)
    yield race(f"k-means of {what}, k = {k}, 10 restarts", ours, "scikit-learn", partial(peer.fit, genes), least)
    objective = summary(ours(), "objective")
    excess = objective / peer.inertia_ - 1
    yield Row(
        "Its objective", f"{objective:,.0f}", f"{peer.inertia_:,.0f}", f"{excess:+.2%}", "+0.1% at most", excess < 0.001
    )


def rows(folder):
    patients, rng = phenomine.example("leukaemia"), np.random.default_rng(1)
    yield from kmeans_rows("12,625 genes", patients, 20, 2)
    simulated = rng.normal(size=(60, 8)) @ rng.normal(size=(8, 30_000)) + rng.normal(0, 2, (60, 30_000))
    yield from kmeans_rows("simulated 30,000 x 60", study(folder, simulated), 12)
    if not shutil.which("Rscript"):
        yield Row("Moderated t, loess and SOM", "not run: R is missing", met=False)
        return
    answer = subprocess.run(["Rscript", "-"], input=R_SCRIPT, cwd=LEUKAEMIA, capture_output=True, text=True, check=True)
    *peers, their_error = map(float, answer.stdout.split())
    b_cells = patients.select(samples={"lineage": "B", "subtype": ["BCR/ABL", "NEG"]})
    som = partial(patients.som, rows=10, columns=10, epochs=100)
    works = (
        ("Moderated t, 79 patients", partial(b_cells.differential, group="subtype"), "limma", 2),
        ("Loess across 128 arrays", partial(patients.normalize, method="loess"), "limma fast cyclic", 10),
        ("SOM 10 x 10 of 12,625 genes, 100 epochs", som, "kohonen pbatch", 8),
    )
    for (work, ours, name, least), peer in zip(works, peers, strict=True):
        yield faster(work, medians(partial(timed, ours))[0], name, peer, least)
    error = summary(som(), "quantization_error")
    yield Row(
        "Its quantisation error", f"{error:.3f}", f"{their_error:.3f}", target="no worse", met=error <= their_error
    )
