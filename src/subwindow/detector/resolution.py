"""How finely a picture is divided into cells."""

from typing import NamedTuple

import numpy as np

from subwindow.features import Extractor

Size = tuple[int, ...]  # Width and height.

SMALLEST_CELL = 4.0  # Pixels. Enlarging further shows nothing new.
CELLS_PER_MEGAPIXEL = 5000  # For an extractor that sets itself no limit.


class Resolution(NamedTuple):
    """The side of a cell: in pixels, or if `relative`, as a share of the picture's side."""

    cell: float
    relative: bool

    def pixels(self, size: Size) -> float:
        """The side of a cell in a picture of this size."""
        return self.cell * (frame_side(size) if self.relative else 1)

    def shape(self, size: Size) -> tuple[int, int]:
        """The rows and columns of the grid on a picture of this size."""
        return grid_shape(size, self.pixels(size))


def frame_side(size: Size) -> float:
    """The side of a square as large as the picture."""
    return float(np.sqrt(size[0] * size[1]))


def grid_shape(size: Size, cell: float) -> tuple[int, int]:
    """The rows and columns of cells of about this many pixels that fill a picture."""
    return max(1, round(size[1] / cell)), max(1, round(size[0] / cell))


def finest_cell(frame: float, extractor: Extractor) -> float:
    """The smallest cell, in pixels, that the extractor's cost allows in a picture of this side.

    A picture of under a megapixel may have as many cells as a whole one.
    """
    budget = getattr(extractor, "cells_per_megapixel", CELLS_PER_MEGAPIXEL)
    return float(max(min(frame, 1000) / np.sqrt(budget), SMALLEST_CELL))
