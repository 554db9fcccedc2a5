"""Masks: cells so negative that in one integral image with the others, they would drown them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.quality.tables import ROUNDING, Table, box_sum, integral
from subwindow.search.boxset import Box

# In powers of two: a mask lies this far beyond all milder cells, or this far beyond the highest.
GAP, REACH = 8, 20
_BIAS = 1074  # makes every exponent positive
_ABYSS = -1e290  # cells below this are only counted, as their sum could overflow


class Masks(NamedTuple):
    counts: Table
    sums: Table
    mildest: float  # 0 if there is no mask


@jitable
def mask_bound(masks: Masks, smallest: Box, largest: Box) -> float:
    """The most that masks add to a non-empty box between two others."""
    if masks.mildest == 0:
        return 0.0
    unmasked = (largest[2] - largest[0]) * (largest[3] - largest[1]) - box_sum(
        masks.counts, largest
    )
    count = max(box_sum(masks.counts, smallest), 1 - unmasked)
    if count <= 0:
        return 0.0
    by_sum: float = box_sum(masks.sums, smallest) - ROUNDING * masks.sums[-1, -1]
    return min(count * masks.mildest, by_sum)


def masks_of(scores: NDArray[Any], limit: float) -> Masks:
    masked = scores <= np.float64(limit)
    if not masked.any():
        return Masks(np.zeros((1, 1)), np.zeros((1, 1)), 0.0)
    mildest = float(scores.max(where=masked, initial=-np.inf))
    return Masks(integral(masked, 0.0, 1.0), integral(scores, _ABYSS, limit), mildest)


def mask_limit(scores: NDArray[Any], highest: float) -> float:
    """The value at and below which cells are masks. Any value is correct; a good one is quick."""
    seen = np.zeros(2 * _BIAS, np.bool_)
    _mark_negative_exponents(scores, seen)
    present = np.flatnonzero(seen)
    if len(present) == 0:
        return _ABYSS
    if highest == 0 and present[-1] - present[0] <= GAP:
        return -math.ulp(0.0)  # a keep-out zone, on whatever scale another quality has
    first = _exponent(highest) if highest > 0 else present[0]
    present = np.append(first, present[present > first])
    beyond = present[1:][(np.diff(present) > GAP) | (present[1:] > first + REACH)]
    return max(-math.ldexp(0.5, int(beyond[0]) - _BIAS), _ABYSS) if len(beyond) else _ABYSS


@jitable
def _exponent(value: float) -> int:
    return math.frexp(value)[1] + _BIAS


@kernel
def _mark_negative_exponents(scores: NDArray[Any], seen: NDArray[np.bool_]) -> None:
    for value in scores.flat:
        if -math.inf < value < 0:
            seen[_exponent(value)] = True
