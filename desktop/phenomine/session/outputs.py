"""A result's tables and data as files in a folder."""

import re
from pathlib import Path

from phenomine.data.dataset import Dataset
from phenomine.data.images import Segmentation
from phenomine.data.result import Result
from phenomine.formats.files import reported
from phenomine.formats.image_file import write_mask
from phenomine.formats.tsv import write_matrix, write_table
from phenomine.steps.classifying.model_file import SUFFIX, write_model
from phenomine.steps.classifying.trained import model_of
from phenomine_algorithms.progress import SILENT, Progress


def make_folder(folder: Path) -> Path:
    with reported("create", folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_outputs(result: Result, folder: Path, *, data: bool, progress: Progress = SILENT) -> None:
    make_folder(folder)
    for name, table in result.tables.items():
        write_table(table.frame, folder / f"{name}.tsv")
    if data and (model := model_of(result)):
        write_model(model, folder / f"model{SUFFIX}")
    if data and isinstance(result.data, Dataset):
        write_matrix(result.data, folder / "matrix.tsv")
    elif data and isinstance(result.data, Segmentation):
        files = [result.data.plane(field).name for field in range(len(result.data.masks))]
        stems = [re.sub(r"\.\w+$", "", file) for file in files]
        names = stems if len(set(stems)) == len(stems) else files
        for field in progress.each(range(len(names))):
            path = folder / "masks" / f"{names[field]}.tif"
            make_folder(path.parent)
            write_mask(result.data.masks[field].labels(), path)
