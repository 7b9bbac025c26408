"""The five folds by movie in which the appearance network is assessed."""

import csv
from pathlib import Path

from sklearn.model_selection import GroupKFold

FOLDS = 5


def read_rows(table: Path) -> list[dict[str, str]]:
    """The table's rows, each with its `fold`."""
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for fold, (_, tested) in enumerate(GroupKFold(FOLDS).split(rows, groups=[row["movie"] for row in rows])):
        for number in tested:
            rows[number]["fold"] = str(fold)
    return rows
