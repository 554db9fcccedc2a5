"""Limits on a box's width, height, aspect and area, in exact integer arithmetic."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.jit import jitable
from subwindow.search.boxset import Range, Size

Pair = tuple[float, float]


class Limits(NamedTuple):
    """The allowed box sizes. Each limit on the aspect is a fraction: the size of a box."""

    min_width: int
    min_height: int
    max_width: int
    max_height: int
    narrow_width: int
    narrow_height: int
    wide_width: int
    wide_height: int
    min_area: int
    max_area: int


@jitable
def transposed(limits: Limits) -> Limits:
    """The same limits with rows and columns exchanged."""
    return Limits(
        min_width=limits.min_height,
        min_height=limits.min_width,
        max_width=limits.max_height,
        max_height=limits.max_width,
        narrow_width=limits.wide_height,
        narrow_height=limits.wide_width,
        wide_width=limits.narrow_height,
        wide_height=limits.narrow_width,
        min_area=limits.min_area,
        max_area=limits.max_area,
    )


@jitable
def of_any_width(limits: Limits, width: int) -> Limits:
    """Only the limits on the height, in a map of this width."""
    return Limits(
        min_width=1,
        min_height=limits.min_height,
        max_width=width,
        max_height=limits.max_height,
        narrow_width=0,
        narrow_height=1,
        wide_width=width,
        wide_height=1,
        min_area=0,
        max_area=width * limits.max_height,
    )


@jitable
def allowed_widths(limits: Limits, heights: Range) -> Range:
    """A range with every width that these heights allow; for one height, just those."""
    low, high = max(heights[0], limits.min_height), min(heights[1], limits.max_height)
    if low > high:
        return 1, 0
    by_aspect = -(-low * limits.narrow_width // limits.narrow_height)
    least = max(limits.min_width, by_aspect, -(-limits.min_area // high))
    by_aspect = high * limits.wide_width // limits.wide_height
    return least, min(limits.max_width, by_aspect, limits.max_area // low)


def allowed_sizes(limits: Limits) -> Iterator[Size]:
    """Every allowed ``(width, height)``, shortest first."""
    for height in range(limits.min_height, limits.max_height + 1):
        least, most = allowed_widths(limits, (height, height))
        for width in range(least, most + 1):
            yield width, height


@lru_cache(maxsize=256)
def least_area(limits: Limits) -> int:
    """The area of the shortest allowed size."""
    return math.prod(next(allowed_sizes(limits)))


def limits_for(
    size: Size,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Pair | None = None,
    area: Pair | None = None,
) -> Limits:
    """Check a user's constraints against a map of this size, of which some box must meet them."""
    if min_size is max_size is aspect is area is None:
        return _limits(size, None, None, None, None)
    return _limits(
        size,
        _pair("min_size", min_size),
        _pair("max_size", max_size),
        _pair("aspect", aspect),
        _pair("area", area),
    )


def _pair(name: str, value: Any) -> Pair | None:
    if value is None:
        return None
    try:
        first, second = map(float, value)
    except (TypeError, ValueError):
        first = second = math.nan
    if not (first >= 0 and second >= 0):
        form = "(width, height)" if name.endswith("size") else "(low, high)"
        raise ValueError(f"{name} must be two non-negative numbers {form}, but got {value!r}")
    return first, second


@lru_cache(maxsize=256)
def _limits(
    size: Size, min_size: Pair | None, max_size: Pair | None, aspect: Pair | None, area: Pair | None
) -> Limits:
    width, height = size
    the_map = f"the {width}×{height} map"
    if min_size and (min_size[0] > width or min_size[1] > height):
        too = "wider" if min_size[0] > width else "taller"
        raise ValueError(f"min_size {_show(min_size)} is {too} than {the_map}")
    least, most = min_size or (1, 1), max_size or size
    areas = area or (1, math.inf)
    narrow, wide = _aspect_fractions(aspect, size) if aspect else ((1, height), (width, 1))
    limits = Limits(
        min_width=max(1, math.ceil(least[0])),
        min_height=max(1, math.ceil(least[1])),
        max_width=int(min(most[0], width)),
        max_height=int(min(most[1], height)),
        narrow_width=narrow[0],
        narrow_height=narrow[1],
        wide_width=wide[0],
        wide_height=wide[1],
        min_area=math.ceil(min(areas[0], width * height + 1)),
        max_area=int(min(areas[1], width * height)),
    )
    if not any(allowed_sizes(limits)):
        given = {"min_size": min_size, "max_size": max_size, "aspect": aspect, "area": area}
        named = " and ".join(f"{name} {_show(pair)}" for name, pair in given.items() if pair)
        raise ValueError(f"no box in {the_map} meets {named}")
    return limits


def _aspect_fractions(aspect: Pair, size: Size) -> tuple[Size, Size]:
    """The narrowest and the widest size with ``low <= width / height <= high`` in floats."""
    low, high = (min(limit, size[0] + 1) for limit in aspect)
    heights = np.arange(1, size[1] + 1)
    # A product can round to the other side of a whole number than the quotient does.
    narrow = np.maximum(np.ceil(low * heights) - 1, 1)
    wide = np.floor(high * heights) + 1
    for _ in range(2):
        narrow += narrow / heights < low
        wide -= wide / heights > high
    i, j = np.argmin(narrow / heights), np.argmax(wide / heights)
    return (int(narrow[i]), int(heights[i])), (int(wide[j]), int(heights[j]))


def _show(pair: Pair) -> str:
    return f"({pair[0]:.10g}, {pair[1]:.10g})"
