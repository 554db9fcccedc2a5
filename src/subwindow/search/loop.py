"""Efficient Subwindow Search: branch and bound over all boxes, for any quality."""

import math
from typing import NamedTuple

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Box, BoxSet, spread
from subwindow.search.budget import Budget
from subwindow.search.dispatch import Bounded, bound, rounding_of, score
from subwindow.search.linking import Linked, link
from subwindow.search.queue import Queue, peek, pop, push
from subwindow.search.rounding import Rounding, bar_despite, exceeds
from subwindow.search.space import BoxSpace, all_boxes, divide, restrict

# Best-first search meets its first box last. So now and then a dive follows the better half down
# to a box, which ends the search on plateaus and leaves an answer if the budget runs out.
DIVE_INTERVAL = 1024
DIVE_DEPTH = 128  # more than the splits from the largest set to one box
DEFAULT_BUDGET = Budget(seconds=60, is_default=True)  # as the loop may have to visit every box


class Best(NamedTuple):
    box: Box
    score: float
    bar: float  # what a box or a bound has to exceed to beat it
    ceiling: float  # the lowest bound of the sets that held the box
    rounding: Rounding


@jitable
def branch_and_bound(
    quality: Bounded,
    space: BoxSpace,
    queue: Queue,
    best: Best,
    keep: float,
    evaluations: int,
    stop: int,
    dive: bool,
) -> tuple[Box, float, float, float, int]:
    """Split the most promising set until none can beat the best box, or it is time to pause."""
    if evaluations == 0:
        ceiling, boxes, best = _examine(quality, space, all_boxes(space), math.inf, best)
        push(queue, ceiling, boxes)
        evaluations = 1
    while evaluations < stop and 0 < queue.length[0] < len(queue.bounds) - DIVE_DEPTH:
        if not queue.bounds[0] > best.bar:
            break
        ceiling, boxes = pop(queue)
        is_due = evaluations % DIVE_INTERVAL == 1 or best.score == -math.inf
        diving = dive and (is_due or keep < math.inf)  # a kept set's work is never wasted
        while True:
            first, second = divide(space, boxes)
            high, better, best = _examine(quality, space, first, ceiling, best)
            low, worse, best = _examine(quality, space, second, ceiling, best)
            evaluations += 2
            if high < low:
                high, better, low, worse = low, worse, high, better
            if low > min(best.bar, keep):
                push(queue, low, worse)
            ceiling, boxes = high, better
            if not (diving and ceiling > best.bar):
                break
        if ceiling > min(best.bar, keep):
            push(queue, ceiling, boxes)
    return best.box, best.score, best.bar, best.ceiling, evaluations


@jitable
def _examine(
    quality: Bounded, space: BoxSpace, boxes: BoxSet, ceiling: float, best: Best
) -> tuple[float, BoxSet, Best]:
    """Bound the allowed boxes of a set or, if there is just one, score it and keep the better."""
    boxes = restrict(space, boxes)
    if spread(boxes) < 0 or _is_contradiction(best):
        return -math.inf, boxes, best
    if spread(boxes) == 0:
        value = score(quality, boxes.largest, best.bar)
    else:
        value = bound(quality, boxes, best.bar)
        if not math.isnan(value):
            return min(value, ceiling), boxes, best
    if not value <= best.bar:
        bar = bar_despite(value, best.rounding)
        best = Best(boxes.largest, value, bar, ceiling, best.rounding)
    return value, boxes, best


@jitable
def _is_contradiction(best: Best) -> bool:
    return not best.score < math.inf or exceeds(best.score, best.ceiling, best.rounding)


@lean_kernel
def _compiled_branch_and_bound(
    quality: Bounded,
    space: BoxSpace,
    queue: Queue,
    best: Best,
    keep: float,
    evaluations: int,
    stop: int,
    dive: bool,
) -> tuple[Box, float, float, float, int]:
    return branch_and_bound(quality, space, queue, best, keep, evaluations, stop, dive)


class BranchAndBound:
    """A `Search` for the best box that scores above ``floor``.

    ``box`` is one that is known to score ``floor``, and stands if none beats it. Sets with a bound
    above ``keep`` stay in the queue even if the best box beats them.
    """

    first_slice = 64
    box: Box | None

    def __init__(
        self,
        quality: Bounded,
        space: BoxSpace,
        floor: float = -math.inf,
        box: Box | None = None,
        keep: float = math.inf,
    ) -> None:
        self._queue, self.keep, self.evaluations = Queue.empty(), keep, 0
        self.resume(quality, space, floor, box)

    def resume(self, quality: Bounded, space: BoxSpace, score: float, box: Box | None) -> None:
        """Go on with the same queue, to beat a score that this box, if any, is known to have."""
        self._quality, self._space = link(quality), space
        is_compiled = isinstance(self._quality, Linked)
        self._loop = _compiled_branch_and_bound if is_compiled else branch_and_bound
        self.box, self.score, self.ceiling = box, float(score), math.inf
        rounding = rounding_of(quality)
        bar = bar_despite(self.score, rounding)
        self._best = Best(box or (0, 0, 0, 0), self.score, bar, math.inf, rounding)

    @property
    def highest_bound(self) -> float:
        return float(self._queue.bounds[0]) if self._queue.length[0] else -math.inf

    @property
    def leader(self) -> BoxSet:
        """The set with the highest bound, while the search goes on."""
        return peek(self._queue)[1] if self.evaluations else all_boxes(self._space)

    def advance(self, evaluations: int, dive: bool = True) -> None:
        if self._queue.length[0] >= len(self._queue.bounds) - DIVE_DEPTH:
            self._queue = self._queue.grown()
        stop = self.evaluations + evaluations
        box, value, bar, ceiling, self.evaluations = self._loop(
            self._quality,
            self._space,
            self._queue,
            self._best,
            self.keep,
            self.evaluations,
            stop,
            dive,
        )
        best = Best(box, value, bar, ceiling, self._best.rounding)
        if not best.score < math.inf:
            raise ValueError(f"the score or the bound is {best.score} at box {best.box}")
        if _is_contradiction(best):
            raise ValueError(
                f"the bound is wrong: box {best.box} scores {best.score}, but a set that holds it "
                f"was bounded by {best.ceiling}; check_bound shows such a set"
            )
        self._best, self.score = best, float(best.score)
        self.box = best.box if best.box[3] > 0 else None
        self.ceiling = self.highest_bound if self.highest_bound > best.bar else -math.inf
