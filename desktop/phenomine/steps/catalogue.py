"""Every step, in the order that the window and the manual list them."""

from phenomine.data.dataset import Dataset
from phenomine.data.images import ImageSet, Segmentation
from phenomine.data.wording import offer
from phenomine.steps.annotate_genes import AnnotateGenes
from phenomine.steps.annotate_samples import AnnotateSamples
from phenomine.steps.assign_clusters import AssignClusters
from phenomine.steps.autoencoder import Autoencoder
from phenomine.steps.center_scale import CenterScale
from phenomine.steps.classify import Classify
from phenomine.steps.collapse import Collapse
from phenomine.steps.compare_treatments import CompareTreatments
from phenomine.steps.correct_batch import CorrectBatch
from phenomine.steps.correct_nuclei import CorrectNuclei
from phenomine.steps.differential import Differential
from phenomine.steps.dose_response import DoseResponse
from phenomine.steps.edit_annotations import EditAnnotations
from phenomine.steps.filter_genes import FilterGenes
from phenomine.steps.find_hits import FindHits
from phenomine.steps.gene_sets import GeneSets
from phenomine.steps.hierarchical import Hierarchical
from phenomine.steps.hmm import Hmm
from phenomine.steps.impute import Impute
from phenomine.steps.kmeans import KMeans
from phenomine.steps.label_cells import LabelCells
from phenomine.steps.lasso_path import LassoPath
from phenomine.steps.measure import Measure
from phenomine.steps.merge import Merge
from phenomine.steps.mixture import GaussianMixture
from phenomine.steps.normalize import Normalize
from phenomine.steps.over_representation import OverRepresentation
from phenomine.steps.pca import Pca
from phenomine.steps.pick_region import PickRegion
from phenomine.steps.predict import Predict
from phenomine.steps.process_screen import ProcessScreen
from phenomine.steps.profile_wells import ProfileWells
from phenomine.steps.quadratic import Quadratic
from phenomine.steps.read_arrays import ReadArrays
from phenomine.steps.read_cellprofiler import ReadCellProfiler
from phenomine.steps.read_crops import ReadCrops
from phenomine.steps.read_images import ReadImages
from phenomine.steps.read_masks import ReadMasks
from phenomine.steps.read_matrix import ReadMatrix
from phenomine.steps.read_model import ReadModel
from phenomine.steps.robust_null import RobustNull
from phenomine.steps.sample_screen import SampleScreen
from phenomine.steps.score_screen import ScoreScreen
from phenomine.steps.segment import Segment
from phenomine.steps.select import Select
from phenomine.steps.som import Som
from phenomine.steps.step import Step
from phenomine.steps.svd import Svd
from phenomine.steps.transpose import Transpose
from phenomine.steps.tsne import Tsne
from phenomine_algorithms.errors import InputError

_STEPS: tuple[type[Step], ...] = (
    ReadMatrix,
    ReadArrays,
    ReadImages,
    ReadCrops,
    ReadModel,
    Select,
    FilterGenes,
    PickRegion,
    Normalize,
    CenterScale,
    Impute,
    CorrectBatch,
    AnnotateSamples,
    AnnotateGenes,
    EditAnnotations,
    Merge,
    Collapse,
    Quadratic,
    Transpose,
    Pca,
    Svd,
    Autoencoder,
    Tsne,
    Hierarchical,
    KMeans,
    Som,
    GaussianMixture,
    Hmm,
    AssignClusters,
    Differential,
    GeneSets,
    OverRepresentation,
    RobustNull,
    Classify,
    Predict,
    LassoPath,
    CompareTreatments,
    Segment,
    CorrectNuclei,
    ReadMasks,
    Measure,
    LabelCells,
    ProcessScreen,
    ReadCellProfiler,
    SampleScreen,
    ScoreScreen,
    FindHits,
    DoseResponse,
    ProfileWells,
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
