"""A binary tree of merges, and its layout as a dendrogram."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints

Linkage = Literal["single", "complete", "average", "ward"]


@dataclass(frozen=True)
class Tree:
    """Merges by rising height, numbered as in SciPy: leaves are 0..n-1, and merge i makes node n + i."""

    left: Ints
    right: Ints
    height: Floats
    size: Ints
    start: Ints  # for every node, the position of its first leaf when the tree is drawn

    @classmethod
    def from_merges(cls, first: Ints, second: Ints, height: Floats, *, keep_sides: bool = False) -> "Tree":
        """Build from merges in any order, each naming one leaf from either side.

        The lower node is drawn first, or with `keep_sides` that of `first`.
        """
        leaves = len(height) + 1
        by_height = np.argsort(height, kind="stable")
        parent = list(range(2 * leaves - 1))
        sizes = [1] * leaves
        children = []

        def root(node: int) -> int:
            while parent[node] != node:
                parent[node] = parent[parent[node]]
                node = parent[node]
            return node

        for a, b in zip(first[by_height].tolist(), second[by_height].tolist(), strict=True):
            left, right = root(a), root(b)
            if right < left and not keep_sides:
                left, right = right, left
            parent[left] = parent[right] = len(sizes)
            sizes.append(sizes[left] + sizes[right])
            children.append((left, right))
        start = [0] * len(sizes)
        for node in range(len(sizes) - 1, leaves - 1, -1):
            left, right = children[node - leaves]
            start[left], start[right] = start[node], start[node] + sizes[left]
        pairs = np.array(children, dtype=np.int64).reshape(-1, 2)
        return cls(pairs[:, 0], pairs[:, 1], height[by_height], np.array(sizes[leaves:]), np.array(start))

    @property
    def leaves(self) -> int:
        return len(self.height) + 1

    @property
    def order(self) -> Ints:
        """The leaves as drawn."""
        return np.argsort(self.start[: self.leaves])

    def cut(self, count: int) -> Ints:
        """Each leaf's cluster when the tree is cut into `count`, numbered from 0 as drawn."""
        opens = np.zeros(self.leaves, dtype=int)
        opens[self.start[self.right[max(0, self.leaves - count) :]]] = 1
        return np.cumsum(opens)[self.start[: self.leaves]]

    def stems(self) -> Floats:
        """For every node, where it is drawn along the leaves: midway between its children; leaf i is at i + 0.5."""
        stems = (self.start[: self.leaves] + 0.5).tolist()
        for left, right in zip(self.left.tolist(), self.right.tolist(), strict=True):
            stems.append((stems[left] + stems[right]) / 2)
        return np.array(stems)
