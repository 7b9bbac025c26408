"""Classes of cells, and the user's labels."""

from collections.abc import Iterable
from dataclasses import dataclass

from phenomine.data.images import ImageSet
from phenomine_algorithms.arrays import Ints


@dataclass(frozen=True)
class CellClass:
    id: int  # never changes, and orders the classes
    name: str
    color: str


@dataclass(frozen=True)
class Label:
    """A class given to a place in an image, so that it outlives any one segmentation."""

    image: str  # the field's name
    fingerprint: str  # of its file, so that another image of the same name never inherits the label; "" if unknown
    x: int
    y: int
    class_id: int

    @property
    def key(self) -> str:
        return f"{self.fingerprint}/{self.image}/{self.x},{self.y}"

    def nucleus(self, mask: Ints) -> int:
        """The number of the nucleus under the label in its field's label image, or 0."""
        return int(mask[self.y, self.x]) if 0 <= self.y < mask.shape[0] and 0 <= self.x < mask.shape[1] else 0


@dataclass(frozen=True)
class Labelling:
    classes: tuple[CellClass, ...] = ()
    labels: tuple[Label, ...] = ()


def labels_by_field(labels: Iterable[Label], images: ImageSet) -> dict[int | None, list[Label]]:
    """The labels under their field's position, or under None if their image is not in the set."""
    names = images.fields.ids.tolist()
    exact, renamed = {}, {}
    for field, planes in enumerate(images.planes):
        exact["", names[field]] = field
        for plane in planes:
            exact[plane.fingerprint, names[field]] = renamed[plane.fingerprint] = field
    found: dict[int | None, list[Label]] = {}
    for label in labels:
        found.setdefault(exact.get((label.fingerprint, label.image), renamed.get(label.fingerprint)), []).append(label)
    return found
