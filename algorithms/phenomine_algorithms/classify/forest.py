"""A random forest. scikit-learn grows the trees, which are then kept as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints
from phenomine_algorithms.classify.learner import Learner, Model, Setting
from phenomine_algorithms.progress import SILENT, Progress

DEEPEST = 64


@dataclass(frozen=True, eq=False)
class Trees(Model):
    """The nodes of all trees. A setting's depth cuts them short, so one forest serves every depth."""

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints  # nodes x (left, right); a leaf is its own child
    shares: Floats  # nodes x classes
    importances: Floats  # of each feature: its share of the fall in Gini impurity

    def scores(self, values: Floats) -> Floats:
        single, rows = values.astype(np.float32), np.arange(len(values))[:, None]
        nodes, depth, found = np.tile(self.roots, (len(values), 1)), 0, []
        for setting in self.settings:
            while depth < min(setting["depth"], DEEPEST):
                goes_right = single[rows, self.features[nodes]] > self.thresholds[nodes]
                nodes, before = self.children[nodes, goes_right.view(np.int8)], nodes
                depth = DEEPEST if (nodes == before).all() else depth + 1
            found.append(self.shares[nodes].mean(axis=1, dtype=float))
        return np.log(np.array(found) + 0.01)

    def row_cost(self) -> int:
        return len(self.importances) + len(self.roots) * (self.shares.shape[1] + 4)

    def used(self) -> tuple[Ints, Bools]:
        columns = np.unique(self.features[self.children[:, 0] != np.arange(len(self.children))])
        return columns, np.ones((len(self.settings), len(columns)), dtype=bool)


@dataclass(frozen=True)
class Forest(Learner):
    is_slow = True

    depths: Sequence[int] = (DEEPEST,)
    trees: int = 200
    seed: int = 0

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {"depth": sorted(self.depths)}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        from sklearn.tree import DecisionTreeClassifier

        single, rng, grown = np.asfortranarray(values, np.float32), np.random.default_rng(self.seed), []
        for _ in progress.each(range(self.trees)):
            drawn = np.bincount(rng.integers(len(values), size=len(values)), minlength=len(values))
            tree = DecisionTreeClassifier(max_features="sqrt", max_depth=DEEPEST, random_state=rng.integers(2**31))
            grown.append(tree.fit(single, classes, drawn, check_input=False).tree_)
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum(sizes) - sizes
        children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in grown])
        children = np.where(children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
        importances = np.sum([tree.compute_feature_importances() for tree in grown], axis=0)
        return Trees(
            settings,
            roots,
            np.concatenate([tree.feature for tree in grown]).clip(0),
            np.concatenate([tree.threshold for tree in grown]),
            children,
            np.vstack([tree.value[:, 0] for tree in grown]).astype(np.float32),
            importances / (importances.sum() or 1),
        )
