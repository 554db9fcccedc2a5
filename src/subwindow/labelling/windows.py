"""Suggesting in part of a picture, where the whole would take minutes and gigabytes."""

from typing import TYPE_CHECKING

import numpy as np

from subwindow.boxes import Detections
from subwindow.labelling.pictures import Region

if TYPE_CHECKING:
    from subwindow.detector.training.learner import Learner

MOST_CELLS = 16_000  # of a picture that is searched whole
WINDOW_CELLS = 48  # across the window of a larger one
STEPS = 4  # that a window takes to move by its own side; between them, its features are kept

Size = tuple[int, int]
Point = tuple[float, float]


def window_near(learner: "Learner", size: Size, point: Point | None = None) -> Region | None:
    """The part to search around a point, by default the middle. None stands for all."""
    cell = learner.cell(size)
    if size[0] * size[1] <= MOST_CELLS * cell**2:
        return None
    side = np.minimum(round(WINDOW_CELLS * cell), size)
    wanted = np.asarray(point or np.divide(size, 2)) - side / 2
    corner = np.clip(np.round(wanted * STEPS / side) * side // STEPS, 0, size - side)
    x0, y0, x1, y1 = map(int, (*corner, *(corner + side)))
    return x0, y0, x1, y1


def suggest_near(
    learner: "Learner", number: int, size: Size, point: Point | None = None
) -> tuple[Detections, Region | None]:
    """A picture's suggestions, and their window. Objects that its edges cut are left out."""
    window = window_near(learner, size, point)
    found = learner.suggest(number, window)
    if window is None:
        return found, None
    is_cut = (np.abs(found.xyxy - window) < learner.cell(size) / 2) & np.not_equal(
        window, (0, 0, *size)
    )
    return found[~is_cut.any(axis=1)], window
