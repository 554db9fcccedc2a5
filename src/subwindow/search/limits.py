"""Limits on a box's width, height, aspect and area, in exact integer arithmetic."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.jit import jitable
from subwindow.search.boxset import Range, Size

Pair = tuple[float, float]
Aspect = Pair | float  # a range, or one shape to the nearest pixel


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
    aspect_slack: int  # by which the cross products of a size and those two may be out of order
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
        aspect_slack=limits.aspect_slack,
        min_area=limits.min_area,
        max_area=limits.max_area,
    )


@jitable
def allowed_widths(limits: Limits, heights: Range) -> Range:
    """A range with every width that these heights allow; for one height, just those."""
    low, high = max(heights[0], limits.min_height), min(heights[1], limits.max_height)
    if low > high:
        return 1, 0
    by_aspect = -((limits.aspect_slack - low * limits.narrow_width) // limits.narrow_height)
    least = max(limits.min_width, by_aspect, -(-limits.min_area // high))
    by_aspect = (high * limits.wide_width + limits.aspect_slack) // limits.wide_height
    return least, min(limits.max_width, by_aspect, limits.max_area // low)


@jitable
def has_one_width_range(limits: Limits) -> bool:
    """Whether every allowed height allows the same widths.

    The two ends do not tell: under an aspect and an area, the heights between may allow more.
    """
    low, high = limits.min_height, limits.max_height
    of_any = allowed_widths(limits, (low, high))
    return allowed_widths(limits, (low, low)) == of_any == allowed_widths(limits, (high, high))


@jitable
def caps_area(limits: Limits) -> bool:
    """Whether the area is limited by more than the sides are."""
    return limits.max_area < limits.max_width * limits.max_height


def allowed_sizes(limits: Limits) -> Iterator[Size]:
    """Every allowed ``(width, height)``, shortest first."""
    for height in range(limits.min_height, limits.max_height + 1):
        least, most = allowed_widths(limits, (height, height))
        for width in range(least, most + 1):
            yield width, height


def least_area(limits: Limits) -> int:
    """The area of the shortest allowed size."""
    return math.prod(next(allowed_sizes(limits)))


def limits_for(
    map_size: Size,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Aspect | None = None,
    area: Pair | None = None,
    size: Pair | None = None,
) -> Limits:
    """Check a user's constraints against a map of this size, of which some box must meet them."""
    if min_size is max_size is aspect is area is size is None:
        return _limits(map_size)
    return _limits(
        map_size,
        _pair("min_size", min_size),
        _pair("max_size", max_size),
        _aspect(aspect),
        _pair("area", area),
        _pair("size", size),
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
        form += ", or one such as 16 / 9" if name == "aspect" else ""
        raise ValueError(f"{name} must be two non-negative numbers {form}, but got {value!r}")
    return first, second


def _aspect(value: Any) -> Aspect | None:
    try:
        ratio = float(np.asarray(value).item()) if value is not None else None
    except (TypeError, ValueError):
        return _pair("aspect", value)
    if ratio is not None and not 0 < ratio < math.inf:
        raise ValueError(f"aspect must be positive and finite, but got {ratio:g}")
    return ratio


@lru_cache(maxsize=256)
def _limits(
    map_size: Size,
    min_size: Pair | None = None,
    max_size: Pair | None = None,
    aspect: Aspect | None = None,
    area: Pair | None = None,
    size: Pair | None = None,
) -> Limits:
    width, height = map_size
    the_map = f"the {width}×{height} map"
    if size and (min_size or max_size):
        raise ValueError("size fixes the width and the height, so leave out min_size and max_size")
    least, most = size or min_size or (1, 1), size or max_size or map_size
    if least[0] > width or least[1] > height:
        name, too = "size" if size else "min_size", "wider" if least[0] > width else "taller"
        raise ValueError(f"{name} {_show(least)} is {too} than {the_map}")
    areas = area or (1, math.inf)
    limits = Limits(
        max(1, math.ceil(least[0])),
        max(1, math.ceil(least[1])),
        int(min(most[0], width)),
        int(min(most[1], height)),
        *_aspect_limits(aspect, map_size),
        min_area=math.ceil(min(areas[0], width * height + 1)),
        max_area=int(min(areas[1], width * height)),
    )
    if not any(allowed_sizes(limits)):
        names = "size", "min_size", "max_size", "aspect", "area"
        given = zip(names, (size, min_size, max_size, aspect, area), strict=True)
        named = " and ".join(f"{name} {_show(value)}" for name, value in given if value)
        raise ValueError(f"no box in {the_map} meets {named}{_advice(aspect, limits, map_size)}")
    return limits


def _advice(aspect: Aspect | None, limits: Limits, map_size: Size) -> str:
    """Suggest one number for a range of aspects, if that admits a box."""
    if not isinstance(aspect, tuple) or not 0 < min(aspect) <= max(aspect) < math.inf:
        return ""
    low, high = aspect
    ratio = float(f"{low / high if low > high else (low + high) / 2:.4g}")  # (16, 9) means 16:9
    one_shape = Limits(*limits[:4], *_aspect_limits(ratio, map_size), *limits[-2:])
    advice = f"; give the aspect as one number, {ratio:g}, for that shape to the nearest pixel"
    return advice if any(allowed_sizes(one_shape)) else ""


def _aspect_limits(aspect: Aspect | None, size: Size) -> tuple[int, int, int, int, int]:
    """The narrowest size, the widest, and the slack."""
    if aspect is None:
        return 1, size[1], size[0], 1, 0
    if isinstance(aspect, tuple):
        narrow, wide = _aspect_fractions(aspect, size)
        return *narrow, *wide, 0
    # The longer side is within half a pixel of the shorter one times the ratio.
    ratio = Fraction(min(max(aspect, 1 / aspect), max(size) + 1)).limit_denominator(10**6)
    longer, shorter = ratio.as_integer_ratio()
    shape = (longer, shorter) if aspect >= 1 else (shorter, longer)
    return *shape, *shape, shorter // 2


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


def _show(value: Aspect) -> str:
    return f"({value[0]:.10g}, {value[1]:.10g})" if isinstance(value, tuple) else f"{value:.10g}"
