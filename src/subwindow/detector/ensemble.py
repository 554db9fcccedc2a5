"""The networks of all the folds, run as one on a grid of any size."""

from collections.abc import Sequence

import numpy as np

from subwindow.detector.cores import side_by_side
from subwindow.detector.grid import tiled
from subwindow.detector.network import REACH, Array, Weights, forward
from subwindow.detector.objective import OUTPUTS

TILE = 160  # Cells.


def mean_outputs(networks: Sequence[Weights], grid: Array) -> Array:
    """The networks' mean outputs, as (rows, columns, classes, 6)."""

    def tile(rows: slice, columns: slice) -> Array:
        height, width, depth = (part := grid[rows, columns]).shape
        cells = part.reshape(-1, depth)
        outputs = side_by_side(lambda each: forward(each, cells, [(height, width)])[0], networks)
        return np.asarray(np.mean(outputs, axis=0)).reshape(height, width, -1, OUTPUTS)

    return tiled(tile, (grid.shape[0], grid.shape[1]), side=TILE, margin=REACH)
