"""Any linkage from a matrix of distances, by following chains of nearest neighbours (Murtagh 1983)."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.cluster.tree import Linkage, Tree
from phenomine_algorithms.kernels import kernel, part
from phenomine_algorithms.progress import SILENT, Progress

_SINGLE, _COMPLETE, _AVERAGE, _WARD = range(4)
_RULES = {"single": _SINGLE, "complete": _COMPLETE, "average": _AVERAGE, "ward": _WARD}


def chain_linkage(distances: Floats, linkage: Linkage, progress: Progress = SILENT) -> Tree:
    """Cluster from a square matrix of distances, which is overwritten."""
    count = len(distances)
    if linkage == "ward":
        for band in progress.part(0, 0).each(blocks(count, count)):
            distances[band] **= 2
    pairs, heights, sizes = np.empty((2, count - 1), np.int64), np.empty(count - 1), np.ones(count)
    present, chain = np.arange(count), np.zeros(count + 1, np.int64)
    made, seen = np.full(count, -1), np.zeros(count, np.int64)
    for turn in progress.each(blocks(count - 1, count, budget=5_000_000)):
        _merge(distances, _RULES[linkage], turn.start, turn.stop, present, chain, made, seen, sizes, pairs, heights)
    return Tree.from_merges(pairs[0], pairs[1], np.sqrt(np.maximum(heights, 0)) if linkage == "ward" else heights)


@kernel("void(f8[:, ::1], i8, i8, i8, i8[::1], i8[::1], i8[::1], i8[::1], f8[::1], i8[:, ::1], f8[::1])")
def _merge(
    distances: Floats,
    rule: int,
    start: int,
    stop: int,
    present: Ints,
    chain: Ints,
    made: Ints,
    seen: Ints,
    sizes: Floats,
    pairs: Ints,
    heights: Floats,
) -> None:
    """Make these merges. `present` lists the clusters that are left, and `chain` ends with its own length."""
    count, length = len(distances), chain[-1]
    for merge in range(start, stop):
        left = present[: count - merge]
        if length == 0:
            chain[0], length = left[0], 1
        while True:
            kept = chain[length - 1]
            row = _current_row(distances, kept, merge, made, seen, pairs)
            gone = chain[length - 2] if length > 1 else left[1] if left[0] == kept else left[0]
            nearest, least = gone, row[gone]
            for other in left:
                if row[np.uint64(other)] < least and other != kept:
                    nearest, least = other, row[other]
            if length > 1 and nearest == gone:
                break
            chain[length], length = nearest, length + 1
        length -= 2
        theirs, ours, others = _current_row(distances, gone, merge, made, seen, pairs), sizes[kept], sizes[gone]
        if rule == _SINGLE:
            np.minimum(row, theirs, row)
        elif rule == _COMPLETE:
            np.maximum(row, theirs, row)
        elif rule == _AVERAGE:
            share = others / (ours + others)
            for at in range(count):
                row[at] += (theirs[at] - row[at]) * share
        else:
            for at in range(count):
                weighted = (ours + sizes[at]) * row[at] + (others + sizes[at]) * theirs[at] - sizes[at] * least
                row[at] = weighted / (ours + others + sizes[at])
        pairs[0, merge], pairs[1, merge], heights[merge] = kept, gone, least
        sizes[kept], made[kept], made[gone], seen[kept] = ours + others, merge, -1, merge + 1
        for at in range(np.searchsorted(left, gone), len(left) - 1):
            left[np.uint64(at)] = left[np.uint64(at + 1)]
    chain[-1] = length


@part
def _current_row(distances: Floats, cluster: int, now: int, made: Ints, seen: Ints, pairs: Ints) -> Floats:
    """A merge rewrites one row. Writing its column too would miss the cache at every entry, so other rows fetch what
    has changed when they are next read."""
    changed, count = np.empty(now - seen[cluster] + 1, np.uint64), 0
    for merge in range(seen[cluster], now):
        changed[count] = pairs[0, merge]
        count += made[changed[count]] == merge
    row, seen[cluster] = distances[cluster], now
    for other in changed[:count]:
        row[other] = distances[other, cluster]
    return row
