"""The weights that training starts from.

All that the classes share starts from weights that ship with the package, so that a few boxes
need not teach what an edge is. `tools/pretrain.py` makes them.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from subwindow.detector import head, refiner
from subwindow.detector.descriptors import Projection
from subwindow.detector.layers import Array, Weights
from subwindow.detector.pyramid import AFFINITIES, CELL_PIXELS
from subwindow.features import Extractor, Sift
from subwindow.features.extractor import BUILT_IN

PRETRAINED = Path(__file__).with_name("pretrained")
LEADING = 128  # The components that the trunk sees.
COARSE_WIDTH, FINE_WIDTH, REFINER_WIDTH = 64, 32, 32
PRIOR_LOGITS = {"evidence": -2.5, "centerness": -4.0}  # Most cells are background.
PRIOR_EDGES = 1.4  # The votes of a box of three cells.


class _Builder:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.weights: Weights = {}

    def add(self, name: str, inputs: int, outputs: int, gain: float = 1, bias: float = 0) -> None:
        matrix = self.rng.normal(0, gain * inputs**-0.5, (inputs, outputs))
        self.weights[name] = matrix.astype(np.float32)
        self.weights[f"{name}_bias"] = np.full(outputs, bias, np.float32)

    def add_block(self, name: str, width: int) -> None:
        self.add(name, 9 * width, width)
        self.add(f"{name}_mix", width, width, gain=0)  # A new block changes nothing.

    def add_scan(self, name: str, width: int) -> None:
        self.add(f"{name}_gates", width, width, gain=0.3)
        reaches = np.linspace(0, 1.6, width // 4, dtype=np.float32)  # From two cells to a dozen.
        self.weights[f"{name}_gates_bias"] = np.tile(reaches, 4)
        self.add(f"{name}_values", width, width)
        self.add(f"{name}_mix", width, width, gain=0)


def random_head(dimensions: int, classes: int, rng: np.random.Generator) -> Weights:
    """A head that says the same of every cell."""
    builder = _Builder(rng)
    builder.add("descriptors", min(dimensions, LEADING), COARSE_WIDTH, gain=0.8)
    builder.add("affinities", AFFINITIES, COARSE_WIDTH, gain=0.4)
    builder.add("patches", 3 * head.PATCH**2, FINE_WIDTH)
    builder.add("pixels", (CELL_PIXELS // head.FINE // head.PATCH) ** 2 * FINE_WIDTH, FINE_WIDTH)
    builder.add("enlarge", COARSE_WIDTH, head.FINE**2 * FINE_WIDTH)
    for grid, width, dilations in (
        ("coarse", COARSE_WIDTH, head.COARSE_DILATIONS),
        ("fine", FINE_WIDTH, head.FINE_DILATIONS),
    ):
        for i in range(len(dilations)):
            builder.add_block(f"{grid}{i}", width)
        for i in range(head.SCANS):
            builder.add_scan(f"{grid}{i}_scan", width)
    for name, logit in PRIOR_LOGITS.items():
        builder.add(f"shared_{name}", FINE_WIDTH, 1, gain=0, bias=logit)
        builder.add(f"class_{name}", FINE_WIDTH, classes, gain=0)
    builder.add("shared_edges", FINE_WIDTH, 4, gain=0, bias=PRIOR_EDGES)
    builder.add("class_edges", FINE_WIDTH, 4 * classes, gain=0)
    builder.add("class_descriptors", dimensions, classes, gain=0)
    builder.add("class_coarse", COARSE_WIDTH, classes, gain=0)
    return builder.weights


def random_refiner(classes: int, rng: np.random.Generator) -> Weights:
    """A refiner that hardly moves an edge."""
    builder = _Builder(rng)
    builder.add("patches", 3 * refiner.PATCH**2, REFINER_WIDTH)
    for i in range(len(refiner.DILATIONS)):
        builder.add_block(f"block{i}", REFINER_WIDTH)
    for name in "shared_attention", "shared_offsets":
        builder.add(name, REFINER_WIDTH, 4, gain=0)
    return builder.weights | {
        "places": np.zeros((refiner.CELLS, refiner.CELLS, REFINER_WIDTH), np.float32),
        "classes": np.zeros((classes, 1, 1, REFINER_WIDTH), np.float32),
    }


def initial_head(
    extractor: Extractor, projection: Projection, classes: int, rng: np.random.Generator
) -> Weights:
    """The pretrained head, with its first layer carried over to this projection.

    An extractor that has none borrows SIFT's, but for that layer.
    """
    weights = random_head(projection.axes.shape[1], classes, rng)
    own = extractor.name if extractor.name in BUILT_IN else Sift.name
    pretrained = _pretrained(own)
    raw, bias = pretrained.pop("descriptors"), pretrained.pop("descriptors_bias")
    if own == extractor.name and len(raw) == len(projection.mean):
        axes = projection.axes[:, :LEADING]
        weights["descriptors"] = (axes / np.vecdot(axes.T, axes.T)).T @ raw
        weights["descriptors_bias"] = bias + projection.mean @ raw
    return weights | pretrained


def with_classes(head: Weights, sources: Sequence[int]) -> Weights:
    """A copy of a head for other classes, each of which continues an old one or, at −1, is new."""
    count = len(head["class_coarse_bias"])

    def carried(array: Array) -> Array:
        by_class = array.reshape(*array.shape[:-1], count, -1)
        is_old = np.greater_equal(sources, 0)[:, None]
        return np.asarray(by_class[..., sources, :] * is_old).reshape(*array.shape[:-1], -1)

    return {name: carried(w) if name.startswith("class") else w.copy() for name, w in head.items()}


def initial_refiner(classes: int, rng: np.random.Generator) -> Weights:
    """The pretrained refiner."""
    return random_refiner(classes, rng) | _pretrained("refiner")


def _pretrained(name: str) -> Weights:
    stored = load_file(PRETRAINED / f"{name}.safetensors")
    return {name: value.astype(np.float32) for name, value in stored.items()}
