"""The head: a small network from a level to evidence, centerness and votes, as in FCOS.

It works on the cells, and then on a grid twice as fine, where the pixels join in. For each class
a fine cell has six outputs: the logit that it lies in an object (its *evidence*), the logit of its
*centerness*, and its *vote*: the distances to that object's left, top, right and bottom edges.
All that finds edges is shared by the classes, each of which adds only a linear correction.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from subwindow.detector.layers import (
    Array,
    Weights,
    convolution_block,
    depth_to_space,
    linear,
    relu,
    scan_block,
    space_to_depth,
)
from subwindow.detector.pyramid import CELL_PIXELS, CONTRAST_UNIT, Level, scaled
from subwindow.detector.tiles import tiled

EVIDENCE, CENTERNESS, EDGES = 0, 1, slice(2, 6)
OUTPUTS = 6
FINE = 2  # Fine cells to the side of a cell.
PATCH = 4  # Pixels.
COARSE_DILATIONS, FINE_DILATIONS = (1, 2, 4, 1), (1, 2)
SCANS = 2  # The first blocks on each grid are followed by a scan.
SLACK = 1.0  # A fine cell may vote for a box that it lies this far outside.
CLASS_GAIN = 0.6  # Slows what only one class learns, as it has few boxes to learn from.
TILE, MARGIN = 96, 8  # Cells.


def trunk(
    weights: Weights, descriptors: Array, affinities: Array, contrast: Array
) -> tuple[Any, Any]:
    """The features of the fine cells of a batch, and each cell's logit for each class."""
    leading = descriptors[..., : len(weights["descriptors"])]  # More of them only overfit.
    x = linear(weights, "descriptors", leading) + linear(weights, "affinities", affinities)
    x = _blocks(weights, "coarse", x, COARSE_DILATIONS)
    by_class = linear(weights, "class_descriptors", descriptors) + linear(
        weights, "class_coarse", x
    )

    patches = relu(linear(weights, "patches", space_to_depth(contrast, PATCH)))
    pixels = linear(weights, "pixels", space_to_depth(patches, CELL_PIXELS // FINE // PATCH))
    y = pixels + depth_to_space(linear(weights, "enlarge", x), FINE)
    return _blocks(weights, "fine", y, FINE_DILATIONS), CLASS_GAIN * by_class


def score_logits(weights: Weights, fine: Any, by_class: Any) -> tuple[Any, Any]:
    """The logits of evidence and of centerness, each (images, fine rows, fine columns, classes)."""
    images, rows, columns, classes = by_class.shape

    def logits(name: str) -> Any:
        own = linear(weights, f"shared_{name}", fine) + linear(weights, f"class_{name}", fine)
        split = own.reshape(images, rows, FINE, columns, FINE, classes)
        return (split + by_class.reshape(images, rows, 1, columns, 1, classes)).reshape(own.shape)

    return logits("evidence"), logits("centerness")


def edge_logs(weights: Weights, fine: Any) -> Any:
    """The votes of some fine cells, (..., classes, 4), in the form that `distances` takes."""
    shared = linear(weights, "shared_edges", fine).reshape(*fine.shape[:-1], 1, 4)
    own = linear(weights, "class_edges", fine)
    return shared + CLASS_GAIN * own.reshape(*fine.shape[:-1], own.shape[-1] // 4, 4)


def distances(logs: Any) -> Any:
    """The voted distances from the centre of a fine cell to the four edges, in fine cells."""
    return np.exp(np.minimum(logs, 8)) - SLACK


def mean_outputs(heads: Sequence[Weights], level: Level) -> Array:
    """The mean outputs of several heads: (fine rows, fine columns, classes, OUTPUTS)."""

    def tile(rows: slice, columns: slice) -> Array:
        contrast = level.contrast[scaled(rows, CELL_PIXELS), scaled(columns, CELL_PIXELS)]
        inputs = (
            np.asarray(level.descriptors[None, rows, columns], np.float32),
            np.asarray(level.affinities[None, rows, columns], np.float32),
            np.divide(contrast[None], CONTRAST_UNIT, dtype=np.float32),
        )
        mean = np.mean([_outputs(weights, *inputs) for weights in heads], axis=0)
        return np.asarray(space_to_depth(mean, FINE)[0])

    joined = tiled(tile, level.descriptors.shape, side=TILE, margin=MARGIN)
    fine = depth_to_space(joined[None], FINE)[0]
    return np.asarray(fine.reshape(*fine.shape[:2], -1, OUTPUTS))


def _outputs(weights: Weights, *inputs: Array) -> Array:
    fine, by_class = trunk(weights, *inputs)
    scores = [logits[..., None] for logits in score_logits(weights, fine, by_class)]
    return np.concatenate([*scores, edge_logs(weights, fine)], axis=-1).reshape(*fine.shape[:3], -1)


def _blocks(weights: Weights, grid: str, x: Any, dilations: Sequence[int]) -> Any:
    for i, dilation in enumerate(dilations):
        x = convolution_block(weights, f"{grid}{i}", x, dilation)
        if i < SCANS:
            x = scan_block(weights, f"{grid}{i}_scan", x)
    return x
