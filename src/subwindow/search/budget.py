"""Running a search in slices, so that Ctrl-C and budgets can stop it."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from subwindow.search.boxset import Box

SLICE_SECONDS = 0.05
# Past its budget, a search goes on until it has a box. But there may be none above a floor.
GRACE = 4096
OVERTIME = 3  # seconds past a deadline, in which further boxes are still given, unproven


@dataclass(frozen=True, slots=True)
class Match:
    """A box that a search found.

    Attributes
    ----------
    box : (x0, y0, x1, y1)
        Half-open, so ``image[y0:y1, x0:x1]`` is its content.
    score : float
    gap : float
        No allowed box scores more than ``score + gap``, so 0 proves this one the best.
    evaluations : int
        How many bounds the search computed.
    """

    box: Box
    score: float
    gap: float
    evaluations: int


class Search(Protocol):
    """A search that can be paused. Both engines, `BranchAndBound` and `Sweep`, are one."""

    box: Box | None
    """The best box so far."""
    score: float
    """Its score; until there is one, the floor that a box has to beat."""
    ceiling: float
    """No box left to examine scores higher. It is ``-inf`` once the search is over."""
    evaluations: int
    first_slice: int
    """A number of evaluations that is sure to be quick."""

    def advance(self, evaluations: int) -> None:
        """Go on for about this many evaluations. Raises MemoryError if it cannot."""


class Outcome(NamedTuple):
    """Where the search for one box ended. The first four fields are those of a `Search`."""

    box: Box | None
    score: float
    ceiling: float
    evaluations: int
    seconds: float = 0.0
    warning: str = ""  # why it has no proof, if the caller would not expect that


@dataclass(frozen=True, slots=True)
class Budget:
    """When to stop a search that has a box but no proof yet."""

    evaluations: float = math.inf
    seconds: float = math.inf
    is_default: bool = False  # a caller who set no budget does not look for a gap
    deadline: float = math.inf  # by `time.perf_counter`

    def from_now(self) -> "Budget":
        """The same seconds for all searches together, and not for each."""
        return replace(self, deadline=time.perf_counter() + self.seconds)

    def spend(self, search: Search, earlier: Outcome | None = None) -> Outcome:
        """Advance the search until it ends or the budget does.

        ``earlier`` is a search of other boxes for the same result. The two share the budget.
        """
        _, _, ceiling, evaluations, seconds, warning = earlier or _NOTHING_YET
        left = self.seconds - seconds
        if self.deadline < math.inf:
            left = self.deadline - time.perf_counter()
        try:
            if left > -OVERTIME or self.deadline == math.inf:
                seconds += _run(search, self.evaluations - evaluations, left)
        except MemoryError:
            if search.box is None and search.score == -math.inf:
                raise MemoryError("the search ran out of memory before it found any box") from None
            warning = "the search used up its memory"
        if search.ceiling > -math.inf:
            ceiling, warning = max(ceiling, search.ceiling), warning or self._warning(search)
        evaluations += search.evaluations
        return Outcome(search.box, search.score, ceiling, evaluations, seconds, warning)

    def is_spent(self, outcome: Outcome) -> bool:
        return outcome.evaluations >= self.evaluations or outcome.seconds >= self.seconds

    def _warning(self, unfinished: Search) -> str:
        if self.is_default:
            return f"the search used up its default {self.seconds:g} s (see max_seconds)"
        return "" if unfinished.box else "the search used up its budget"  # and has no gap to show


_NOTHING_YET = Outcome(None, -math.inf, -math.inf, 0)
UNLIMITED = Budget()


def _run(search: Search, evaluations: float, seconds: float) -> float:
    """Advance in slices that adapt to the search's pace. Returns the seconds that they took."""
    pace = search.first_slice
    search.advance(int(pace if pace < evaluations else max(1, evaluations)))
    if search.ceiling == -math.inf:
        return 0.0
    start = now = time.perf_counter()  # only now, as the first slice may have compiled
    while search.ceiling > -math.inf:
        left, seconds_left = evaluations - search.evaluations, start + seconds - now
        may_stop = search.box or (search.score > -math.inf and search.evaluations > GRACE)
        if may_stop and (left <= 0 or seconds_left <= 0):
            break
        pace = int(min(pace, left if left >= 1 else 1 + search.evaluations // 8))
        search.advance(pace)
        before, now = now, time.perf_counter()
        target = min(SLICE_SECONDS, max(seconds_left / 2, SLICE_SECONDS / 50))
        pace = max(1, int(pace * min(4, target / (now - before + 1e-9))))
    return now - start
