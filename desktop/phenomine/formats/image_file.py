"""The pixels of TIFF, PNG and JPEG files."""

import hashlib
import logging
import math
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from phenomine.data.images import ImageSet
from phenomine.formats.files import replacing, reported
from phenomine_algorithms.arrays import Array, Ints
from phenomine_algorithms.errors import InputError

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg")
COLORS = ("red", "green", "blue")
MOST_PIXELS = 100_000_000  # in one plane
_MOST_VALUES = 1_000_000_000  # in one file
_MOST_CHANNELS = 8

# Its complaints about damaged files repeat what the errors here say.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_planes(path: Path) -> tuple[dict[str, Array], str]:
    """A file's planes by name, and its fingerprint. A z-stack gives its brightest projection."""
    with reported("read", path):
        content = path.read_bytes()
    if not content:
        raise InputError(f"{path.name} is empty.")
    try:
        pixels, axes = _decode_tiff(path, content) if content[:2] in (b"II", b"MM") else _decode_picture(path, content)
    except InputError:
        raise
    except Exception as error:  # decoders raise many kinds, and each means the same to the user
        raise InputError(f"{path.name} cannot be read: it is damaged, or not a TIFF, PNG or JPEG image.") from error
    return _named_planes(path, pixels, axes), hashlib.sha256(content).hexdigest()


def read_field(images: ImageSet, field: int, channels: tuple[str, ...] | None = None) -> dict[str, Array]:
    """A field's pixels by channel, provided its files are the ones that were first read."""
    files: dict[str, list[Array]] = {}
    pixels: dict[str, Any] = {}
    for channel, plane in zip(images.channels, images.planes[field], strict=True):
        if channels is not None and channel not in channels:
            continue
        if plane.file not in files:
            planes, fingerprint = read_planes(images.folder / plane.file)
            if fingerprint != plane.fingerprint:
                raise InputError(f"{plane.file} has changed since it was opened. Rerun the step that read the images.")
            files[plane.file] = list(planes.values())
        found = files[plane.file]
        pixels[channel] = np.mean(found, axis=0, dtype=np.float32) if plane.index is None else found[plane.index]
    return pixels


def write_mask(labels: Ints, path: Path) -> None:
    import tifffile

    with replacing(path) as partial:
        tifffile.imwrite(partial, labels, compression="zlib")


def _check_size(path: Path, width: int, height: int, values: int) -> None:
    if width * height > MOST_PIXELS or values > _MOST_VALUES:
        raise InputError(
            f"{path.name} is too large ({width:,} × {height:,} pixels, {values:,} values). The limits are "
            f"{MOST_PIXELS:,} pixels in a plane and {_MOST_VALUES:,} values in a file."
        )


def _decode_tiff(path: Path, content: bytes) -> tuple[Array, str]:
    import tifffile

    with tifffile.TiffFile(BytesIO(content)) as file:
        series = file.series[0]
        page = series.keyframe
        _check_size(path, page.imagewidth, page.imagelength, math.prod(series.shape))
        pixels = series.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            return _from_palette(pixels, (page.colormap.T >> 8).astype(np.uint8), series.axes)
        return pixels, series.axes


def _decode_picture(path: Path, content: bytes) -> tuple[Array, str]:
    from PIL import Image

    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        picture = Image.open(BytesIO(content), formats=("PNG", "JPEG"))
    _check_size(path, *picture.size, picture.width * picture.height)
    if picture.mode == "P":
        palette = np.array(picture.getpalette(), dtype=np.uint8).reshape(-1, 3)
        return _from_palette(np.asarray(picture), palette, "YX")
    pixels = np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
    return pixels, "YXS"[: pixels.ndim]


def _from_palette(indexes: Array, palette: Array, axes: str) -> tuple[Array, str]:
    # Microscope software stores brightness as the index, and a ramp of one colour as the palette.
    is_ramp = len(palette) >= 256 and (np.diff(palette.astype(int), axis=0) >= 0).all()
    return (indexes, axes) if is_ramp else (palette[indexes], axes + "S")


def _named_planes(path: Path, pixels: Array, axes: str) -> dict[str, Array]:
    if pixels.dtype.kind not in "buif":
        raise InputError(f"{path.name} holds {pixels.dtype} values, which are not brightnesses.")
    if pixels.dtype.kind == "b":
        pixels = pixels.astype(np.uint8)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{path.name} has pixels that are not numbers.")
    if "T" in axes:
        raise InputError(f"{path.name} is a time series. Save each time point as a file of its own.")
    for position in reversed(range(len(axes))):
        unnamed_stack = axes[position] not in "CSYX" and pixels.shape[position] > _MOST_CHANNELS
        if axes[position] == "Z" or unnamed_stack:
            pixels, axes = pixels.max(axis=position), axes[:position] + axes[position + 1 :]
    planes = np.moveaxis(pixels, (axes.index("Y"), axes.index("X")), (-2, -1))
    planes = planes.reshape(-1, *planes.shape[-2:])
    if axes in ("YXS", "SYX") and len(planes) <= 4:
        planes = planes[:3] if len(planes) > 2 else planes[:1]  # without transparency
        if (planes != planes[0]).any():
            return dict(zip(COLORS, planes, strict=True))
        planes = planes[:1]
    return {f"Channel{number}": plane for number, plane in enumerate(planes, start=1)}
