"""The searches that branch and bound replaces. They score boxes one by one, and use no bound."""

import math
from collections.abc import Iterable

from subwindow._util.jit import jitable, kernel
from subwindow.search.boxset import Box, Size
from subwindow.search.dispatch import Bounded, is_compilable, rounding_of, score
from subwindow.search.rounding import Rounding, bar_despite
from subwindow.search.space import BoxSpace, allows

# The best box, its score, and how many boxes were scored.
Result = tuple[Box, float, int]
NOTHING: Result = (0, 0, 0, 0), -math.inf, 0


def slide(quality: Bounded, size: Size, windows: Iterable[tuple[Size, Size]]) -> Result:
    """Move windows, each a size and a stride, across the map."""
    one_window = _compiled_slide if is_compilable(quality) else _slide
    result, rounding = NOTHING, rounding_of(quality)
    for window, stride in windows:
        result = one_window(quality, rounding, size, window, stride, result)
    return result


@jitable
def _slide(
    quality: Bounded, rounding: Rounding, size: Size, window: Size, stride: Size, result: Result
) -> Result:
    best, highest, count = result
    bar = bar_despite(highest, rounding)
    for y in range(0, size[1] - window[1] + 1, stride[1]):
        for x in range(0, size[0] - window[0] + 1, stride[0]):
            box = x, y, x + window[0], y + window[1]
            value, count = score(quality, box, bar), count + 1
            if value > bar:
                best, highest, bar = box, value, bar_despite(value, rounding)
    return best, highest, count


@kernel
def _compiled_slide(
    quality: Bounded, rounding: Rounding, size: Size, window: Size, stride: Size, result: Result
) -> Result:
    return _slide(quality, rounding, size, window, stride, result)


def climb(quality: Bounded, space: BoxSpace, start: Box) -> Result:
    """Take the best step of a side or of the whole box, halving the step when none helps."""
    return (_compiled_climb if is_compilable(quality) else _climb)(quality, space, start)


# How each coordinate moves: a side alone, the whole box, or all sides outwards.
_MOVES = (
    (1, 0, 0, 0),
    (0, 1, 0, 0),
    (0, 0, 1, 0),
    (0, 0, 0, 1),
    (1, 0, 1, 0),
    (0, 1, 0, 1),
    (-1, -1, 1, 1),
)


@jitable
def _climb(quality: Bounded, space: BoxSpace, best: Box) -> Result:
    highest, count = score(quality, best, -math.inf), 1
    step = max(1, max(space.size) // 8)
    while step > 0:
        (x0, y0, x1, y1), before = best, highest
        for a, b, c, d in _MOVES:
            for by in (-step, step):
                box = x0 + a * by, y0 + b * by, x1 + c * by, y1 + d * by
                if allows(space, box):
                    value, count = score(quality, box, highest), count + 1
                    if value > highest:
                        best, highest = box, value
        if not highest > before:
            step //= 2
    return best, highest, count


@kernel
def _compiled_climb(quality: Bounded, space: BoxSpace, start: Box) -> Result:
    return _climb(quality, space, start)
