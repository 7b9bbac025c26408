"""Resizing and brightness scaling, as the networks get them both in training and in use."""

import numpy as np
from PIL import Image

from phenomine_algorithms.arrays import Array, Floats

_SAMPLE = 30_000  # pixels that suffice for a percentile


def resized(image: Array, shape: tuple[int, int]) -> Floats:
    """Bicubic, and averaging where it shrinks. The corners of the image keep their places."""
    pixels = np.ascontiguousarray(image, dtype=np.float32)
    if pixels.shape == shape:
        return pixels
    return np.array(Image.fromarray(pixels).resize(shape[::-1], Image.Resampling.BICUBIC, reducing_gap=3))


def scaled_shape(shape: tuple[int, ...], zoom: float) -> tuple[int, int]:
    return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))


def halved(pixels: Floats) -> Floats:
    """The means of 2 × 2 blocks."""
    height, width = pixels.shape[0] // 2 * 2, pixels.shape[1] // 2 * 2
    rows = pixels[0:height:2, :width] + pixels[1:height:2, :width]
    return (rows[:, 0::2] + rows[:, 1::2]) * np.float32(0.25)


def sampled(image: Array) -> Array:
    """Evenly spread pixels, in one row."""
    step = max(1, int(np.sqrt(image.size / _SAMPLE)))
    return image[::step, ::step].ravel()


def is_blank(image: Array) -> bool:
    """Whether nothing stands out from the camera's noise, its hot pixels and the lamp's shading."""
    if min(image.shape) < 4 or image.min() == image.max():
        return True
    noise = np.abs(np.diff(image[:: max(1, image.size // _SAMPLE)].astype(np.float32), axis=1)).mean()
    rows = np.minimum(image[:-1:2], image[1::2])
    blocks = halved(np.minimum(rows[:, :-1:2], rows[:, 1::2]).astype(np.float32))
    blocks -= blocks.min()
    down, across = (
        np.linalg.qr(np.vander(np.linspace(-1, 1, side), min(5, 1 + side // 16)))[0] for side in blocks.shape
    )
    shading = down @ (down.T @ blocks @ across) @ across.T
    return bool((blocks - shading).max() <= 2 * noise + 0.05 * np.ptp(shading))


def levelled(image: Array) -> Floats:
    """Brightness from 0 for the darkest background to about 1 for the brightest nuclei."""
    values = np.sort(sampled(image))
    dark, bright = (float(values[int(share * (len(values) - 1))]) for share in (0.02, 0.999))
    span = bright - dark or float(image.max()) - dark or 1.0
    return (image.astype(np.float32) - np.float32(dark)) / np.float32(span)


def compressed(levels: Floats) -> Floats:
    """Like a logarithm, so that a dim nucleus has edges as steep as a bright one's, but cheaper."""
    return np.sqrt(np.clip(levels, -0.03, 6) + np.float32(0.03)) * np.float32(2) - np.float32(1)
