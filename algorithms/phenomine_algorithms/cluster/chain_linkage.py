"""Any linkage from a matrix of distances, by following chains of nearest neighbours (Murtagh 1983)."""

from typing import Literal

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.cluster.tree import Tree
from phenomine_algorithms.progress import SILENT, Progress

Linkage = Literal["single", "complete", "average", "ward"]


def chain_linkage(distances: Floats, linkage: Linkage, progress: Progress = SILENT) -> Tree:
    """Cluster from a square matrix of distances, which is overwritten."""
    count = len(distances)
    table = _DistanceTable(np.square(distances, out=distances) if linkage == "ward" else distances)
    sizes = np.ones(count)
    first, second, heights = np.empty(count - 1, int), np.empty(count - 1, int), np.empty(count - 1)
    chain: list[int] = []
    for merge in range(count - 1):
        if merge % 128 == 0:
            progress.report(merge / count)
        chain = chain or [int(table.retired.argmin())]
        while True:
            reach = table.row(chain[-1]) + table.retired
            reach[chain[-1]] = np.inf
            nearest = int(reach.argmin())
            if len(chain) > 1 and reach[chain[-2]] <= reach[nearest]:
                break
            chain.append(nearest)
        gone, kept = chain.pop(), chain.pop()
        first[merge], second[merge], heights[merge] = kept, gone, reach[kept]
        a, b = table.row(kept), table.row(gone)
        if linkage == "single":
            np.minimum(a, b, out=a)
        elif linkage == "complete":
            np.maximum(a, b, out=a)
        elif linkage == "average":
            a += (b - a) * (sizes[gone] / (sizes[kept] + sizes[gone]))
        else:
            weighted = (sizes[kept] + sizes) * a + (sizes[gone] + sizes) * b - sizes * reach[kept]
            np.divide(weighted, sizes + (sizes[kept] + sizes[gone]), out=a)
        sizes[kept] += sizes[gone]
        table.merged(kept, gone)
    return Tree.from_merges(first, second, np.sqrt(np.maximum(heights, 0)) if linkage == "ward" else heights)


class _DistanceTable:
    """Distances between clusters. A merge rewrites one row; writing its column too would miss the cache at
    every entry, so other rows fetch what changed when they are next read."""

    def __init__(self, distances: Floats) -> None:
        count = len(distances)
        self.retired = np.zeros(count)  # infinite for clusters that were merged away
        self._distances = distances
        self._merges = 0
        self._rewritten = np.empty(count, dtype=int)  # the row that each merge rewrote
        self._current = np.zeros(count, dtype=bool)  # whether that row still holds that merge's cluster
        self._made_by = [-1] * count
        self._seen = [0] * count

    def row(self, cluster: int) -> Floats:
        unseen = slice(self._seen[cluster], self._merges)
        changed = self._rewritten[unseen][self._current[unseen]]
        row = self._distances[cluster]
        row[changed] = self._distances[changed, cluster]
        self._seen[cluster] = self._merges
        return row

    def merged(self, kept: int, gone: int) -> None:
        for cluster in (kept, gone):
            if self._made_by[cluster] >= 0:
                self._current[self._made_by[cluster]] = False
        self._rewritten[self._merges], self._current[self._merges] = kept, True
        self._made_by[kept] = self._merges
        self._merges += 1
        self._seen[kept] = self._merges
        self.retired[gone] = np.inf
