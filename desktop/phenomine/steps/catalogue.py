"""Every step, in the order that the window and the manual list them."""

from phenomine.data.dataset import Dataset
from phenomine.data.images import ImageSet, Segmentation
from phenomine.data.wording import offer
from phenomine.steps.classify import Classify
from phenomine.steps.filter_genes import FilterGenes
from phenomine.steps.hierarchical import Hierarchical
from phenomine.steps.label_cells import LabelCells
from phenomine.steps.measure import Measure
from phenomine.steps.pca import Pca
from phenomine.steps.pick_region import PickRegion
from phenomine.steps.read_images import ReadImages
from phenomine.steps.read_matrix import ReadMatrix
from phenomine.steps.segment import Segment
from phenomine.steps.select import Select
from phenomine.steps.step import Step
from phenomine_algorithms.errors import InputError

_STEPS: tuple[type[Step], ...] = (
    ReadMatrix,
    ReadImages,
    Select,
    FilterGenes,
    PickRegion,
    Pca,
    Hierarchical,
    Classify,
    Segment,
    Measure,
    LabelCells,
)
CATALOGUE = {step.use: step for step in _STEPS}

_KINDS: dict[type | None, str] = {
    Dataset: "a matrix or measured cells",
    ImageSet: "images",
    Segmentation: "segmented nuclei",
    None: "no data",
}


def step_type(use: str) -> type[Step]:
    name = use.strip().lower().replace("_", "-")
    if name not in CATALOGUE:
        raise InputError(f'There is no step "{use}". {offer(use, CATALOGUE)}')
    return CATALOGUE[name]


def kind_name(kind: type | None) -> str:
    """What a step takes or gives, in words."""
    return _KINDS[kind]
