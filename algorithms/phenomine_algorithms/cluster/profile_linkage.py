"""Average linkage under a correlation distance, without a matrix of distances.

The mean correlation between two clusters is the product of their mean unit profiles, so one vector describes a
cluster. Merging never brings a cluster closer to a third than both its parts were. So every pair of mutual nearest
neighbours can merge in the same round, and what was known of a cluster's neighbours stays true as a bound.
"""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.cluster.tree import Tree
from phenomine_algorithms.progress import SILENT, Progress

_TIE = 1e-14
_UNKNOWN = -1
_SHORTLIST = 4


def profile_linkage(profiles: Floats, progress: Progress = SILENT) -> Tree:
    """Cluster rows of length 1 (or 0) whose distance is 1 minus their product. `profiles` is overwritten."""
    count = quota = len(profiles)
    clusters, merges = _Clusters(profiles), list[tuple[Ints, Ints, Floats]]()
    while (alive := len(clusters.leaf)) > 1:
        lost = np.flatnonzero(clusters.nearest == _UNKNOWN)
        if len(lost) > quota:
            lost = lost[np.argpartition(-clusters.best[lost], quota)[:quota]]
        done = 1 - 0.6 * (alive / count) ** 2
        searching = progress.part(done if merges else 0, done)
        for band in searching.each(blocks(len(lost), min(alive, 15_000), budget=2_000_000)):
            clusters.search(lost[band])
        kept, gone = clusters.mutual_pairs()
        merges.append(clusters.merge(kept, gone))
        # Only the clusters that may merge soon need to search; the others would lose their neighbour again first.
        quota = max(12, 2 * len(kept), 0 if len(kept) else 2 * quota)
    return Tree.from_merges(*(np.concatenate(column) for column in zip(*merges, strict=True)))


class _Clusters:
    """The present clusters. Each has a shortlist of close ones, and a bound on its product with all the rest, so
    that losing its nearest neighbour seldom sends it searching through them all."""

    def __init__(self, profiles: Floats) -> None:
        count = len(profiles)
        self.profiles, self.rough = profiles, profiles.astype(np.float32)
        self.leaf, self.size, self.height = np.arange(count), np.ones(count), np.zeros(count)
        self.shortlist = np.repeat(np.arange(count)[:, None], _SHORTLIST, axis=1)  # a cluster itself fills a gap
        self.bound = np.full(count, np.inf)
        self.nearest = np.full(count, _UNKNOWN)
        self.best = np.full(count, np.inf)  # the product with the nearest or, while that is unknown, a bound on it

    def search(self, rows: Ints) -> None:
        """Draw up shortlists in single precision, which is twice as fast; only close calls need double."""
        each, shortlist = np.arange(len(rows)), np.empty((len(rows), _SHORTLIST), dtype=int)
        products = self.rough[rows] @ self.rough.T
        products[each, rows] = -np.inf
        for place in range(_SHORTLIST):
            shortlist[:, place] = products.argmax(axis=1)
            products[each, shortlist[:, place]] = -np.inf
        rounding = (self.rough.shape[1] + 2) * float(np.finfo(np.float32).eps)
        self.bound[rows] = products.max(axis=1).astype(float) + rounding
        self._settle(rows, shortlist)
        if len(close := rows[self.nearest[rows] == _UNKNOWN]):
            exact = self.profiles[close] @ self.profiles.T
            exact[np.arange(len(close)), close] = -np.inf
            self.best[close] = exact.max(axis=1)
            # A symmetric rule for ties pairs identical rows off, instead of queueing them all behind the first.
            preference = np.arange(len(self.leaf)) ^ close[:, None]
            tied = exact >= self.best[close, None] - _TIE / 4
            self.nearest[close] = np.where(tied, preference, 2 * len(self.leaf)).argmin(axis=1)

    def mutual_pairs(self) -> tuple[Ints, Ints]:
        """Disjoint pairs in which neither cluster has a closer neighbour."""
        seekers = np.flatnonzero((self.nearest != _UNKNOWN) & (self.best[self.nearest] <= self.best + _TIE))
        pairs = np.column_stack([seekers, self.nearest[seekers]])
        # A pair may be listed from both ends, and ties put a cluster in several: its first mention counts.
        first_mention = np.zeros(pairs.size, dtype=bool)
        first_mention[np.unique(pairs, return_index=True)[1]] = True
        chosen = first_mention.reshape(-1, 2).all(axis=1)
        return pairs[chosen, 0], pairs[chosen, 1]

    def merge(self, kept: Ints, gone: Ints) -> tuple[Ints, Ints, Floats]:
        """Join the pairs, and give a leaf from each side and the height."""
        self.height[kept] = np.maximum(1 - self.best[kept], np.maximum(self.height[kept], self.height[gone]))
        merges = self.leaf[kept], self.leaf[gone], self.height[kept]
        self.size[kept] += self.size[gone]
        share = self.size[gone] / self.size[kept]
        self.profiles[kept] += (self.profiles[gone] - self.profiles[kept]) * share[:, None]
        self.rough[kept] = self.profiles[kept]
        self.bound[kept] = self.bound[kept] * (1 - share) + self.bound[gone] * share
        pooled = np.hstack([self.shortlist[kept], self.shortlist[gone]])
        merged = np.zeros(len(self.leaf) + 1, dtype=bool)  # the last entry answers for _UNKNOWN
        merged[kept] = merged[gone] = True
        bereft = np.flatnonzero(merged[self.nearest] & ~merged[:-1])
        place = self._close_gaps(kept, gone)
        self._settle(place[kept], place[pooled])
        self._settle(place[bereft], self.shortlist[place[bereft]])
        return merges

    def _close_gaps(self, kept: Ints, gone: Ints) -> Ints:
        """Move the last clusters into the places that fell free, and give where each former cluster is now."""
        remaining = len(self.leaf) - len(gone)
        holes, movers = gone[gone < remaining], np.setdiff1d(np.arange(remaining, len(self.leaf)), gone)
        place = np.append(np.arange(len(self.leaf)), _UNKNOWN)
        place[movers] = holes
        place[gone] = place[kept]
        for name, array in vars(self).items():
            array[holes] = array[movers]
            setattr(self, name, array[:remaining])
        self.nearest, self.shortlist = place[self.nearest], place[self.shortlist]
        return place

    def _settle(self, rows: Ints, candidates: Ints) -> None:
        """Take the best of each row's candidates as its nearest neighbour, if nothing else can be nearer."""
        candidates = np.sort(candidates, axis=1)
        products = np.empty(candidates.shape)
        for band in blocks(len(rows), candidates.shape[1] * self.profiles.shape[1], budget=100_000):
            products[band] = np.vecdot(self.profiles.take(candidates[band], axis=0), self.profiles[rows[band], None])
        products[candidates == rows[:, None]] = -np.inf
        products[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -np.inf
        ranking = np.arange(len(rows))[:, None], np.argsort(-products, axis=1)
        candidates, products = candidates[ranking], products[ranking]
        self.shortlist[rows] = candidates[:, :_SHORTLIST]
        self.bound[rows] = bound = np.maximum(self.bound[rows], products[:, _SHORTLIST:].max(axis=1, initial=-np.inf))
        self.nearest[rows] = np.where(products[:, 0] >= bound, candidates[:, 0], _UNKNOWN)
        self.best[rows] = np.maximum(products[:, 0], bound)
