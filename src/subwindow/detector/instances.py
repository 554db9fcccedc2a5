"""Separating objects by their cells' votes, and finding each one's box by the exact search.

The best box on a class's evidence swallows all the objects that touch. So cells whose votes agree
form an instance, and the search runs on a map of that instance alone: evidence counts only where
cells vote for it, and a geometric term draws each edge towards the voted one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.boxes import Floats
from subwindow.detector.objective import CENTRAL, INSIDE, distances, sigmoid
from subwindow.locate import best_box

FAINTEST = 0.03  # Less central cells start no instance.
AGREEING, CLAIMED = 0.55, 0.45  # IoU with a first vote to join it, and with the mean to be spent.
STEPS, MARGIN = 40, 12  # The map has this many steps across the voted box, and on each side of it.


@dataclass(frozen=True, eq=False)
class Instances:
    """The instances of one class on one grid, most central first. All lengths are in cells.

    Attributes
    ----------
    inside : (rows, columns) ndarray
        The probability that a cell lies in an object.
    votes : (rows, columns, 4) ndarray
        The box that each cell votes for.
    voted : (N, 4) ndarray
        The box that each instance's cells agree on.
    peak, support : (N,) ndarray
        The centrality of each instance's first cell, and that of all its cells per unit of area.
    """

    inside: Floats
    votes: Floats
    voted: Floats
    peak: Floats
    support: Floats

    @classmethod
    def separate(cls, outputs: NDArray[np.floating], least_peak: float = 0) -> Self:
        """Cluster the votes in a class's (rows, columns, 6) outputs."""
        rows, columns = outputs.shape[:2]
        outputs = outputs.astype(np.float64)
        inside, central = sigmoid(outputs[..., INSIDE]), sigmoid(outputs[..., CENTRAL])
        y, x = np.indices((rows, columns)) + 0.5
        votes = np.dstack([x, y, x, y]) + distances(outputs) * [-1, -1, 1, 1]
        votes = np.clip(votes, 0, [columns, rows, columns, rows])
        sound = (votes[..., 2:] - votes[..., :2]).min(axis=2) > 0.05
        seeds = np.argwhere(sound & (central > max(FAINTEST, least_peak)))
        seeds = seeds[np.argsort(-central[tuple(seeds.T)], kind="stable")]
        found = np.zeros((len(seeds), 6))
        found = found[: _cluster(found, votes, inside, central, seeds)]
        return cls(inside, votes, found[:, :4].copy(), found[:, 4], found[:, 5])

    def search(self, trust: float, which: NDArray[np.intp] | None = None) -> Floats:
        """The best box on each instance's map, in which evidence has the weight `trust`."""
        voted = self.voted if which is None else self.voted[which]
        scores, steps = np.empty((STEPS + 2 * MARGIN,) * 2), np.empty_like(voted)
        for i, box in enumerate(voted):
            _fill_map(scores, self.inside, self.votes, box, trust)
            steps[i] = best_box(scores).box
        sides = np.tile(voted[:, 2:] - voted[:, :2], 2)
        boxes = np.tile(voted[:, :2], 2) + (steps - MARGIN) / STEPS * sides
        return np.asarray(np.clip(boxes, 0, np.tile(self.inside.shape[::-1], 2)))

    def rivalry(self) -> Floats:
        """How much a more central instance covers each one: by IoU, and by its own area."""
        rivalry = np.zeros((len(self.voted), 2))
        _fill_rivalry(rivalry, self.voted, self.peak.copy())
        return rivalry


@kernel
def _fill_rivalry(rivalry: Floats, voted: Floats, peak: Floats) -> None:
    areas = (voted[:, 2] - voted[:, 0]) * (voted[:, 3] - voted[:, 1])
    for i in range(len(voted)):
        for j in range(i):
            overlap = _iou(voted[i], voted[j])
            if overlap > 0:
                covered = overlap / (1 + overlap) * (areas[i] + areas[j]) / areas[i]
                rivalry[i, 0] = max(rivalry[i, 0], peak[j] * overlap)
                rivalry[i, 1] = max(rivalry[i, 1], peak[j] * covered)


