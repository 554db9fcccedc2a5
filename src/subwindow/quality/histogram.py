"""How like a query's the histogram of the words in a box is."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, lean_kernel, reordering
from subwindow.quality.base import BaseQuality
from subwindow.quality.lattice import Lattice, lattice_for, line_after, line_before
from subwindow.quality.maps import as_array, check_size
from subwindow.quality.points import Indices, as_cells, as_words
from subwindow.quality.strips import Counts, bound_by_strips
from subwindow.search.boxset import Box, BoxSet, singleton
from subwindow.search.rounding import ROUNDING, Rounding

COUNTS, SHARES, CHI_SQUARE = range(3)


class _Histograms(NamedTuple):
    """An integral histogram. The words that the query lacks share its last bin."""

    lattice: Lattice
    table: Counts  # [table row, table column, bin]
    query: NDArray[np.float64]
    measure: int
    x: Indices
    y: Indices
    bins: Indices
    fewest: Counts  # working space
    most: Counts  # working space
    leads: NDArray[np.float64]  # working space

    @property
    def rounding(self) -> Rounding:
        """Counts are exact, so only χ², which is a difference of near sums, has any."""
        error = ROUNDING if self.measure == CHI_SQUARE else 0.0
        return Rounding(error, float(self.query[:-1].min()))

    def score(self, box: Box, floor: float) -> float:
        value = _bound_by_bins(self, singleton(box))
        if self.lattice.stride == 1 or value <= floor:
            return value
        self.most.fill(0)
        for i in range(len(self.x)):
            self.most[self.bins[i]] += box[0] <= self.x[i] < box[2] and box[1] <= self.y[i] < box[3]
        return _similarity(self, _total(self.most))

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """The lower of the bounds by bins and by a tangent."""
        value = _bound_by_bins(self, boxes)
        low, high = _total(self.fewest), _total(self.most)
        if self.measure == COUNTS or value <= floor or low == 0 or low == high:
            return value
        return min(value, _bound_by_tangent(self, boxes, low, high, floor))


@jitable
def _bound_by_bins(self: _Histograms, boxes: BoxSet) -> float:
    """Each bin's count lies between those of the smallest and the largest box."""
    x, y, stride = self.lattice.x_rank, self.lattice.y_rank, self.lattice.stride
    x0, y0, x1, y1 = boxes.largest
    left, top = line_before(x[x0], stride), line_before(y[y0], stride)
    _count(self.most, self.table, (left, top, line_after(x[x1], stride), line_after(y[y1], stride)))
    x0, y0, x1, y1 = boxes.smallest
    left, top = line_after(x[x0], stride), line_after(y[y0], stride)
    right, bottom = max(left, line_before(x[x1], stride)), max(top, line_before(y[y1], stride))
    _count(self.fewest, self.table, (left, top, right, bottom))
    return _similarity(self, _total(self.fewest))


@jitable
def _count(counts: Counts, table: Counts, box: Box) -> None:
    x0, y0, x1, y1 = box
    a, b, c, d = table[y1, x1], table[y0, x1], table[y1, x0], table[y0, x0]
    for k in range(len(counts)):
        counts[k] = a[k] - b[k] - c[k] + d[k]


@jitable
def _total(counts: Counts) -> int:
    total = 0
    for k in range(len(counts)):
        total += counts[k]
    return total


@reordering
def _similarity(self: _Histograms, points: int) -> float:
    """That of ``self.most``, as shares of these many points. Each term rises with its share."""
    query, most, total = self.query, self.most, 0.0
    per_point = 1.0 if self.measure == COUNTS else 1 / max(points, 1)
    if self.measure == CHI_SQUARE:
        for k in range(len(query)):
            share = most[k] * per_point
            total += 4 * query[k] * share / max(query[k] + share, 1e-300)
        return min(total, 2.0) - 2
    for k in range(len(query)):
        total += min(query[k], most[k] * per_point)
    return total


