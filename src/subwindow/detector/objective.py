"""What the network should say about each cell, and the gradient towards it.

For every class a cell has six outputs: whether it is inside an object, whether it is central in
one, and its vote: the distances to that object's left, top, right and bottom edges.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.boxes import Floats
from subwindow.detector.crops import Crop
from subwindow.detector.network import Array

INSIDE, CENTRAL, EDGES = 0, 1, slice(2, 6)
OUTPUTS = 6
COUNTED = 6  # Targets have one more channel, which is 0 on ignored boxes.
SLACK = 1.0  # A cell may vote for a box that it lies this far outside.
CENTRAL_GAIN, EDGE_GAIN = 3.0, 3.0


def sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    """Logits as probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def distances(outputs: NDArray[Any]) -> NDArray[Any]:
    """The voted distances from the centre of each cell to the four edges, in cells."""
    return np.asarray(np.exp(np.minimum(outputs[..., EDGES], 8)) - SLACK)


def first_guess(shares: Floats, sizes: Floats) -> Floats:
    """Outputs for classes that cover these shares of the cells, with boxes of these sizes."""
    return np.column_stack([*np.log([shares, shares / 4]), np.log(np.tile(sizes, 2) / 2 + SLACK)])


def targets(crop: Crop, classes: int) -> Array:
    """What the outputs on a crop should be, and whether they count: (cells, classes, 7)."""
    painted = np.zeros((*crop.grid.shape[:2], classes, OUTPUTS + 1), np.float32)
    painted[..., COUNTED] = 1
    _paint(painted, crop.xyxy, crop.label, crop.ignored)
    return painted.reshape(-1, classes, OUTPUTS + 1)


@kernel
def _paint(
    painted: Array, xyxy: Floats, label: NDArray[np.int64], ignored: NDArray[np.bool_]
) -> None:
    """A cell in several boxes of one class votes for the one in which it is most central."""
    rows, columns = painted.shape[:2]
    for i in range(len(xyxy)):
        x0, y0, x1, y1 = xyxy[i, 0], xyxy[i, 1], xyxy[i, 2], xyxy[i, 3]
        spread_x, spread_y = max((x1 - x0) / 5, 0.5), max((y1 - y0) / 5, 0.5)
        for y in range(max(0, int(y0)), min(rows, int(np.ceil(y1)))):
            for x in range(max(0, int(x0)), min(columns, int(np.ceil(x1)))):
                cell = painted[y, x, label[i]]
                if ignored[i]:
                    cell[COUNTED] = cell[CENTRAL] > 0
                    continue
                covered = (min(x + 1, x1) - max(x, x0)) * (min(y + 1, y1) - max(y, y0))
                cell[INSIDE] = min(1, cell[INSIDE] + covered)
                dx, dy = x + 0.5 - (x0 + x1) / 2, y + 0.5 - (y0 + y1) / 2
                central = np.exp(-((dx / spread_x) ** 2 + (dy / spread_y) ** 2) / 2)
                if central > cell[CENTRAL]:
                    cell[CENTRAL], cell[COUNTED] = central, 1
                    cell[2], cell[3] = x + 0.5 - x0, y + 0.5 - y0
                    cell[4], cell[5] = x1 - x - 0.5, y1 - y - 0.5


def gradient(outputs: Array, wanted: Array, class_weights: Array) -> Array:
    """The gradient of the loss with respect to (cells, classes, 6) outputs.

    The loss is cross-entropy for the two scores. An edge's error counts as a share of the box's
    side, as it does in IoU, and most in central cells.
    """
    error = np.empty_like(outputs)
    for score, gain in ((INSIDE, 1), (CENTRAL, CENTRAL_GAIN)):
        miss = sigmoid(outputs[..., score]) - wanted[..., score]
        error[..., score] = gain * wanted[..., COUNTED] * miss
    true, voted = wanted[..., EDGES], distances(outputs)
    sides = np.tile(true[..., :2] + true[..., 2:], 2) + np.float32(0.1)
    pull = np.clip((voted - true) / sides * 50, -1, 1) * np.minimum((voted + SLACK) / sides, 2)
    error[..., EDGES] = EDGE_GAIN * wanted[..., CENTRAL, None] * pull
    return error * class_weights[:, None]
