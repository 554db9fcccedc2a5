"""Cells so large that in one integral image with the others, they would drown them.

A *mask* is a negative one, and a *spike* a positive one. Any choice of them is correct, as bounds
allow for rounding; a good choice keeps the search quick.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.quality.tables import Table, box_sum, integral
from subwindow.search.boxset import Box
from subwindow.search.rounding import ROUNDING

# In powers of two: a mask lies GAP beyond all milder cells, or REACH beyond the highest ordinary
# one. A spike lies REACH beyond all smaller cells.
GAP, REACH = 8, 20
_BIAS, _INFINITE = 1023, 2047  # the exponents of 1 and of infinity, as float64 stores them
_ABYSS = -1e290  # cells below this are only counted, as their sum could overflow


class Outliers(NamedTuple):
    counts: Table
    sums: Table  # of their magnitudes
    highest: float  # 0 if there are none


_NONE = Outliers(np.zeros((1, 1)), np.zeros((1, 1)), 0.0)


@jitable
def mask_bound(masks: Outliers, smallest: Box, largest: Box) -> float:
    """The most that masks add to a non-empty box between two others."""
    if masks.highest == 0:
        return 0.0
    area = (largest[2] - largest[0]) * (largest[3] - largest[1])
    count = max(box_sum(masks.counts, smallest), 1 - area + box_sum(masks.counts, largest))
    if count <= 0:
        return 0.0
    by_sum: float = ROUNDING * masks.sums[-1, -1] - box_sum(masks.sums, smallest)
    return min(count * masks.highest * (1 - ROUNDING), by_sum)


@jitable
def spike_bound(spikes: Outliers, largest: Box) -> float:
    """The most that spikes add to a box within another."""
    if spikes.highest == 0:
        return 0.0
    by_sum: float = box_sum(spikes.sums, largest) + ROUNDING * spikes.sums[-1, -1]
    return min(box_sum(spikes.counts, largest) * spikes.highest * (1 + ROUNDING), by_sum)


def _tables(scores: NDArray[Any], above: float, up_to: float, chosen: Any) -> Outliers:
    """The tables of the ``chosen`` cells, of which those in a range of values are summed."""
    if not chosen.any():
        return _NONE
    highest = float(scores.max(where=chosen, initial=-np.inf))
    return Outliers(integral(chosen, 0.0, 1.0), abs(integral(scores, above, up_to)), highest)


class Layers(NamedTuple):
    """A map's cells by their size. The ordinary ones lie above ``low``, and up to ``high``."""

    masks: Outliers
    spikes: Outliers
    low: float
    high: float
    finest: float  # no cell but 0 is smaller in magnitude


def split_off_outliers(scores: NDArray[Any]) -> Layers:
    seen = np.zeros((2, _INFINITE + 1), np.bool_)
    _mark_exponents(scores, seen.ravel())
    positive, negative = np.flatnonzero(seen[0]), np.flatnonzero(seen[1, :_INFINITE])
    present = np.flatnonzero((seen[0] | seen[1])[:_INFINITE])
    top = _top_exponent(present, positive, scores)
    low, high, spikes = _mask_limit(positive[positive <= top], negative, scores), math.inf, _NONE
    if top < _INFINITE:
        high = _power(top + 1)
        spikes = _tables(scores, high, math.inf, scores > np.float64(high))
    masks = _tables(scores, _ABYSS, low, scores <= np.float64(low))
    return Layers(masks, spikes, low, high, _power(present[0]) if len(present) else 0.0)


def _top_exponent(present: NDArray[Any], positive: NDArray[Any], scores: NDArray[Any]) -> int:
    """The last exponent before the spikes, which are no more in number than the smaller cells."""
    for exponent in present[:-1][present[1:] - present[:-1] > REACH]:
        if len(positive) and positive[-1] > exponent:
            limit = np.float64(_power(exponent + 1))
            if (scores > limit).sum() <= ((abs(scores) < limit) & (scores != 0)).sum():
                return int(exponent)
    return _INFINITE


def _mask_limit(positive: NDArray[Any], negative: NDArray[Any], scores: NDArray[Any]) -> float:
    """The value at and below which cells are masks, given the exponents of the ordinary ones."""
    if len(negative) == 0:
        return _ABYSS
    if len(positive) == 0 and negative[-1] - negative[0] <= GAP and scores.max() == 0:
        return -math.ulp(0.0)  # a keep-out zone, on whatever scale another quality has
    first = positive[-1] if len(positive) else negative[0]
    present = np.append(first, negative[negative > first])
    beyond = present[1:][(np.diff(present) > GAP) | (present[1:] > first + REACH)]
    return max(-_power(beyond[0]), _ABYSS) if len(beyond) else _ABYSS


def _power(exponent: int) -> float:
    """The least float with this exponent."""
    return math.ldexp(1.0, int(exponent) - _BIAS) if exponent else math.ulp(0.0)


@kernel
def _mark_exponents(scores: NDArray[Any], seen: NDArray[np.bool_]) -> None:
    """Mark each cell's sign and exponent, which are its first 12 bits. Zeros count as ``-inf``."""
    for value in scores.flat:
        seen[np.float64(value if value != 0 else -math.inf).view(np.uint64) >> np.uint64(52)] = True
