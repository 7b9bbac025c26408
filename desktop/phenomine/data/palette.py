"""Colours for groups. The first seven are Okabe and Ito's, which stay distinct with colour blindness."""

from collections.abc import Iterable

GROUP_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#999933", "#44aa99", "#aa4499", "#8c6d31"),
)
MISSING_COLOR = "#a0a0a0"
MOST_GROUPS = 60


def group_color(number: int) -> str:
    return GROUP_COLORS[number % len(GROUP_COLORS)]


def group_colors(groups: Iterable[str]) -> dict[str, str]:
    return {group: group_color(number) for number, group in enumerate(groups)}
