"""One box for each blob of a map from which the baseline has been taken."""

from dataclasses import replace
from typing import Any

import numpy as np

from subwindow.boxes import iou
from subwindow.heatmaps.basins import SPECK, Basins, Indices
from subwindow.heatmaps.resize import Map, thinned
from subwindow.locate import best_boxes
from subwindow.search.boxset import Box, Size
from subwindow.search.budget import Match
from subwindow.search.limits import Limits, allowed_widths, limits_for

Constraints = dict[str, Any]  # keywords of best_boxes

_RUNNERS_UP = 32  # blobs searched beyond the k heaviest, as a lighter one may have a better box


def blob_boxes(scores: Map, basins: Basins, k: int, constraints: Constraints) -> list[Match]:
    """Up to `k` boxes, best first: for each blob the best one, with the others as background."""
    blobs = _Blobs(scores, basins, constraints)
    limits = blobs.limits
    if (limits.min_width, limits.min_height) == (limits.max_width, limits.max_height):
        return _windows(blobs, k)
    matches: list[Match] = []
    for number in blobs.numbers[: k + _RUNNERS_UP]:
        if len(matches) >= k and blobs.masses[number] <= matches[k - 1].score:
            break
        # Constraints can stretch the boxes of close blobs over each other.
        for match in blobs.best_box(np.array([number])):
            if not any(iou(match.box, other.box) > 0.5 for other in matches):
                matches = sorted([*matches, match], key=lambda each: -each.score)
    return [each for each in matches[:k] if not 0 < each.score < SPECK * matches[0].score]


def background_score(scores: Map) -> float:
    """The typical score of a cell that is neither positive nor forbidden."""
    sample = scores[thinned(scores)]
    low = sample[(sample <= 0) & (sample > -np.inf)]
    return float(np.median(low)) if len(low) else 0.0


def _windows(blobs: "_Blobs", k: int) -> list[Match]:
    """Boxes of one size cannot grow over a valley, so each may take all the blobs that fit."""
    matches: list[Match] = []
    left = blobs.numbers
    while len(matches) < k and len(left) and (found := blobs.best_box(left)):
        matches += found
        held = blobs.masses_in(found[0].box)[left]
        left = left[(held < held.max()) & (held < blobs.masses[left] / 2)]
    return matches


class _Blobs:
    """A map's blobs, each of which can be searched for in its own surroundings."""

    def __init__(self, scores: Map, basins: Basins, constraints: Constraints) -> None:
        self._scores, self._basins, self._constraints = scores, basins, constraints
        height, width = scores.shape
        self.limits = limits_for((width, height), **constraints)
        # The row and the column of the basins' grid in which each of the map's lies.
        self._rows, self._columns = (
            (2 * np.arange(fine) + 1) * coarse // (2 * fine)
            for fine, coarse in zip(scores.shape, basins.numbers.shape, strict=True)
        )
        self.numbers = np.arange(1, basins.numbers.max() + 1)
        self._mass_per_height = scores.max() * scores.size / basins.heights.size
        self.masses = self.masses_in((0, 0, width, height))
        self._background = background_score(scores)

    def masses_in(self, box: Box) -> Map:
        """How much of each blob's mass lies in a box, by its number."""
        x0, y0, x1, y1 = box
        rows, columns = self._rows, self._columns
        part = np.s_[rows[y0] : rows[y1 - 1] + 1, columns[x0] : columns[x1 - 1] + 1]
        numbers, heights = (grid[part].ravel() for grid in self._basins)
        return np.asarray(
            np.bincount(numbers, heights, len(self.numbers) + 1) * self._mass_per_height
        )

    def best_box(self, numbers: Indices) -> list[Match]:
        """The best box around some blobs, or none if forbidden cells leave no room."""
        own = np.isin(self._basins.numbers, numbers)
        left, top, right, bottom = window = self._surroundings(own)
        cells = _cells(self._scores, window)
        others = (self._basins.numbers > 0) & ~own
        if others.any():
            others = others[self._rows[top:bottom]][:, self._columns[left:right]]
            cells = np.minimum(cells, self._background, out=cells.copy(), where=others)
        found = best_boxes(cells, 1, min_score=-np.inf, **self._constraints)
        for match in found:
            x0, y0, x1, y1 = _centred(cells, match).box
            return [replace(match, box=(left + x0, top + y0, left + x1, top + y1))]
        return []

    def _surroundings(self, own: Map) -> Box:
        """The extent of some cells of the grid, with a margin and with room for the constraints."""
        x0, x1 = _extent(own.max(axis=0), self._columns)
        y0, y1 = _extent(own.max(axis=1), self._rows)
        width, height = _nearest_size(self.limits, (x1 - x0, y1 - y0))
        across = max(0, width - (x1 - x0)) + (x1 - x0) // 8 + 1
        down = max(0, height - (y1 - y0)) + (y1 - y0) // 8 + 1
        right, bottom = min(x1 + across, len(self._columns)), min(y1 + down, len(self._rows))
        return max(0, x0 - across), max(0, y0 - down), right, bottom