@reordering
def _bound_by_tangent(self: _Histograms, boxes: BoxSet, low: int, high: int, floor: float) -> float:
    """The terms are concave, so they lie below their tangents, wherever those are taken.

    Tangents add up to the mean slope of a box's points. That exceeds a level only if their *leads*
    over the level have a positive sum, which is a plain sum over the box.
    """
    query, fewest, most, leads = self.query, self.fewest, self.most, self.leads
    base = -2.0 if self.measure == CHI_SQUARE else 0.0
    mean_slope, per_point = 0.0, 1 / (low + high)
    for k in range(len(query)):
        middle = (fewest[k] + most[k]) * per_point
        if self.measure == CHI_SQUARE:
            # The set's best box is more like the query than its middle one.
            share = middle + (query[k] - middle) * (high - low) * per_point / 3
            lack = query[k] / max(query[k] + share, 1e-300)
            slope, intercept = 4 * lack * lack, 4 * query[k] * (1 - lack) ** 2
        else:
            # At the kink any slope from 0 to 1 will do; a bin that may cross it takes one between.
            doubt = 3 * math.sqrt(most[k] - fewest[k] + 1e-9) * per_point
            slope = min(1.0, max(0.0, 0.5 + (query[k] - middle) / doubt))
            intercept = query[k] * (1 - slope)
        leads[k] = slope
        base, mean_slope = base + intercept, mean_slope + slope * middle
    level, gain = max(mean_slope, floor - base), 0.0
    for k in range(len(query)):
        leads[k] -= level
        gain += max(leads[k] * most[k], leads[k] * fewest[k])
    if gain > 0:
        gain = min(gain, bound_by_strips(self.lattice, self.table, leads, boxes))
    return base + level + gain / (low if gain > 0 else high) + ROUNDING * high / low


@lean_kernel
def _integrate(table: Counts, columns: Indices, rows: Indices, bins: Indices) -> None:
    for i in range(len(bins)):
        table[rows[i] + 1, columns[i] + 1, bins[i]] += 1
    for y in range(1, table.shape[0]):
        for x in range(1, table.shape[1]):
            here, above, left, both = (
                table[y, x],
                table[y - 1, x],
                table[y, x - 1],
                table[y - 1, x - 1],
            )
            for k in range(len(here)):
                here[k] += above[k] + left[k] - both[k]


class _Similarity(BaseQuality):
    _effort = 2

    def __init__(self, points: Any, words: Any, query: Any, size: Any, measure: int) -> None:
        self.size, self._measure = check_size(size), measure
        query = as_array(query).astype(np.float64)
        if query.ndim != 1 or not (np.isfinite(query) & (query >= 0)).all() or not query.any():
            raise ValueError("query must be a non-negative count for each word, and not all zero")
        self._x, self._y = as_cells(points, self.size)
        words = as_words(words, len(self._x), len(query))
        wanted = query > 0
        self._bins = np.where(wanted, np.cumsum(wanted) - 1, wanted.sum())[words]
        self._query = np.append(query[wanted], 0) / (1 if measure == COUNTS else query.sum())

    @cached_property
    def _table(self) -> tuple[Lattice, Counts]:
        bins = len(self._query)
        lattice = lattice_for(
            self._x, self._y, self.size, lambda lattice: 4 * lattice.rows * lattice.columns * bins
        )
        table = np.zeros((lattice.rows, lattice.columns, bins), np.int32)
        columns, rows = (
            lattice.x_rank[self._x] // lattice.stride,
            lattice.y_rank[self._y] // lattice.stride,
        )
        _integrate(table, columns, rows, self._bins)
        return lattice, table

    def bounded(self) -> _Histograms:
        fewest, most = np.empty((2, len(self._query)), np.int32)
        points = self._x, self._y, self._bins
        return _Histograms(
            *self._table,
            self._query,
            self._measure,
            *points,
            fewest,
            most,
            np.empty_like(self._query),
        )


class Intersection(_Similarity):
    """Histogram intersection with a query: the sum over words of ``min(query, box)``.

    Parameters
    ----------
    points : (N, 2) array-like
    words : (N,) array-like
    query : (vocabulary,) array-like
        A count for each word.
    size : (width, height)
    normalize : bool
        Scale both histograms to a sum of 1, so that scores run from 0 to 1. Raw counts never
        fall as a box grows, so they need a limit on its size.
    """

    def __init__(
        self, points: Any, words: Any, query: Any, size: Any, *, normalize: bool = True
    ) -> None:
        super().__init__(points, words, query, size, SHARES if normalize else COUNTS)


class ChiSquare(_Similarity):
    """Minus the χ² distance to a query: the sum over words of ``(query - box)² / (query + box)``.

    Both histograms are scaled to a sum of 1. Scores run from -2, which is also that of a box
    without points, to 0. The parameters are those of `Intersection`.
    """

    def __init__(self, points: Any, words: Any, query: Any, size: Any) -> None:
        super().__init__(points, words, query, size, CHI_SQUARE)