@kernel
def _cluster(
    found: Floats, votes: Floats, inside: Floats, central: Floats, seeds: NDArray[np.intp]
) -> int:
    """Fill rows of box, peak and support, and count them.

    The most central free cell gathers the votes that agree with its own.
    """
    free = central > FAINTEST
    count = 0
    for i in range(len(seeds)):
        seed_y, seed_x = seeds[i, 0], seeds[i, 1]
        if not free[seed_y, seed_x]:
            continue
        first, box = votes[seed_y, seed_x], found[count]
        top, bottom, left, right = _reach(first, inside.shape)
        weight = mass = 0.0
        for y in range(min(top, seed_y), max(bottom, seed_y + 1)):
            for x in range(min(left, seed_x), max(right, seed_x + 1)):
                if free[y, x] and _iou(votes[y, x], first) > AGREEING:
                    free[y, x] = False
                    mass += central[y, x]
                    weight += central[y, x] ** 2
                    for edge in range(4):
                        box[edge] += central[y, x] ** 2 * votes[y, x, edge]
        for edge in range(4):
            box[edge] /= weight
        for y in range(top, bottom):
            for x in range(left, right):
                free[y, x] &= _iou(votes[y, x], box) < CLAIMED
        box[4] = central[seed_y, seed_x]
        box[5] = mass / (max(box[2] - box[0], 2.5) * max(box[3] - box[1], 2.5))
        _sharpen(box, votes, inside, central)
        count += 1
    return count


@kernel
def _sharpen(box: Floats, votes: Floats, inside: Floats, central: Floats) -> None:
    """Take the vote on each edge again, listening most to the cells that lie near it."""
    sums, weights = np.zeros(4), np.zeros(4)
    top, bottom, left, right = _reach(box, inside.shape)
    for y in range(top, bottom):
        for x in range(left, right):
            agreement = min((_iou(votes[y, x], box) - 0.4) / 0.3, 1)
            for edge in range(4 if agreement > 0 else 0):
                axis = edge % 2
                away = abs(votes[y, x, edge] - (y if axis else x) - 0.5)
                nearness = 1 / (away / (box[axis + 2] - box[axis]) + 0.15) ** 2
                weight = agreement * inside[y, x] * np.sqrt(central[y, x]) * nearness
                sums[edge] += weight * votes[y, x, edge]
                weights[edge] += weight
    for edge in range(4):
        sums[edge] = (sums[edge] + 1e-4 * box[edge]) / (weights[edge] + 1e-4)
    for edge in range(4 if sums[2] > sums[0] and sums[3] > sums[1] else 0):
        box[edge] = sums[edge]


@kernel
def _fill_map(scores: Floats, inside: Floats, votes: Floats, box: Floats, trust: float) -> None:
    """The scores around one voted box, interpolated between the cells."""
    top, bottom, left, right = _reach(box, inside.shape)
    own = np.zeros((bottom - top + 1, right - left + 1))
    for y in range(top, bottom):
        for x in range(left, right):
            agreement = min(max((_iou(votes[y, x], box) - 0.1) / 0.3, 0), 1)
            own[y - top, x - left] = inside[y, x] * agreement
    scores[:] = -1 - trust  # What lies beyond the image keeps this score.
    for i in range(len(scores)):
        v = (i - MARGIN + 0.5) / STEPS
        at_y = box[1] + v * (box[3] - box[1])
        row, down = _between(at_y - top, bottom - top)
        for j in range(len(scores)):
            u = (j - MARGIN + 0.5) / STEPS
            at_x = box[0] + u * (box[2] - box[0])
            if 0 <= at_x <= inside.shape[1] and 0 <= at_y <= inside.shape[0]:
                column, across = _between(at_x - left, right - left)
                upper = own[row, column] * (1 - across) + own[row, column + 1] * across
                lower = own[row + 1, column] * (1 - across) + own[row + 1, column + 1] * across
                depth = min(u, 1 - u, v, 1 - v, 0.3)  # Negative outside the voted box.
                scores[i, j] = 2.5 * depth + trust * (upper + down * (lower - upper) - 0.5)


@jitable
def _between(position: float, length: int) -> tuple[int, float]:
    """The cell whose centre lies before a position, and the distance from that centre."""
    offset = min(max(position - 0.5, 0), length - 1)
    return int(offset), offset - int(offset)


@jitable
def _reach(box: Floats, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the cells under a box and its margin."""
    beside, above = ((box[2] - box[0]) * MARGIN / STEPS, (box[3] - box[1]) * MARGIN / STEPS)
    return (
        max(0, int(box[1] - above - 1)),
        min(shape[0], int(box[3] + above + 2)),
        max(0, int(box[0] - beside - 1)),
        min(shape[1], int(box[2] + beside + 2)),
    )


@jitable
def _iou(a: Floats, b: Floats) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    if width <= 0 or height <= 0:
        return 0.0
    both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return float(width * height / (both - width * height))
