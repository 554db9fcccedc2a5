"""A batch of views, with what the head should say about each of their fine cells."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.boxes import Floats, area
from subwindow.detector.head import FINE
from subwindow.detector.layers import Array
from subwindow.detector.pyramid import CONTRAST_UNIT
from subwindow.detector.training.views import View

SMALLEST, LARGEST = 0.4, 14.0  # Sides, in cells. Other objects are left to other levels.
DEVIATIONS = 4  # Centerness is a Gaussian, with this many deviations across the box.
LEAST_CENTRAL = 0.15  # Less central cells are taught no vote.


class Positives(NamedTuple):
    """The fine cells that should vote, each for one object."""

    cells: tuple[NDArray[np.intp], ...]  # Images, rows and columns.
    label: NDArray[np.intp]
    centerness: Array
    distances: Array
    weight: Array


class Batch(NamedTuple):
    """Views, padded to one size.

    `evidence` is the share of each fine cell that each class's boxes cover, and `known` is how much
    that counts. `background` is the chance that an object centred on a cell would have had a box:
    where it is 1, centerness should be 0.
    """

    inputs: tuple[Array, Array, Array]
    evidence: Array
    known: Array
    background: Array
    positives: Positives

    @classmethod
    def of(cls, views: Sequence[View], class_weights: Floats) -> Self:
        """Stack some views, and paint their boxes."""
        descriptors, affinities, contrast = map(
            _padded, zip(*(v.level for v in views), strict=True)
        )
        shape = (len(views), *np.multiply(descriptors.shape[1:3], FINE), len(class_weights))
        evidence, known, background, centerness = np.zeros((4, *shape), np.float32)
        owner = np.zeros(shape, np.int32)
        xyxy = np.concatenate([view.xyxy for view in views]) * FINE
        first = 0
        for i, view in enumerate(views):
            rows, columns = np.multiply(view.level.descriptors.shape[:2], FINE)
            known[i, :rows, :columns] = background[i, :rows, :columns] = view.coverage
            side = np.sqrt(area(view.xyxy))
            taught = ~view.ignored & (side >= SMALLEST) & (side <= LARGEST)
            maps = evidence[i], known[i], background[i], centerness[i], owner[i]
            _paint(*maps, view.xyxy * FINE, view.label, view.ignored, taught, first)
            first += len(view.xyxy)
        positives = _positives(centerness, owner, xyxy, class_weights)
        background[*positives.cells, positives.label] = 0
        inputs = descriptors, affinities, contrast / np.float32(CONTRAST_UNIT)
        return cls(inputs, evidence, known, background, positives)


def _padded(grids: Sequence[NDArray[np.generic]]) -> Array:
    batch = np.zeros((len(grids), *np.max([grid.shape for grid in grids], axis=0)), np.float32)
    for room, grid in zip(batch, grids, strict=True):
        room[: grid.shape[0], : grid.shape[1]] = grid
    return batch


def _positives(
    centerness: Array, owner: NDArray[np.int32], xyxy: Floats, class_weights: Floats
) -> Positives:
    """Small objects and rare classes weigh more for each cell, halfway to equality."""
    image, y, x, label = where = np.nonzero(centerness > LEAST_CENTRAL)
    box, central = owner[where], centerness[where]
    peaks = np.zeros(len(xyxy), np.float32)
    np.maximum.at(peaks, box, central)
    central /= peaks[box]
    weight = class_weights[label] / np.sqrt(np.bincount(box, central)[box])
    weight *= central.sum() / (weight @ central + 1e-9)
    distances = (xyxy[box] - np.column_stack([x, y, x, y]) - 0.5) * [-1, -1, 1, 1]
    return Positives((image, y, x), label, central, distances.astype("f4"), weight.astype("f4"))


@kernel
def _paint(
    evidence: Array,
    known: Array,
    background: Array,
    centerness: Array,
    owner: NDArray[np.int32],
    xyxy: Floats,
    label: NDArray[np.int64],
    ignored: NDArray[np.bool_],
    taught: NDArray[np.bool_],
    first: int,
) -> None:
    """A cell in several boxes of one class belongs to the one in which it is most central."""
    for i in range(len(xyxy)):
        x0, y0, x1, y1, k = xyxy[i, 0], xyxy[i, 1], xyxy[i, 2], xyxy[i, 3], label[i]
        spread_x, spread_y = max((x1 - x0) / DEVIATIONS, 0.5), max((y1 - y0) / DEVIATIONS, 0.5)
        for y in range(int(y0), int(np.ceil(y1))):
            for x in range(int(x0), int(np.ceil(x1))):
                covered = (min(x + 1, x1) - max(x, x0)) * (min(y + 1, y1) - max(y, y0))
                evidence[y, x, k] = min(1, evidence[y, x, k] + covered)
                known[y, x, k] = known[y, x, k] > 0 and not ignored[i]
                background[y, x, k] *= taught[i]
                dx, dy = (x + 0.5 - (x0 + x1) / 2) / spread_x, (y + 0.5 - (y0 + y1) / 2) / spread_y
                central = np.exp(-(dx**2 + dy**2) / 2) if taught[i] else 0
                if central > centerness[y, x, k]:
                    centerness[y, x, k], owner[y, x, k] = central, first + i
