"""Exhaustive search, sliding windows and gradient ascent, on any quality, for comparison.

Each takes the constraints of `best_box` and returns a `Match`, whose ``evaluations`` counts the
boxes scored. Only the exhaustive search proves anything; the others have an infinite gap.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from subwindow.quality.base import BaseQuality
from subwindow.quality.sum import as_quality
from subwindow.search.baselines import Result, climb, slide
from subwindow.search.boxset import Box, Size
from subwindow.search.budget import Match
from subwindow.search.limits import Limits, allowed_sizes, allowed_widths, limits_for
from subwindow.search.space import BoxSpace, allows


def exhaustive(quality: Any, **constraints: Any) -> Match:
    """Score every allowed box."""
    quality = as_quality(quality)
    windows = ((size, (1, 1)) for size in allowed_sizes(limits_for(quality.size, **constraints)))
    return _match(quality, slide(quality.bounded(), quality.size, windows), 0.0)


def sliding_window(
    quality: Any,
    *,
    scales: Sequence[float] | None = None,
    aspects: Sequence[float] = (0.5, 1, 2),
    stride: int | None = None,
    **constraints: Any,
) -> Match:
    """Score windows of a few shapes on a grid.

    Parameters
    ----------
    scales : sequence of numbers, optional
        Square roots of the windows' areas. By default the map's, then down to a sixteenth of
        that, by factors of 1.2.
    aspects : sequence of numbers
    stride : int, optional
        By default an eighth of the window's width and height.
    """
    quality = as_quality(quality)
    if scales is None:
        scales = [math.sqrt(math.prod(quality.size)) / 1.2**step for step in range(16)]
    if min(*scales, *aspects, 1 if stride is None else stride) <= 0:
        raise ValueError("scales, aspects and stride must be positive")
    shapes = dict.fromkeys(_shapes(limits_for(quality.size, **constraints), scales, aspects))
    if not shapes:
        raise ValueError("no window of these scales and aspects fits the map and the constraints")
    windows = (((w, h), (stride or max(1, w // 8), stride or max(1, h // 8))) for w, h in shapes)
    return _match(quality, slide(quality.bounded(), quality.size, windows), math.inf)


def gradient_ascent(quality: Any, *, start: Box | None = None, **constraints: Any) -> Match:
    """Improve a box step by step, to a local maximum. It starts by default at the centre."""
    quality = as_quality(quality)
    (width, height), limits = quality.size, limits_for(quality.size, **constraints)
    if start is None:
        heights = sorted(range(1, height + 1), key=lambda h: abs(2 * h - height))
        spans = ((h, *allowed_widths(limits, (h, h))) for h in heights)
        h, least, most = next(span for span in spans if span[1] <= span[2])
        w = min(max(width // 2, least), most)
        start = (width - w) // 2, (height - h) // 2, (width + w) // 2, (height + h) // 2
    space = BoxSpace(quality.size, limits)
    x0, y0, x1, y1 = map(int, start)
    if not allows(space, (x0, y0, x1, y1)):
        raise ValueError(f"start {start} is outside the map or does not meet the constraints")
    return _match(quality, climb(quality.bounded(), space, (x0, y0, x1, y1)), math.inf)


def _shapes(limits: Limits, scales: Sequence[float], aspects: Sequence[float]) -> Iterator[Size]:
    for scale in scales:
        for aspect in aspects:
            width, height = round(scale * aspect**0.5), round(scale / aspect**0.5)
            least, most = allowed_widths(limits, (height, height))
            if least <= width <= most:
                yield width, height


def _match(quality: BaseQuality, result: Result, gap: float) -> Match:
    box, score, count = result
    if score == -math.inf:
        raise ValueError("every box that was tried holds a forbidden (-inf) cell")
    return Match(box, quality.score(box), gap, count)
