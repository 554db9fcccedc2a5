"""One stored feature: 16 bytes that say what it looks like, in which image, and where."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subwindow.features.keypoints import LocalFeatures

Postings = NDArray[np.void]

POSTING = np.dtype(
    [
        ("signature", "<u8"),
        ("image", "<u4"),  # Above its number are two signed fractions of a step, for x and for y.
        ("x", "u1"),
        ("y", "u1"),
        ("size", "u1"),
        ("angle", "u1"),
    ]
)
IMAGE_BITS = 22
FRACTION_BITS = 5
GRID = 256  # Points count in this many steps across the image, and angles around the circle.
STEPS_PER_OCTAVE = 16  # Sizes count down from the side of a square of the image's area.

_IMAGE_MASK = np.uint32(2**IMAGE_BITS - 1)
_PARTS = 2**FRACTION_BITS
_FRACTIONS = ("x", IMAGE_BITS), ("y", IMAGE_BITS + FRACTION_BITS)
_STEPS = np.arange(256)
_AXES_BY_SIZE = 0.5 ** (_STEPS / STEPS_PER_OCTAVE)
_AXES_BY_ANGLE = np.exp(2j * np.pi / GRID * _STEPS)


def pack(
    features: LocalFeatures, signatures: NDArray[np.uint64], size: tuple[int, int]
) -> Postings:
    """The postings of an image of that width and height, as image 0."""
    postings = np.zeros(len(signatures), POSTING)
    postings["signature"] = signatures
    shares = features.points.real / size[0], features.points.imag / size[1]
    for (axis, shift), share in zip(_FRACTIONS, shares, strict=True):
        parts = np.rint(share * GRID * _PARTS).clip(0, GRID * _PARTS - 1).astype(np.uint32)
        postings[axis] = parts // _PARTS
        postings["image"] |= (parts % _PARTS ^ _PARTS // 2) << shift
    octaves = np.log2(np.sqrt(size[0] * size[1]) / np.abs(features.axes))
    postings["size"] = np.rint(octaves * STEPS_PER_OCTAVE).clip(0, 255)
    postings["angle"] = np.rint(np.angle(features.axes) / (2 * np.pi) * GRID) % GRID
    return postings


def unpack(
    postings: Postings, sizes: NDArray[np.integer]
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The points and axes of postings, in pixels, given the width and height of every image."""
    width, height = sizes.take(images_of(postings), axis=0).T.astype(float)
    x, y = (
        postings[axis] + ((postings["image"] >> shift & _PARTS - 1) ^ _PARTS // 2) / _PARTS
        for axis, shift in _FRACTIONS
    )
    axes = _AXES_BY_SIZE.take(postings["size"]) * _AXES_BY_ANGLE.take(postings["angle"])
    return (x * width + 1j * y * height) / GRID, axes * np.sqrt(width * height)


def images_of(postings: Postings) -> NDArray[np.uint32]:
    """The number of each posting's image."""
    return np.asarray(postings["image"] & _IMAGE_MASK)


def renumbered(postings: Postings, images: ArrayLike) -> Postings:
    """A copy of the postings, which gives them to those images."""
    copy = postings.copy()
    copy["image"] = postings["image"] & ~_IMAGE_MASK | np.asarray(images, np.uint32)
    return copy


def as_pairs(postings: Postings) -> NDArray[np.uint64]:
    """View postings as (N, 2) integers, the first of which is the signature."""
    return postings.view("<u8").reshape(-1, 2)


def checksum(sums: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Fold the sum of each word's `as_pairs` integers, so that every bit of it matters."""
    return (sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(48)).astype(np.uint16)
