"""The best boxes of a plain sum: which engine finds them, and what rounding leaves unproven."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.quality.integral import Integrals, integrate
from subwindow.quality.maps import finest_of, reject_non_finite, rounded_up
from subwindow.quality.overlap import Overlapping
from subwindow.search import loop
from subwindow.search.borders import trim_borders
from subwindow.search.budget import UNLIMITED, Budget, Outcome
from subwindow.search.rounding import NEGLIGIBLE, ROUNDING, TOLERANCE, Rounding, is_negligible
from subwindow.search.space import BoxSpace
from subwindow.search.sweep.engine import Sweep
from subwindow.search.touching import Touching

LAST_EXACT_INTEGER = 2**52  # up to which floats hold every integer, and its half
# A cell that is raised by this share makes up for the rounding of any sum that it is in.
INFLATION = 2 * TOLERANCE
_MAGNIFICATION = 2.0**64  # lifts the smallest floats to where they can be halved


def exact_sum(cells: NDArray[Any], constant: float) -> float:
    """The sum of some cells and a constant, even if huge ones cancel."""
    total = float(cells.sum(dtype=np.float64)) + constant
    most = max(float(cells.max()) * cells.size, constant)
    if not math.isfinite(total) or ROUNDING * most <= NEGLIGIBLE * abs(total):
        return total
    values = cells[cells != 0].tolist()
    if cells.dtype.kind == "f":
        return math.fsum([*values, constant])
    return float(sum(values) + int(constant)) + math.fmod(constant, 1)


class SumSearch:
    """The searches of one call, on the cells as they are at that time."""

    _touching: Touching | None = None

    def __init__(
        self, cells: NDArray[Any], constant: float, budget: Budget | None, floor: float
    ) -> None:
        self._cells, self._constant = cells, constant
        self._scores = cells if cells.itemsize == 1 else rounded_up(cells)  # or four times the size
        self._budget, self._floor = budget, floor
        self._integers = cells.dtype.kind != "f"

    @cached_property
    def _integrals(self) -> Integrals:
        return integrate(self._scores, self._constant)

    @cached_property
    def _loop_budget(self) -> Budget:
        return self._budget or loop.DEFAULT_BUDGET.from_now()

    def by_sweep(self, space: BoxSpace) -> Iterator[Outcome]:
        """The sweep settles the boxes that avoid all taken ones, and the loop those that do not."""
        tolerance = 0.0 if self._integers else TOLERANCE
        sweep = Sweep(self._scores, self._constant, space.limits, self._floor, tolerance)
        previous = None
        while True:
            try:
                outcome = (self._budget or UNLIMITED).spend(sweep)
            except FloatingPointError:
                reject_non_finite(self._scores)
            if not self._is_negligible(sweep.error, outcome.score):
                outcome = self._with_rounding_counted(outcome, space)
            if previous and space.max_overlap > 0:
                outcome = self._with_overlapping_boxes(outcome, previous, space)
            previous = outcome = self._finished(outcome, space)
            yield outcome
            if outcome.box is None:
                return
            sweep.forbid(outcome.box)
            space = space.without(outcome.box)

    def by_textbook(self, space: BoxSpace) -> Iterator[Outcome]:
        """The original algorithm: the loop, with the textbook bound alone."""
        integrals = self._integrals._replace(tight=False)
        while True:
            search = loop.BranchAndBound(integrals, space, self._floor)
            outcome = self._finished(self._scored(self._loop_budget.spend(search)), space)
            yield outcome
            if outcome.box is None:
                return
            space = space.without(outcome.box)

    def _with_overlapping_boxes(
        self, apart: Outcome, previous: Outcome, space: BoxSpace
    ) -> Outcome:
        ceiling = max(previous.score, previous.ceiling)  # what is allowed now was allowed then
        if apart.box and self._budget and self._budget.is_spent(apart):
            return apart._replace(ceiling=ceiling)
        if self._touching is None:
            bounded = partial(Overlapping, self._integrals, space.max_overlap)
            self._touching = Touching(bounded, self._floor)
        self._touching.resume(space, apart.score, apart.box)
        outcome = self._scored(self._loop_budget.spend(self._touching, apart))
        return outcome._replace(ceiling=min(outcome.ceiling, ceiling))

    def _is_negligible(self, error: float, score: float) -> bool:
        if error <= NEGLIGIBLE * abs(score):
            return True  # and spares the pass over the map
        finest = 1.0 if self._integers else finest_of(self._scores)
        return is_negligible(Rounding(error, finest), score)

    def _with_rounding_counted(self, outcome: Outcome, space: BoxSpace) -> Outcome:
        """Sweep again with every cell inflated. No true sum is above the best of those."""
        outcome = self._scored(outcome)
        scale = _MAGNIFICATION if float(self._scores.max()) < 1e250 else 1.0
        with np.errstate(over="ignore"):  # to -inf, of cells that are far below the score
            inflated = np.multiply(self._scores, scale, dtype=np.float64)
        inflated *= np.where(inflated > 0, 1 + INFLATION, 1 - INFLATION)
        for x0, y0, x1, y1 in space.taken:
            inflated[y0:y1, x0:x1] = -np.inf
        sweep = Sweep(inflated, 0.0, space.limits, (outcome.score - self._constant) * scale)
        again = (self._budget or UNLIMITED).spend(sweep, outcome._replace(ceiling=-math.inf))
        ceiling = max(again.score, again.ceiling) / scale + self._constant
        rival = self._scored(again) if again.box else outcome
        best = rival if rival.score > outcome.score else outcome
        if again.ceiling == -math.inf and self._is_negligible(ceiling - best.score, best.score):
            ceiling = -math.inf
        warning = (
            outcome.warning if self._budget else "huge cells cancel, and rounding hides the rest"
        )
        return Outcome(best.box, best.score, ceiling, again.evaluations, again.seconds, warning)

    def _scored(self, outcome: Outcome) -> Outcome:
        """With the score from the cells themselves."""
        if outcome.box is None:
            return outcome
        x0, y0, x1, y1 = outcome.box
        return outcome._replace(score=exact_sum(self._cells[y0:y1, x0:x1], self._constant))

    def _finished(self, outcome: Outcome, space: BoxSpace) -> Outcome:
        """Without blank borders, and with a gap where floats cannot tell integers apart."""
        if outcome.box is None:
            return outcome
        box = trim_borders(self._scores, space, outcome.box)
        if self._integers and abs(outcome.score - self._constant) >= LAST_EXACT_INTEGER:
            ceiling = outcome.score + NEGLIGIBLE * abs(outcome.score - self._constant)
            outcome = self._scored(outcome)._replace(ceiling=max(outcome.ceiling, ceiling))
        return outcome if box == outcome.box else Outcome(box, *outcome[1:])
