"""Going between a segmentation's cells, which are numbered, and labels, which are places in images."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from phenomine.data.images import Segmentation
from phenomine.data.labels import ORIGINS, FieldIndex, Label
from phenomine.data.screen import FoundCells
from phenomine_algorithms.arrays import Ints
from phenomine_algorithms.imaging.sites import inner_points, nucleus_at, square_side
from phenomine_algorithms.progress import SILENT, Progress

NO_NUCLEUS, NO_IMAGE, DISPUTED = "on no nucleus", "its image is not among these", "its nucleus has another class too"
_SAMPLED_FIELDS = 8


@dataclass(frozen=True)
class Site:
    """A pixel of a field."""

    field: int
    x: int
    y: int


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the labels fall. Cells are positions in the segmentation."""

    labelled: Mapping[int, Label] = field(default_factory=dict)  # the cells whose labels agree
    on_cell: Mapping[int, list[Label]] = field(default_factory=dict)  # with those that do not
    in_field: Mapping[int, list[Label]] = field(default_factory=dict)  # and those on no nucleus
    unplaced: Sequence[tuple[Label, str]] = ()  # each label that cannot be used, and why


class CellFinder:
    """Unpacks a field's mask only when it must, and remembers the answers. Any thread may use it."""

    def __init__(self, found: FoundCells) -> None:
        self.found = found
        self._side: int | None = None
        self._inner: dict[int, Ints] = {}  # by field: x and y for each of its cells
        self._under: dict[str, tuple[int | None, int | None]] = {}  # by a label's key: its field and its cell

    @cached_property
    def index(self) -> FieldIndex:
        return FieldIndex(self.found.images)

    def square_side(self) -> int:
        """Of a picture of one cell, in pixels."""
        if self._side is None:
            cells = np.linspace(0, self.found.count - 1, _SAMPLED_FIELDS).astype(int)
            self._side = square_side([self.mask(field) for field in set(self.fields(cells).tolist())])
        return self._side

    def fields(self, cells: Ints) -> Ints:
        return self.found.fields_of(cells)

    def knows_cells(self, cells: Ints) -> bool:
        """Whether they can be labelled without unpacking a mask."""
        return self._inner.keys() >= set(self.fields(cells).tolist())

    def knows_labels(self, keys: Iterable[str]) -> bool:
        """Whether they can be placed without unpacking a mask."""
        return all(map(self._under.__contains__, keys))

    def mask(self, field: int) -> Ints:
        assert isinstance(self.found, Segmentation), "a screen has its own finder"
        mask = self.found.masks[field].labels()
        if field not in self._inner:
            centres = self.found.cells.annotations.iloc[slice(*self.found.first_cell[field : field + 2])]
            self._inner[field] = inner_points(mask, centres["x"].to_numpy(float), centres["y"].to_numpy(float))
        return mask

    def sites(self, cells: Ints, progress: Progress = SILENT) -> list[Site]:
        """The middle of each nucleus, which is the likeliest place to be inside it in any later segmentation."""
        fields = self.fields(cells)
        for each in progress.each(list(set(fields.tolist()) - self._inner.keys())):
            self.mask(each)
        numbers = cells - self.found.first_cell[fields]
        return [Site(f, *self._inner[f][n].tolist()) for f, n in zip(fields.tolist(), numbers.tolist(), strict=True)]

    def new_labels(self, cells: Ints, class_ids: Sequence[int], origins: Sequence[str]) -> list[Label]:
        labels, sites = [], self.sites(cells)
        images = {
            f: (self.found.images.fields.ids[f], self.found.plane(f).fingerprint) for f in {s.field for s in sites}
        }
        for cell, site, class_id, origin in zip(cells.tolist(), sites, class_ids, origins, strict=True):
            labels.append(Label(*images[site.field], site.x, site.y, class_id, origin))
            self._under[labels[-1].key] = site.field, cell
        return labels

    def place(self, labels: Sequence[tuple[str, Label]], progress: Progress = SILENT) -> Placement:
        """Place labels, each given with its key."""
        self._look_up([(key, label) for key, label in labels if key not in self._under], progress)
        on_cell: dict[int, list[Label]] = {}
        in_field: dict[int, list[Label]] = {}
        labelled, unplaced = {}, []
        for key, label in labels:
            home, cell = self._under[key]
            if home is not None:
                in_field.setdefault(home, []).append(label)
            if cell is None:
                unplaced.append((label, NO_IMAGE if home is None else NO_NUCLEUS))
            else:
                on_cell.setdefault(cell, []).append(label)
        for cell, found in on_cell.items():
            if len(found) == 1:
                labelled[cell] = found[0]
            elif len({label.class_id for label in found}) == 1:
                labelled[cell] = min(found, key=lambda label: ORIGINS.index(label.origin))
            else:
                unplaced += [(label, DISPUTED) for label in found]
        return Placement(labelled, on_cell, in_field, unplaced)

    def _look_up(self, labels: list[tuple[str, Label]], progress: Progress) -> None:
        by_field: dict[int, list[tuple[str, Label]]] = {}
        for key, label in labels:
            if (home := self.index.find(label.image, label.fingerprint)) is None:
                self._under[key] = None, None
            else:
                by_field.setdefault(home, []).append((key, label))
        for home in progress.each(list(by_field)):
            mask, first = self.mask(home), int(self.found.first_cell[home])
            for key, label in by_field[home]:
                number = nucleus_at(mask, label.x, label.y)
                self._under[key] = home, first + number - 1 if number else None
