"""Agglomerative clustering."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.cluster.distances import CORRELATIONS, Metric, distance_matrix, unit_profiles
from phenomine_algorithms.cluster.profile_linkage import profile_linkage, ward_linkage
from phenomine_algorithms.cluster.tree import Linkage, Tree
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

MOST_ROWS_WITH_DISTANCES = 25_000  # their distances take 5 GB
MOST_ROWS = 250_000


def needs_distances(values: Floats, metric: Metric, linkage: Linkage) -> bool:
    """Whether all the distances must be held at once."""
    has_centres = metric in CORRELATIONS if linkage == "average" else (linkage, metric) == ("ward", "euclidean")
    return not has_centres or bool(np.isnan(values.sum()))


def hierarchical(rows: Floats, metric: Metric, linkage: Linkage, progress: Progress = SILENT) -> Tree:
    """Cluster two or more rows. Heights equal those of R's `hclust`, with "ward" as its "ward.D2"."""
    if len(rows) > MOST_ROWS:
        raise InputError(f"At most {MOST_ROWS:,} items can be clustered, not {len(rows):,}. Filter them first.")
    if not needs_distances(rows, metric, linkage):
        return (
            ward_linkage(rows, progress)
            if linkage == "ward"
            else profile_linkage(unit_profiles(rows, metric), progress)
        )
    if len(rows) > MOST_ROWS_WITH_DISTANCES:
        raise InputError(
            f"With these settings at most {MOST_ROWS_WITH_DISTANCES:,} items can be clustered, not {len(rows):,}. "
            "Filter them first. Without missing values, average linkage with a correlation distance and Ward's with "
            "the Euclidean take ten times as many."
        )
    from phenomine_algorithms.cluster.chain_linkage import chain_linkage

    return chain_linkage(distance_matrix(rows, metric, progress.part(0, 0.6)), linkage, progress.part(0.6, 1))
