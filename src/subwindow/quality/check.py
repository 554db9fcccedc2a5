"""Testing a bound on random sets of boxes."""

import math
import random
from collections.abc import Iterator
from itertools import product
from typing import Any

from subwindow.quality.sum import as_quality
from subwindow.search.boxset import Box, BoxSet, Range
from subwindow.search.dispatch import rounding_of
from subwindow.search.limits import limits_for
from subwindow.search.linking import link
from subwindow.search.rounding import exceeds
from subwindow.search.space import BoxSpace, restrict

BOXES_PER_SET = 16  # drawn at random, besides the set's extremes


def check_bound(quality: Any, sets: int = 1000, *, seed: int = 0) -> None:
    """Compare the bound of random sets, small ones first, with the scores of boxes in them.

    Raises a ValueError with a counterexample if it finds one. Passing is evidence, not proof.
    """
    quality = as_quality(quality)
    bounded, rng = link(quality.bounded()), random.Random(seed)
    space, rounding = BoxSpace(quality.size, limits_for(quality.size)), rounding_of(bounded)
    for trial in range(sets):
        longest = int(max(quality.size) ** ((trial + 1) / sets))
        (x0, x1), (y0, y1) = (_random_ranges(rng, side, longest) for side in quality.size)
        boxes = restrict(space, BoxSet(x0, y0, x1, y1))
        bound = bounded.bound(boxes, -math.inf)
        for box in dict.fromkeys(_samples(rng, boxes)):
            score = quality.score(box)
            if math.isnan(score) or math.isnan(bound) or exceeds(score, bound, rounding):
                raise ValueError(
                    f"the bound is wrong: it gives {bound} for {boxes}, "
                    f"but box {box} in that set scores {score}"
                )


def _random_ranges(rng: random.Random, side: int, longest: int) -> tuple[Range, Range]:
    """Ranges for the start and the end of a side, around a pair that is in order."""
    start, end = sorted(rng.sample(range(side + 1), 2))
    if rng.random() < 0.25:  # thin boxes, whose sets have no smallest box, are easily forgotten
        end = min(end, start + rng.randint(1, longest))

    def around(value: int, low: int, high: int) -> Range:
        return max(low, value - rng.randint(0, longest)), min(high, value + rng.randint(0, longest))

    return around(start, 0, side - 1), around(end, 1, side)


def _samples(rng: random.Random, boxes: BoxSet) -> Iterator[Box]:
    drawn = ([rng.randint(*span) for span in boxes] for _ in range(BOXES_PER_SET))
    for x0, y0, x1, y1 in (*product(*boxes), *drawn):
        if x0 < x1 and y0 < y1:
            yield x0, y0, x1, y1
