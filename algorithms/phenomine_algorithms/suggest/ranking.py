"""Which cells to show next.

Each ranking gives a cost for every cell of a block, whatever the other blocks hold, and `lowest` keeps the best as the
blocks go by. The functions that vary a page then work on that shortlist alone.
"""

from collections.abc import Iterable

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints


def lowest(costs: Iterable[tuple[Ints, Floats]], count: int) -> Ints:
    """From blocks of cells and their costs, the cheapest cells in order. A cost of infinity rules a cell out."""
    kept: Ints = np.empty(0, dtype=int)
    kept_costs: Floats = np.empty(0)
    for cells, block in costs:
        eligible = block < (kept_costs[-1] if len(kept) == count else np.inf)
        kept, kept_costs = np.append(kept, cells[eligible]), np.append(kept_costs, block[eligible])
        order = np.argsort(kept_costs, kind="stable")[:count]
        kept, kept_costs = kept[order], kept_costs[order]
    return kept


def nearest_distance(points: Floats, others: Floats) -> Floats:
    """The squared distance from each point to the nearest of the others."""
    nearest = ((others**2).sum(axis=1) - points @ (2 * others.T)).min(axis=1)
    return np.maximum(nearest + np.einsum("ij,ij->i", points, points), 0)


def doubts_by_class(called: Ints, leads: Floats, usual_lead: float, labelled: Ints, count: int) -> Ints:
    """Positions of the closest calls, favouring the predicted classes with the fewest labels so far.

    `labelled` holds the class of each label. Close calls alone would mostly be between the common classes. A
    shortlist of the `count` lowest leads of each predicted class gives the same answer as all the cells.
    """
    known = np.bincount(labelled, minlength=called.max(initial=0) + 1) + 1.0
    costs, chosen = leads + 0.3 * usual_lead, []
    for _ in range(min(count, len(called))):
        chosen.append(best := int((costs * known[called] ** 2).argmin()))
        costs[best] = np.inf
        known[called[best]] += 1
    return np.array(chosen, dtype=int)


def far_apart(points: Floats, distances: Floats, count: int) -> Ints:
    """Positions of the points farthest from the labels, whose `distances` are given, and from those before them."""
    chosen = []
    for _ in range(min(count, len(points))):
        chosen.append(best := int(distances.argmax()))
        distances = np.minimum(distances, nearest_distance(points, points[[best]]))
        distances[best] = -1
    return np.array(chosen, dtype=int)
