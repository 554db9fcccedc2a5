"""The boxes that touch a taken box, searched so that the work for one result serves the next."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from subwindow.search.boxset import Box
from subwindow.search.dispatch import Bounded, rounding_of
from subwindow.search.linking import link
from subwindow.search.loop import BranchAndBound
from subwindow.search.rounding import bar_despite
from subwindow.search.space import BoxSpace

Boxes = NDArray[np.int64]

TURN = 2048  # evaluations, after which another loop may have the lead
MAX_KEPT = 2**22  # evaluations, past which a loop saves memory, and starts again for the next box


class Touching:
    """A `Search` with a loop for each taken box. The one with the highest bound goes on.

    Taking a box only takes boxes away, so all bounds stay true. The loops therefore keep the sets
    that the best box beats, down to the ``floor``, for when that box has been taken.
    """

    first_slice = TURN
    box: Box | None

    def __init__(self, quality_for: Callable[[Boxes], Bounded], floor: float) -> None:
        """``quality_for`` is given an array that is kept up to date with the taken boxes."""
        self._quality_for, self._floor, self._taken = quality_for, floor, np.zeros((0, 4), np.int64)
        self._loops: dict[int, BranchAndBound] = {}
        self._ceilings: list[float] = []

    def resume(self, space: BoxSpace, score: float, box: Box | None) -> None:
        """Look for a box that beats this one, now that the space has more taken."""
        if len(space.taken) > len(self._taken):  # with empty boxes to spare, as linking is slow
            self._taken = np.zeros((2 * len(space.taken) + 4, 4), np.int64)
            self._quality = link(self._quality_for(self._taken))
        self._taken[: len(space.taken)], self._space = space.taken, space
        self.box, self.score, self.ceiling, self.evaluations = box, score, math.inf, 0
        self._ceilings += [math.inf] * (len(space.taken) - len(self._ceilings))
        for number in [number for number, loop in self._loops.items() if loop.keep > self._floor]:
            self._ceilings[number] = math.inf
            del self._loops[number]

    def advance(self, evaluations: int) -> None:
        stop, rounding = self.evaluations + evaluations, rounding_of(self._quality)
        while (highest := max(self._ceilings)) > bar_despite(self.score, rounding):
            self.ceiling = highest
            if self.evaluations >= stop:
                return
            self._advance(self._ceilings.index(highest), min(TURN, stop - self.evaluations))
        self.ceiling = -math.inf

    def _advance(self, number: int, evaluations: int) -> None:
        space = self._space._replace(must_touch=number)
        if number not in self._loops:
            self._loops[number] = BranchAndBound(self._quality, space, keep=self._floor)
        loop = self._loops[number]
        before = loop.evaluations
        loop.keep = math.inf if before > MAX_KEPT else loop.keep
        loop.resume(self._quality, space, self.score, self.box)
        loop.advance(evaluations)
        self.evaluations += loop.evaluations - before
        self.box, self.score, self._ceilings[number] = loop.box, loop.score, loop.highest_bound
