from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from phenomine.data.figures import Micrographs
from phenomine.data.images import ImageSet
from phenomine.data.result import Result, Table
from phenomine.data.wording import counted, listed
from phenomine.formats.image_folder import survey_folder
from phenomine.formats.plate_map import with_plate_map
from phenomine.steps.parameters import Shown
from phenomine.steps.step import Context, Remediable, Step, blaming
from phenomine_algorithms.errors import InputError


class ReadImages(Step):
    """Opens a folder of TIFF, PNG or JPEG microscope images.

    Channels, wells and plates are recognised from the file names. The images stay where they are: a saved session
    finds them again as long as they keep their place, or move together with it.
    """

    use = "read-images"
    title = "Open images"
    in_methods = "Microscope images were read"
    category = "Open"
    takes = None
    gives = ImageSet
    keywords = "folder tiff png microscope import load"

    path: Annotated[Path, Shown("folder")] = Field(title="Folder", description="The folder of images.")
    plate_map: Annotated[Path | None, Shown("file", unset="optional")] = Field(
        None, title="Plate map", description='A table with a column "well", perhaps "plate", and what each well holds.'
    )
    channels_from_names: Annotated[bool, Shown(advanced=True)] = Field(
        True,
        title="Channels from names",
        description="Combine files whose names differ only in a channel. Otherwise each file is an image of its own.",
    )
    skip_unreadable: Annotated[bool, Shown(advanced=True)] = Field(
        False, title="Skip unreadable images", description="Leave out images that are damaged or lack a channel."
    )

    def caption(self) -> str:
        return self.path.name or self.title

    def run(self, data: None, context: Context) -> Result:
        with blaming("path"):
            survey = survey_folder(
                self.path,
                recognise=self.channels_from_names,
                keep_going=self.skip_unreadable,
                progress=context.progress,
            )
        images = survey.images
        if images is None and self.skip_unreadable:
            raise InputError(f"None of the images can be used. {survey.problems[0]}", field="path")
        if images is None:
            message = f"{survey.problems[0]} Replace it, or set skip_unreadable to go on without it."
            raise Remediable(message, "Leave out such images", skip_unreadable=True)
        if len(survey.blank) == len(images.fields):
            blank = listed(planes[0].file for planes in images.planes)
            raise InputError(f"Every image is blank, with one value in all its pixels: {blank}.", field="path")
        notes = [f"Left out: {problem}" for problem in survey.problems[:5]]
        if len(survey.problems) > 5:
            notes.append(f"In all, {counted(len(survey.problems), 'image')} were left out.")
        if survey.blank:
            notes.append(f"Blank, with one value in all pixels: {listed(survey.blank)}.")
        if self.plate_map:
            with blaming("plate_map"):
                fields, unmatched = with_plate_map(images.fields, self.plate_map)
            images, notes = replace(images, fields=fields), notes + unmatched
        files = {f"file_{name}": [planes[i].file for planes in images.planes] for i, name in enumerate(images.channels)}
        return Result(
            f"{images.fields} with {counted(len(images.channels), 'channel')}: {listed(images.channels)}.",
            str(images.fields),
            tuple(notes),
            {"images": Table.of(images.fields, files, annotations=True)},
            {"images": Micrographs("Images", images)},
            images,
        )
