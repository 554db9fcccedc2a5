"""One stored feature: 16 bytes that say what it looks like, in which image, and where."""

import numpy as np
from numpy.typing import NDArray

from subwindow.features.keypoints import LocalFeatures

Postings = NDArray[np.void]

POSTING = np.dtype(
    [
        ("signature", "<u8"),
        ("image", "<u4"),
        ("x", "u1"),
        ("y", "u1"),
        ("size", "u1"),
        ("angle", "u1"),
    ]
)
GRID = 256  # Points count in this many steps across the image, and angles around the circle.
STEPS_PER_OCTAVE = 16  # Sizes count down from the side of a square of the image's area.


def pack(
    features: LocalFeatures, signatures: NDArray[np.uint64], size: tuple[int, int]
) -> Postings:
    """The postings of an image of that width and height; its number is filled in later."""
    width, height = size
    octaves = np.log2(np.sqrt(width * height) / np.abs(features.axes))
    postings = np.zeros(len(signatures), POSTING)
    postings["signature"] = signatures
    postings["x"] = (features.points.real / width * GRID).clip(0, GRID - 1)
    postings["y"] = (features.points.imag / height * GRID).clip(0, GRID - 1)
    postings["size"] = np.rint(octaves * STEPS_PER_OCTAVE).clip(0, 255)
    postings["angle"] = np.rint(np.angle(features.axes) / (2 * np.pi) * GRID) % GRID
    return postings


def unpack(
    postings: Postings, size: tuple[int, int]
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The points and axes, in pixels, of postings from an image of that width and height."""
    width, height = size
    points = ((postings["x"] + 0.5) * width + 1j * (postings["y"] + 0.5) * height) / GRID
    lengths = np.sqrt(width * height) * 0.5 ** (postings["size"] / STEPS_PER_OCTAVE)
    return points, lengths * np.exp(2j * np.pi / GRID * postings["angle"])


def as_pairs(postings: Postings) -> NDArray[np.uint64]:
    """View postings as (N, 2) integers, the first of which is the signature."""
    return postings.view("<u8").reshape(-1, 2)


def checksum(sums: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Fold the sum of each word's `as_pairs` integers, so that every bit of it matters."""
    return (sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(48)).astype(np.uint16)
