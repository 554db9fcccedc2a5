"""The best box and the best boxes, of a map and of a volume."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Literal

from subwindow.cuboids.results import best_outcomes
from subwindow.cuboids.volume import Slices, Triple, as_volume
from subwindow.quality.base import BaseQuality
from subwindow.quality.sum import as_quality
from subwindow.search.budget import Budget, Match, Outcome
from subwindow.search.limits import Aspect, Pair, limits_for
from subwindow.search.space import BoxSpace


class UnprovenWarning(UserWarning):
    """A search stopped without a proof, and its caller might not notice."""


def best_box(
    quality: Any,
    *,
    size: Pair | None = None,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Aspect | None = None,
    area: Pair | None = None,
    bound: Literal["auto", "textbook"] = "auto",
    max_evaluations: float | None = None,
    max_seconds: float | None = None,
) -> Match:
    """Find the non-empty box with the highest score.

    Parameters
    ----------
    quality : 2-D array-like or quality
        A map scores a box by the sum of its cells. No box may hold a cell of ``-inf``.
    size, min_size, max_size : (width, height), optional
    aspect : number or (low, high), optional
        Width / height. One number means that shape, to the nearest pixel.
    area : (low, high), optional
        Ranges include both ends.
    bound : {"auto", "textbook"}
        "textbook" searches a sum by the original algorithm, which is far slower.
    max_evaluations, max_seconds : number, optional
        Stop early with the best box so far, and a gap that says how much better the best may be.
        A call that has no polynomial worst case otherwise stops after a minute, and warns.

    Examples
    --------
    >>> best_box([[-1, 2, 3], [-5, 1, -1], [4, -9, -9]], min_size=(2, 1)).box
    (1, 0, 3, 1)
    """
    quality = as_quality(quality)
    limits = limits_for(quality.size, min_size, max_size, aspect, area, size)
    space = BoxSpace(quality.size, limits)
    budget = _budget(max_evaluations, max_seconds)
    match = _match(next(_outcomes(quality, bound, space, budget, -math.inf)))
    if match is None:
        raise ValueError("every box that meets the constraints holds a forbidden (-inf) cell")
    if size is max_size is area is None and match.score > 0 and quality.looks_like_a_heatmap():
        warnings.warn(
            "the map has no negative values, so a larger box never scores less; "
            "heatmap_boxes subtracts a baseline first",
            stacklevel=2,
        )
    return match


def best_boxes(
    quality: Any,
    k: int | None = None,
    *,
    min_score: float | None = None,
    max_overlap: float = 0.0,
    size: Pair | None = None,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Aspect | None = None,
    area: Pair | None = None,
    bound: Literal["auto", "textbook"] = "auto",
    max_evaluations: float | None = None,
    max_seconds: float | None = None,
) -> list[Match]:
    """Find the best box, then the best that is disjoint from it, and so on.

    The other parameters are those of `best_box`. Each box has the whole of a budget that is given;
    the default minute is for all of them together.

    Parameters
    ----------
    k : int, optional
        The most boxes to return. Without it, all that score above ``min_score``.
    min_score : float, optional
        Boxes must score above this: by default 0 for sums, and anything for other qualities.
    max_overlap : float
        The share of the smaller box that a box may have in common with each earlier one.

    Examples
    --------
    >>> [match.box for match in best_boxes([[3, -9, 5], [1, -9, -1]], 5)]
    [(2, 0, 3, 1), (0, 0, 1, 2)]
    """
    quality = as_quality(quality)
    floor = float(quality.min_score if min_score is None else min_score)
    _check_count(k, floor)
    if not 0 <= max_overlap < 1:
        raise ValueError(f"max_overlap must be at least 0 and below 1, but got {max_overlap}")
    limits = limits_for(quality.size, min_size, max_size, aspect, area, size)
    space = BoxSpace(quality.size, limits, max_overlap=float(max_overlap))
    outcomes = _outcomes(quality, bound, space, _budget(max_evaluations, max_seconds), floor)
    return matches_of(outcomes, k, floor)


def best_cuboid(
    volume: Any,
    *,
    size: Triple | None = None,
    min_size: Triple | None = None,
    max_size: Triple | None = None,
    max_evaluations: float | None = None,
    max_seconds: float | None = None,
) -> Match:
    """Find the non-empty cuboid ``(x0, y0, z0, x1, y1, z1)`` with the largest sum.

    Parameters
    ----------
    volume : 3-D array-like
        Indexed ``[z, y, x]``. No cuboid may hold a voxel of ``-inf``, or a masked one.
    size, min_size, max_size : (width, height, depth), optional
    max_evaluations, max_seconds : number, optional
        As for `best_box`. An evaluation is one search of a sum of slices.

    Examples
    --------
    >>> best_cuboid([[[1, -9], [2, -9]], [[3, -9], [-1, 1]], [[-4, 1], [0, 1]]]).box
    (0, 0, 0, 1, 2, 2)
    """
    voxels, budget = as_volume(volume), _budget(max_evaluations, max_seconds)
    match = _match(next(best_outcomes(Slices(voxels), budget, -math.inf, size, min_size, max_size)))
    if match is None:
        raise ValueError("every cuboid that meets the constraints holds a forbidden (-inf) voxel")
    if size is max_size is None and match.score > 0 and voxels.min() >= 0:
        warnings.warn(
            "the volume has no negative values, so a larger cuboid never scores less; "
            "subtract a baseline first",
            stacklevel=2,
        )
    return match


def best_cuboids(
    volume: Any,
    k: int | None = None,
    *,
    min_score: float | None = None,
    size: Triple | None = None,
    min_size: Triple | None = None,
    max_size: Triple | None = None,
    max_evaluations: float | None = None,
    max_seconds: float | None = None,
) -> list[Match]:
    """Find the best cuboid, then the best that is disjoint from it, and so on.

    The other parameters are those of `best_cuboid`. Each cuboid has the whole budget.

    Parameters
    ----------
    k : int, optional
        The most cuboids to return. Without it, all that score above ``min_score``.
    min_score : float, optional
        Cuboids must score above this: by default, 0.
    """
    voxels, budget = as_volume(volume), _budget(max_evaluations, max_seconds)
    floor = float(min_score or 0)
    _check_count(k, floor)
    outcomes = best_outcomes(Slices(voxels), budget, floor, size, min_size, max_size)
    return matches_of(outcomes, k, floor)


def _check_count(k: int | None, floor: float) -> None:
    if math.isnan(floor):
        raise ValueError("min_score must be a number, but got nan")
    if k in (None, math.inf) and floor == -math.inf:
        raise ValueError("give k or min_score, or the boxes would fill the whole map")
    if k is not None and not (k >= 0 and (k == math.inf or k == int(k))):
        raise ValueError(f"k must be a whole number of boxes, but got {k}")


def matches_of(outcomes: Iterator[Outcome], k: int | None, floor: float) -> list[Match]:
    """The first `k` outcomes that have a box above the floor."""
    matches: list[Match] = []
    while k is None or len(matches) < k:
        match = _match(next(outcomes), stacklevel=4)
        if match is None or match.score <= floor:
            break
        matches.append(match)
    return matches


def _budget(evaluations: float | None, seconds: float | None) -> Budget | None:
    if evaluations is None and seconds is None:
        return None
    for name, value in (("max_evaluations", evaluations), ("max_seconds", seconds)):
        if value is not None and not value >= 0:
            raise ValueError(f"{name} must not be negative, but got {value}")
    return Budget(
        math.inf if evaluations is None else evaluations, math.inf if seconds is None else seconds
    )


def _outcomes(
    quality: BaseQuality, bound: str, space: BoxSpace, budget: Budget | None, floor: float
) -> Iterator[Outcome]:
    if bound not in ("auto", "textbook"):
        raise ValueError(f'bound must be "auto" or, for a sum, "textbook", but got {bound!r}')
    maximize = quality.maximize if bound == "auto" else quality.maximize_by_textbook
    return maximize(space, budget, floor)


def _match(outcome: Outcome, stacklevel: int = 3) -> Match | None:
    box, score, ceiling, evaluations, _, warning = outcome
    gap = ceiling - score if ceiling > score else 0.0
    if score + gap < ceiling:  # beside a huge negative score, the ceiling was rounded away
        gap = math.nextafter(gap, math.inf)
    if gap > 0 and warning:
        message = f"{warning}; a box may score up to {ceiling:.6g}"
        warnings.warn(message, UnprovenWarning, stacklevel=stacklevel)
    return Match(box, score, gap, evaluations) if box else None
