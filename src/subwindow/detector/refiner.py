"""Box regression: a small network that moves each edge, from a close-up of the box's pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats
from subwindow.detector import close_ups
from subwindow.detector.layers import (
    Array,
    Weights,
    convolution_block,
    linear,
    relu,
    space_to_depth,
)

CELLS, PATCH, MARGIN = 12, 4, 0.25
SIDE = CELLS * PATCH
DILATIONS = (1, 2, 1)
NOISE = 8  # Grey levels. A flatter close-up is not stretched to full contrast.
NEARNESS = 20  # Until it learns better, an edge listens to the cells near it.
BOXES_AT_ONCE = 64

_x, _y = np.meshgrid(*[(np.arange(CELLS) + 0.5) / CELLS * (1 + 2 * MARGIN) - MARGIN] * 2)
# The shift that takes each of the four edges to each cell.
_SHIFTS = np.stack([_x, _y, _x - 1, _y - 1], axis=-1).reshape(-1, 4).astype(np.float32)


def standardized(squares: NDArray[np.uint8]) -> Array:
    """Close-ups with their mean colour and their contrast taken out."""
    x = squares.reshape(len(squares), SIDE * SIDE, 3).astype(np.float32)
    x -= (np.full(SIDE * SIDE, SIDE**-2, np.float32) @ x)[:, None]
    flat = x.reshape(len(x), -1)
    flat /= np.sqrt(np.vecdot(flat, flat) / flat.shape[1])[:, None] + NOISE
    return flat.reshape(squares.shape)


def edge_shifts(weights: Weights, pixels: Array, labels: NDArray[np.int64]) -> Any:
    """The shift of each edge: the mean of every cell's guess, weighted by a softmax."""
    x = relu(linear(weights, "patches", space_to_depth(pixels, PATCH)))
    x = x + weights["places"] + weights["classes"][labels]
    for i, dilation in enumerate(DILATIONS):
        x = convolution_block(weights, f"block{i}", x, dilation)
    x = x.reshape(len(pixels), CELLS * CELLS, -1)
    odds = np.exp(np.minimum(linear(weights, "shared_attention", x) - NEARNESS * _SHIFTS**2, 30))
    guesses = _SHIFTS + linear(weights, "shared_offsets", x) / CELLS
    return (odds * guesses).sum(axis=1) / (odds.sum(axis=1) + 1e-20)


def mean_shifts(
    refiners: Sequence[Weights], rgb: NDArray[np.uint8], xyxy: Floats, labels: NDArray[np.int64]
) -> Floats:
    """The mean shifts of several refiners, every other of which looks in a mirror."""
    shifts = np.zeros((len(xyxy), 4))
    squares = close_ups.cut(rgb, xyxy, SIDE, MARGIN)
    for start in range(0, len(xyxy), BOXES_AT_ONCE):
        rows = slice(start, start + BOXES_AT_ONCE)
        pixels = standardized(squares[rows])
        for weights in refiners[::2]:
            shifts[rows] += edge_shifts(weights, pixels, labels[rows])
        for weights in refiners[1::2]:
            shifts[rows] += close_ups.mirrored(
                edge_shifts(weights, pixels[:, :, ::-1], labels[rows])
            )
    return shifts / len(refiners)
