"""A folder of images as an ImageSet."""

from dataclasses import dataclass
from pathlib import Path

from phenomine.data.axis import Axis
from phenomine.data.images import ImageSet, Plane
from phenomine.data.wording import listed
from phenomine.formats.files import reported
from phenomine.formats.image_file import COLORS, SUFFIXES, read_planes
from phenomine.formats.image_names import plates_and_wells, sort_into_fields
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress


@dataclass(frozen=True)
class _Field:
    planes: dict[str, Plane]
    blank: bool


@dataclass(frozen=True)
class Survey:
    images: ImageSet | None  # None if no field could be read
    problems: list[str]  # one for each field that was left out
    blank: list[str]  # fields in which every pixel is the same


def survey_folder(folder: Path, *, recognise: bool, keep_going: bool, progress: Progress = SILENT) -> Survey:
    """Read every image once, so that a bad one is found now. Unless `keep_going`, stop at the first."""
    named = sort_into_fields(_image_files(folder), recognise=recognise)
    fields: dict[str, _Field] = {}
    problems = []
    for name in progress.each(list(named.files), "image"):
        try:
            fields[name] = _read(folder, named.files[name], named.channels)
        except InputError as error:
            problems.append(str(error))
            if not keep_going:
                return Survey(None, problems, [])
    if not fields:
        return Survey(None, problems, [])
    planes = _with_common_channels({name: field.planes for name, field in fields.items()})
    annotations = {}
    if places := plates_and_wells(list(fields)):
        annotations = {"plate": [plate or folder.name for plate in places[0]], "well": places[1]}
    axis = Axis.of("image", list(fields), annotations)
    images = ImageSet(folder, axis, tuple(planes[0]), tuple(tuple(field.values()) for field in planes))
    return Survey(images, problems, [name for name, field in fields.items() if field.blank])


def _image_files(folder: Path) -> list[str]:
    """The images in the folder or, if it has none, in the folders below it."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder." if folder.exists() else f"The folder {folder} does not exist.")
    with reported("read", folder):
        for pattern in ("*", "*/*", "*/*/*"):
            paths = [path.relative_to(folder) for path in folder.glob(pattern) if path.suffix.lower() in SUFFIXES]
            # Hidden files include the "._" companions that macOS leaves on shared drives.
            files = [path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts)]
            if files:
                return files
    raise InputError(f"{folder} holds no TIFF, PNG or JPEG images.")


def _read(folder: Path, files: dict[str, str], channels: tuple[str, ...]) -> _Field:
    if absent := [channel for channel in channels if channel not in files]:
        raise InputError(f"{next(iter(files.values()))} has no partner for channel {listed(absent)}.")
    planes, shapes, blank = {}, {}, True
    for channel in channels:
        pixels, fingerprint = read_planes(folder / files[channel])
        shapes[next(iter(pixels.values())).shape] = files[channel]
        blank &= all(plane.min() == plane.max() for plane in pixels.values())
        lit = [index for index, plane in enumerate(pixels.values()) if plane.any()]
        if channel and (len(pixels) == 1 or tuple(pixels) == COLORS):
            # One channel exported in a display colour.
            planes[channel] = Plane(files[channel], fingerprint, lit[0] if len(lit) == 1 else None)
        else:
            for index, name in enumerate(pixels):
                planes[f"{channel} {name}".strip()] = Plane(files[channel], fingerprint, index)
    if len(shapes) > 1:
        sizes = listed(f"{file} is {width} × {height}" for (height, width), file in shapes.items())
        raise InputError(f"The channels of one image differ in size: {sizes}.")
    return _Field(planes, blank)


def _with_common_channels(fields: dict[str, dict[str, Plane]]) -> list[dict[str, Plane]]:
    kinds = {tuple(planes): name for name, planes in fields.items()}
    if kinds.keys() == {COLORS, ("Channel1",)}:
        # A grey picture among colour ones, such as a black one, has the same plane for each colour.
        return [{color: planes.get(color) or planes["Channel1"] for color in COLORS} for planes in fields.values()]
    if len(kinds) > 1:
        found = "; ".join(f"{name} has {listed(channels)}" for channels, name in kinds.items())
        raise InputError(f"The images do not all have the same channels: {found}.")
    return list(fields.values())
