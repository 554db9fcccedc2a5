"""The best cuboids of one call: their limits, their borders, and what rounding leaves unproven."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from subwindow.cuboids.search import CuboidSearch
from subwindow.cuboids.volume import Cuboid, Slices, Triple
from subwindow.quality.summing import exact_sum
from subwindow.search.budget import UNLIMITED, Budget, Outcome
from subwindow.search.rounding import NEGLIGIBLE, ROUNDING, Rounding, is_negligible

Sides = tuple[int, ...]


def best_outcomes(
    slices: Slices,
    budget: Budget | None,
    floor: float,
    size: Triple | None = None,
    min_size: Triple | None = None,
    max_size: Triple | None = None,
) -> Iterator[Outcome]:
    """The best cuboid above ``floor``, then the best beside it, and so on until there is none."""
    least, most = map(slices.turn, _sides(slices.shape, size, min_size, max_size))
    search = CuboidSearch(slices, least, most, floor)
    while True:
        outcome = (budget or UNLIMITED).spend(search)
        if search.box is None:
            yield outcome
            return
        cuboid = _trimmed(slices, search.box, least)
        box: Any = slices.turn_back(cuboid)
        voxels = slices.within(cuboid)
        outcome = outcome._replace(box=box, score=exact_sum(voxels, -slices.baseline * voxels.size))
        yield _with_rounding_counted(outcome, slices, math.prod(least))
        search.forbid(cuboid)


def _sides(shape: Sides, size: Any, min_size: Any, max_size: Any) -> tuple[Sides, Sides]:
    """The least and the most ``(width, height, depth)`` that a user allows in a volume."""
    given = {"size": size, "min_size": min_size, "max_size": max_size}
    given = {name: _triple(name, value) for name, value in given.items() if value is not None}
    least = np.ceil(np.max([(1, 1, 1), *(v for n, v in given.items() if n != "max_size")], axis=0))
    most = np.min([shape[::-1], *(v for n, v in given.items() if n != "min_size")], axis=0)
    if (least > most).any():
        named = " and ".join(
            "{} ({:.10g}, {:.10g}, {:.10g})".format(name, *sides) for name, sides in given.items()
        )
        raise ValueError("no cuboid in the {}×{}×{} volume meets {}".format(*shape[::-1], named))
    return tuple(map(int, least)), tuple(map(int, most))


def _triple(name: str, value: Any) -> Triple:
    try:
        width, height, depth = map(float, value)
    except (TypeError, ValueError):
        width = height = depth = math.nan
    if not (width >= 0 and height >= 0 and depth >= 0):
        raise ValueError(
            f"{name} must be three non-negative numbers (width, height, depth), but got {value!r}"
        )
    return width, height, depth


def _trimmed(slices: Slices, cuboid: Cuboid, least: Sides) -> Cuboid:
    """Without the borders of zeros that the least size lets it drop."""
    filled, sides = (slices.within(cuboid) != slices.baseline).T, []
    for axis in range(3):
        places = np.flatnonzero(filled.any(axis=tuple({0, 1, 2} - {axis}))).tolist() or [0]
        start = min(places[0], filled.shape[axis] - least[axis])
        sides.append(cuboid[axis] + np.array([start, max(places[-1] + 1, start + least[axis])]))
    x0, y0, z0, x1, y1, z1 = np.ravel(sides, order="F").tolist()
    return x0, y0, z0, x1, y1, z1


def _with_rounding_counted(outcome: Outcome, slices: Slices, least_voxels: int) -> Outcome:
    """Rounding matters only if the limits force a huge voxel into a cuboid, or halves underflow."""
    highest = float(slices.highest.max())
    error = ROUNDING * highest * least_voxels + slices.voxels.size * math.ulp(0.0)
    if highest <= 0 or error <= NEGLIGIBLE * abs(outcome.score):
        return outcome
    if is_negligible(Rounding(error, slices.finest()), outcome.score):
        return outcome
    return outcome._replace(
        ceiling=max(outcome.ceiling, outcome.score) + error,
        warning=outcome.warning or "huge voxels cancel, and rounding hides the rest",
    )
