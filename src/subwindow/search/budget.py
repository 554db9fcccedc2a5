"""Running a search in slices, so that Ctrl-C and budgets can stop it."""

import math
import time
from dataclasses import dataclass
from typing import Protocol

from subwindow.search.boxset import Box

# A gap of 0 means that no box beats the result by more than this share of its score.
TOLERANCE = 1e-12
SLICE_SECONDS = 0.05
# Past its budget, a search goes on until it has a box. But there may be none above a floor.
GRACE = 4096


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
    """A search that can be paused."""

    box: Box | None
    """The best box so far."""
    score: float
    """Its score; until there is one, the score that a box has to beat."""
    ceiling: float
    """No box left to examine scores higher. It is ``-inf`` once the search is over."""
    evaluations: int
    first_slice: int
    """A number of evaluations that is sure to be quick."""

    def advance(self, evaluations: int) -> None:
        """Go on for about this many evaluations. Raises MemoryError if it cannot."""


@dataclass(frozen=True, slots=True)
class Budget:
    """When to stop a search that has a box but no proof yet."""

    evaluations: float = math.inf
    seconds: float = math.inf

    def spend(self, search: Search) -> None:
        """Advance the search until it ends or the budget does."""
        pace = search.first_slice
        search.advance(int(pace if pace < self.evaluations else max(1, self.evaluations)))
        if search.ceiling == -math.inf:
            return
        start = now = time.perf_counter()  # only now, as the first slice may have compiled
        while search.ceiling > -math.inf:
            evaluations, seconds = self.evaluations - search.evaluations, start + self.seconds - now
            may_stop = search.box or (search.score > -math.inf and search.evaluations > GRACE)
            if may_stop and (evaluations <= 0 or seconds <= 0):
                return
            pace = int(min(pace, evaluations if evaluations >= 1 else 1 + search.evaluations // 8))
            search.advance(pace)
            before, now = now, time.perf_counter()
            target = min(SLICE_SECONDS, max(seconds / 2, SLICE_SECONDS / 50))
            pace = max(1, int(pace * min(4, target / (now - before + 1e-9))))
