"""Box regression: from the close-up of a rough box to the shift of each of its edges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats, area
from subwindow.detector import closeups
from subwindow.detector.linear import ridge_by_fold
from subwindow.detector.network import Array

JITTER = 0.08  # Of a box's side.
MOST_PER_BOX, MOST_PER_CLASS, MOST_IN_ALL = 30, 8000, 100_000
PENALTY = 0.3


class Jitters(NamedTuple):
    """Close-ups of displaced true boxes, with the shifts that put them back."""

    squares: NDArray[np.uint8]
    geometry: Array
    shifts: Floats


def jitters_per_box(counts: list[int]) -> list[float]:
    """How often to displace each box, for classes with these numbers of boxes."""
    per_class = min(MOST_PER_CLASS, MOST_IN_ALL / len(counts))
    return [min(MOST_PER_BOX, per_class / count) for count in counts]


def jitter(
    rgb: NDArray[np.uint8], true: Floats, cell: Floats, times: float, rng: np.random.Generator
) -> Jitters:
    """Displace each of one image's true boxes about so many `times`, and mirror every other one."""
    size = rgb.shape[1::-1]
    true = np.repeat(true, rng.poisson(times, len(true)), axis=0)
    rough = np.clip(true + rng.normal(0, JITTER, true.shape) * closeups.sides(true), 0, size * 2)
    true, rough = true[area(rough) > 0], rough[area(rough) > 0]
    squares, geometry = closeups.cut(rgb, rough), closeups.geometry(rough, size, cell)
    shifts = (true - rough) / closeups.sides(rough)
    squares[::2] = squares[::2, :, ::-1]
    geometry[::2] = geometry[::2, [0, 1, 4, 3, 2, 5]]
    shifts[::2] = shifts[::2, [2, 1, 0, 3]] * [-1, 1, -1, 1]
    return Jitters(squares, geometry, shifts)


def fit_regression(
    jitters: list[Jitters], folds: NDArray[np.int64], without: list[int]
) -> tuple[Array, dict[int, Array]]:
    """The weights from every image's jitters, and the weights without each fold's."""
    squares, geometry, shifts = (np.concatenate(parts) for parts in zip(*jitters, strict=True))
    rows = np.repeat(folds, [len(each.shifts) for each in jitters])
    return ridge_by_fold(closeups.describe(squares, geometry), shifts, rows, without, PENALTY)


def best_share(predicted: Floats, needed: Floats) -> float:
    """How much of the predicted shifts to take, judged on held-out boxes: none, if they harm."""
    shares = np.linspace(0, 1.2, 13)
    return float(shares[np.argmin([np.abs(s * predicted - needed).sum() for s in shares])])
