"""Efficient Subwindow Search: branch and bound over all boxes, for any quality."""

import math
from typing import NamedTuple

from subwindow._util.jit import jitable, kernel
from subwindow.search.boxset import Box, BoxSet, split, spread
from subwindow.search.budget import TOLERANCE
from subwindow.search.dispatch import Bounded, bound, is_compilable, score
from subwindow.search.queue import Queue, peek, pop, push
from subwindow.search.space import BoxSpace, all_boxes, restrict

# Best-first search meets its first box last. So now and then a dive follows the better half down
# to a box, which ends the search on plateaus and leaves an answer if the budget runs out.
DIVE_INTERVAL = 1024
DIVE_DEPTH = 128  # more than the splits from the largest set to one box
# A box may exceed a bound by this share, as rounding, before the bound is called wrong.
LENIENCE = 1e-9


class Best(NamedTuple):
    box: Box
    score: float
    ceiling: float  # the lowest bound of the sets that held the box
    rounding: float  # a lead of less than this is no lead


@jitable
def branch_and_bound(
    quality: Bounded,
    space: BoxSpace,
    queue: Queue,
    best: Best,
    evaluations: int,
    stop: int,
    dive: bool,
) -> tuple[Box, float, float, int]:
    """Split the most promising set until none can beat the best box, or it is time to pause."""
    if evaluations == 0:
        ceiling, boxes, best = _examine(quality, space, all_boxes(space), math.inf, best)
        push(queue, ceiling, boxes)
        evaluations = 1
    while evaluations < stop and 0 < queue.length[0] < len(queue.bounds) - DIVE_DEPTH:
        ceiling, boxes = pop(queue)
        if not _beats(ceiling, best):
            queue.length[0] = 0
        diving = dive and (evaluations % DIVE_INTERVAL == 1 or best.score == -math.inf)
        while _beats(ceiling, best):
            first, second = split(boxes)
            high, better, best = _examine(quality, space, first, ceiling, best)
            low, worse, best = _examine(quality, space, second, ceiling, best)
            evaluations += 2
            if high < low:
                high, better, low, worse = low, worse, high, better
            if _beats(low, best):
                push(queue, low, worse)
            if not diving and _beats(high, best):
                push(queue, high, better)
                break
            ceiling, boxes = high, better
    return best.box, best.score, best.ceiling, evaluations


@jitable
def _examine(
    quality: Bounded, space: BoxSpace, boxes: BoxSet, ceiling: float, best: Best
) -> tuple[float, BoxSet, Best]:
    """Bound the allowed boxes of a set or, if there is just one, score it and keep the better."""
    boxes = restrict(space, boxes)
    if spread(boxes) < 0 or _is_contradiction(best):
        return -math.inf, boxes, best
    if spread(boxes) == 0:
        value = score(quality, boxes.largest, best.score)
    else:
        value = bound(quality, boxes, best.score)
        if not math.isnan(value):
            return min(value, ceiling), boxes, best
    if not value <= best.score:
        best = Best(boxes.largest, value, ceiling, best.rounding)
    return -math.inf, boxes, best


@jitable
def _beats(value: float, best: Best) -> bool:
    return value > best.score and value - best.score >= TOLERANCE * abs(best.score) + best.rounding


@jitable
def _is_contradiction(best: Best) -> bool:
    return not best.score < math.inf or exceeds(best.score, best.ceiling, best.rounding)


@jitable
def exceeds(value: float, ceiling: float, rounding: float) -> bool:
    """Whether a score is above its bound by more than rounding explains."""
    return value > ceiling and value - ceiling > LENIENCE * abs(value) + rounding


@kernel
def _compiled_branch_and_bound(
    quality: Bounded,
    space: BoxSpace,
    queue: Queue,
    best: Best,
    evaluations: int,
    stop: int,
    dive: bool,
) -> tuple[Box, float, float, int]:
    return branch_and_bound(quality, space, queue, best, evaluations, stop, dive)


class BranchAndBound:
    """A `Search` for the best box that scores above ``floor``.

    ``rounding`` is the absolute error that the quality's bounds may carry. ``box`` is one that is
    known to score ``floor``, and stands if none beats it.
    """

    first_slice = 64

    def __init__(
        self,
        quality: Bounded,
        space: BoxSpace,
        floor: float = -math.inf,
        rounding: float = 0.0,
        box: Box | None = None,
    ) -> None:
        self._quality, self._space, self._queue = quality, space, Queue.empty()
        self._loop = _compiled_branch_and_bound if is_compilable(quality) else branch_and_bound
        self._best = Best(box or (0, 0, 0, 0), float(floor), math.inf, float(rounding))
        self.box = box
        self.score, self.ceiling, self.evaluations = self._best.score, math.inf, 0

    @property
    def leader(self) -> BoxSet:
        """The set with the highest bound, while the search goes on."""
        return peek(self._queue)[1] if self.evaluations else all_boxes(self._space)

    def advance(self, evaluations: int, dive: bool = True) -> None:
        if self._queue.length[0] >= len(self._queue.bounds) - DIVE_DEPTH:
            self._queue = self._queue.grown()
        stop = self.evaluations + evaluations
        box, value, ceiling, self.evaluations = self._loop(
            self._quality, self._space, self._queue, self._best, self.evaluations, stop, dive
        )
        best = Best(box, value, ceiling, self._best.rounding)
        if not best.score < math.inf:
            raise ValueError(f"the score or the bound is {best.score} at box {best.box}")
        if _is_contradiction(best):
            raise ValueError(
                f"the bound is wrong: box {best.box} scores {best.score}, but a set that holds it "
                f"was bounded by {best.ceiling}; check_bound shows such a set"
            )
        self._best, self.score = best, float(best.score)
        self.box = best.box if best.box[3] > 0 else None
        highest = float(self._queue.bounds[0]) if self._queue.length[0] else -math.inf
        self.ceiling = highest if _beats(highest, best) else -math.inf