def _extent(marked: Map, lines: Indices) -> tuple[int, int]:
    """The range of the map's lines that lie in the marked lines of the grid."""
    first, last = np.flatnonzero(marked)[[0, -1]]
    return int(np.searchsorted(lines, first)), int(np.searchsorted(lines, last, "right"))


def _nearest_size(limits: Limits, size: Size) -> Size:
    """The allowed size that covers the most of this one; of several, the most compact."""
    width, height = size
    least, most = allowed_widths(limits, (height, height))
    if least <= width <= most:
        return size
    spans = (
        (h, *allowed_widths(limits, (h, h)))
        for h in range(limits.min_height, limits.max_height + 1)
    )
    sizes = ((min(max(width, least), most), h) for h, least, most in spans if least <= most)
    return min(sizes, key=lambda each: (-min(each[0], width) * min(each[1], height), sum(each)))


def signed_boxes(scores: Map, k: int, constraints: Constraints) -> list[Match]:
    """The best disjoint boxes, each centred where positions tie. Marks them with ``-inf``."""
    if not (constraints.get("min_size") or constraints.get("size")):
        return best_boxes(scores, k, **constraints)
    matches: list[Match] = []
    while len(matches) < k:
        # Even the best box may have to take in more background than its object outweighs.
        found = best_boxes(scores, 1, min_score=0 if matches else -np.inf, **constraints)
        if not found:
            break
        matches.append(_centred(scores, found[0]))
        _cells(scores, matches[-1].box)[:] = -np.inf
    return matches


def _centred(scores: Map, match: Match) -> Match:
    """Slide a box to the centre of the mass, as far as it can go without losing score."""
    x0, y0, x1, y1 = match.box
    across = _slide(scores[y0:y1], x0, x1)
    down = _slide(scores[:, x0 + across : x1 + across].T, y0, y1)
    return replace(match, box=(x0 + across, y0 + down, x1 + across, y1 + down))


def _slide(band: Map, start: int, stop: int) -> int:
    """How far to move the columns ``start:stop`` of a band among the positions that tie."""
    columns = band.sum(axis=0)
    width = stop - start
    tolerance = 1e-9 * np.abs(columns[start:stop]).sum()
    # Step i takes the box from i to i + 1: it gains one column and loses another.
    with np.errstate(invalid="ignore"):
        changes = np.flatnonzero(~(np.abs(columns[width:] - columns[:-width]) <= tolerance))
    first = changes[changes < start].max(initial=-1) + 1
    last = changes[changes >= start].min(initial=len(columns) - width)
    mass = columns[first : last + width] - columns[first : last + width].min()
    centre = np.average(np.arange(len(mass)) + 0.5, weights=mass if mass.any() else None)
    return int(np.clip(round(first + centre - width / 2), first, last)) - start


def _cells(scores: Map, box: Box) -> Map:
    x0, y0, x1, y1 = box
    return scores[y0:y1, x0:x1]
