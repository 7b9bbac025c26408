"""Colours for groups. The first seven are Okabe and Ito's, which stay distinct with colour blindness."""

from collections.abc import Iterable
from itertools import cycle

GROUP_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#999933", "#44aa99", "#aa4499", "#8c6d31"),
)
MISSING_COLOR = "#a0a0a0"
MOST_GROUPS = 60


def group_colors(groups: Iterable[str]) -> dict[str, str]:
    return dict(zip(groups, cycle(GROUP_COLORS)))
