"""Average linkage under a correlation distance, without a matrix of distances.

The mean correlation between two clusters is the product of their mean unit profiles, so one vector describes a
cluster. Merging never brings a cluster closer to a third than both its parts were. So every pair of mutual nearest
neighbours can merge in the same round, and a cluster's last known best correlation bounds its present one.
"""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.cluster.tree import Tree
from phenomine_algorithms.progress import SILENT, Progress

_TIE = 1e-14
_UNKNOWN = -1


def profile_linkage(profiles: Floats, progress: Progress = SILENT) -> Tree:
    """Cluster rows of length 1 (or 0) whose distance is 1 minus their product. `profiles` is overwritten."""
    count = len(profiles)
    rough = profiles.astype(np.float32)
    leaf, sizes, floor = np.arange(count), np.ones(count), np.zeros(count)
    nearest, best = np.full(count, _UNKNOWN), np.full(count, np.inf)
    merges = []
    quota = count
    while (alive := len(leaf)) > 1:
        lost = np.flatnonzero(nearest == _UNKNOWN)
        if len(lost) > quota:
            lost = lost[np.argpartition(-best[lost], quota)[:quota]]
        done = 1 - (alive / count) ** 2
        searching = progress.part(0, 0.3) if alive == count else progress.part(0.3 + 0.7 * done, 0.3 + 0.7 * done)
        for band in searching.each(blocks(len(lost), alive, budget=4_000_000)):
            nearest[lost[band]], best[lost[band]] = _search(lost[band], profiles[:alive], rough[:alive])

        kept, gone, correlation = _mutual_pairs(nearest, best)
        # Where all clusters crowd around one, each merge sends them all searching; only the closest need to.
        quota = max(12, 6 * len(kept), 0 if len(kept) else 2 * quota)
        floor[kept] = np.maximum(1 - correlation, np.maximum(floor[kept], floor[gone]))
        merges.append((leaf[kept], leaf[gone], floor[kept]))
        sizes[kept] += sizes[gone]
        profiles[kept] += (profiles[gone] - profiles[kept]) * (sizes[gone] / sizes[kept])[:, None]
        rough[kept] = profiles[kept]
        nearest[kept], best[kept] = _UNKNOWN, correlation

        # The last clusters move into the places that fell free.
        remaining = alive - len(gone)
        holes, movers = gone[gone < remaining], np.setdiff1d(np.arange(remaining, alive), gone)
        place = np.append(np.arange(alive), _UNKNOWN)
        place[movers] = holes
        place[kept] = place[gone] = _UNKNOWN
        nearest = place[nearest]
        for array in (profiles, rough, leaf, sizes, floor, nearest, best):
            array[holes] = array[movers]
        leaf, sizes, floor = leaf[:remaining], sizes[:remaining], floor[:remaining]
        nearest, best = nearest[:remaining], best[:remaining]
    return Tree.from_merges(*(np.concatenate(column) for column in zip(*merges, strict=True)))


def _search(rows: Ints, profiles: Floats, rough: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest neighbour and their exact product. Single precision decides all but the close calls."""
    each = np.arange(len(rows))
    products = rough[rows] @ rough.T
    products[each, rows] = -np.inf
    nearest = products.argmax(axis=1)
    top = products[each, nearest]
    products[each, nearest] = -np.inf
    rounding = (profiles.shape[1] + 2) * np.finfo(np.float32).eps
    close = np.flatnonzero(top - products.max(axis=1) <= rounding)
    if len(close):
        exact = profiles[rows[close]] @ profiles.T
        exact[np.arange(len(close)), rows[close]] = -np.inf
        tied = exact >= exact.max(axis=1, keepdims=True) - _TIE / 4
        # Breaking ties by a symmetric rule pairs identical rows off, instead of queueing them all behind the first.
        nearest[close] = np.where(tied, np.arange(len(profiles)) ^ rows[close, None], 2 * len(profiles)).argmin(axis=1)
    return nearest, np.einsum("ij,ij->i", profiles[rows], profiles[nearest])


def _mutual_pairs(nearest: Ints, best: Floats) -> tuple[Ints, Ints, Floats]:
    """Disjoint pairs in which neither cluster has a closer neighbour, and their products."""
    seekers = np.flatnonzero((nearest != _UNKNOWN) & (best[nearest] <= best + _TIE))
    pairs = np.column_stack([seekers, nearest[seekers]])
    # A pair may be listed from both ends, and ties put a cluster in several: its first mention counts.
    first_mention = np.zeros(pairs.size, dtype=bool)
    first_mention[np.unique(pairs, return_index=True)[1]] = True
    chosen = first_mention.reshape(-1, 2).all(axis=1)
    return pairs[chosen, 0], pairs[chosen, 1], best[seekers[chosen]]
