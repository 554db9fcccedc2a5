"""Spatial pyramids: a box is cut into cells, each with its own weights for the words."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.quality.base import BaseQuality
from subwindow.quality.maps import check_size
from subwindow.quality.points import as_cells, as_words, linear_model
from subwindow.quality.pyramid.bound import Nodes
from subwindow.quality.pyramid.cells import (
    CellWeights,
    Levels,
    cell_count,
    count_words,
    grids_of,
    weigh,
)
from subwindow.quality.pyramid.nodes import tabulate
from subwindow.search.boxset import Box


class Pyramid(BaseQuality):
    """A linear classifier's decision on the counts of visual words in each cell of a box.

    Of ``n`` cells across a box, cell ``j`` starts at ``x0 + j * width // n``.

    Parameters
    ----------
    points : (N, 2) array-like
    words : (N,) array-like
    weights : array-like or classifier
        A whole vocabulary for each cell: coarsest level first, cells in reading order. Or a
        scikit-learn linear classifier fitted on `pyramid_counts`, intercept included.
    size : (width, height)
    levels : int or (columns, rows)
        The grids 1×1 to ``levels``×``levels``, at most 10; or a single grid.
    shared_lines : bool
        Let neighbouring cells share a line of pixels, as Lampert's program does.
    """

    def __init__(
        self,
        points: Any,
        words: Any,
        weights: Any,
        size: Any,
        levels: Levels,
        *,
        shared_lines: bool = False,
    ) -> None:
        self.size, grids = check_size(size), grids_of(levels)
        cells = cell_count(grids)
        flat, intercept = linear_model(weights, cells)
        if len(flat) % cells or not len(flat):
            raise ValueError(
                f"{len(flat)} weights do not divide among the {cells} cells of the pyramid"
            )
        x, y = as_cells(points, self.size)
        words = as_words(words, len(x), len(flat) // cells)
        table = np.array(flat).reshape(cells, -1)
        self._cells = CellWeights(x, y, words, table, grids, int(shared_lines), intercept)

    @cached_property
    def _nodes(self) -> Nodes:
        return tabulate(self._cells, self.size)

    def bounded(self) -> Nodes:
        return self._nodes._replace(lines=self._nodes.lines.copy())  # working space of its own

    def _score(self, box: Box) -> float:
        return weigh(self._cells, box)


def pyramid_counts(
    points: Any, words: Any, box: Any, vocabulary: int, levels: Levels
) -> NDArray[Any]:
    """Count the words in each cell of a box: the features to fit a `Pyramid`'s classifier on."""
    x, y = np.floor(np.reshape(points, (-1, 2))).astype(np.int64).T.copy()
    x0, y0, x1, y1 = map(int, box)
    return count_words(
        x, y, as_words(words, len(x), vocabulary), vocabulary, grids_of(levels), (x0, y0, x1, y1)
    )
