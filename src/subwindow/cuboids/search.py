"""Branch and bound on a cuboid's first and last slice. Given those, the sweep finds the rest.

The *pair* ``(first, last)`` is the set of cuboids with those slices. Every bound cuts the sum of a
pair's slices into parts, and lets each part choose its own box, which can only raise the total.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.cuboids.volume import BAND, Cuboid, Map, Slices
from subwindow.search.boxset import Range
from subwindow.search.budget import UNLIMITED, Outcome
from subwindow.search.limits import limits_for
from subwindow.search.rounding import TOLERANCE, bar_above
from subwindow.search.sweep.engine import Sweep

Indices = NDArray[np.intp]
Steps = Iterator[bool]  # a step for each search of a map
UNUSUAL = 1.5  # times the median gain, from which a slice is likely to hold an object


class CuboidSearch:
    """A `Search` for the cuboid with the largest sum. An evaluation is one search of a map."""

    first_slice = 1
    box: Any  # a Cuboid, or None
    evaluations: int
    _steps: Steps

    def __init__(
        self, slices: Slices, least: tuple[int, ...], most: tuple[int, ...], floor: float
    ) -> None:
        self._slices, self._floor = slices, floor
        self._limits = limits_for(slices.size, (least[0], least[1]), (most[0], most[1]))
        self._tolerance = 0.0 if slices.are_integers else TOLERANCE
        every = np.arange(len(slices))
        self._depths = every - every[:, None] + 1
        is_allowed = (least[2] <= self._depths) & (self._depths <= most[2])
        self._bounds = np.where(is_allowed, math.inf, -math.inf)
        # The most that each slice and band adds: for now, as if all its voxels were the highest.
        self._gains: dict[Range, float] = {}
        for end, highest in enumerate(slices.highest.tolist(), 1):
            self._gains[end - 1, end] = highest * math.prod((most if highest > 0 else least)[:2])
            if end % BAND == 0:
                self._gains[end - BAND, end] = math.inf
        self._rough = set(self._gains)
        self._restart()

    def forbid(self, cuboid: Cuboid) -> None:
        """Start again without a cuboid's voxels. That lowers scores, so all bounds still hold."""
        self._slices.take(cuboid)
        self._rough |= {span for span in self._gains if span[0] < cuboid[5] and cuboid[2] < span[1]}
        self._restart()

    def advance(self, evaluations: int) -> None:
        self.evaluations += sum(islice(self._steps, evaluations))
        highest = float(self._bounds.max())
        self.ceiling = highest if highest > self._bar else -math.inf

    @property
    def _bar(self) -> float:
        return bar_above(self.score, self._tolerance)

    def _restart(self) -> None:
        self.box, self.score, self.ceiling, self.evaluations = None, self._floor, math.inf, 0
        self._bound_by_gains()
        self._steps = self._search()

    def _search(self) -> Steps:
        """Bound and solve the block of pairs with the highest bound, and cut it in four."""
        every = np.arange(len(self._slices))
        yield from self._solve_leader(every, every)  # so that a budget has a cuboid to return
        for depth in (1, BAND):
            yield from self._find_gains(depth)
        queue = [(0.0, 0, 0, every, every)]
        while queue:
            *_, firsts, lasts = heapq.heappop(queue)
            yield from self._solve_leader(firsts, lasts)
            is_open = self._block(firsts, lasts) > self._bar
            firsts, lasts = firsts[is_open.any(axis=1)], lasts[is_open.any(axis=0)]
            if is_open.sum() > len(firsts) + len(lasts) and firsts[-1] < lasts[0]:
                yield from self._bound_by_halves(firsts, lasts)
            for tops, bottoms in product(_halved(firsts), _halved(lasts)):
                highest = self._block(tops, bottoms).max(initial=-math.inf)
                if highest > self._bar:
                    heapq.heappush(queue, (-highest, tops[0], bottoms[0], tops, bottoms))

    def _find_gains(self, depth: int) -> Steps:
        """Search each slice, or each band; then the pair whose gains most exceed the usual."""
        spans = [(z, z + depth) for z in range(0, len(self._slices) - depth + 1, depth)]
        for span in filter(self._rough.__contains__, spans):
            self._gains[span] = self._best_box(self._slices.sum(*span)).score
            self._rough.remove(span)
            yield True
        self._bound_by_gains()
        usual = float(np.median([0, *(max(0, self._gains[span]) for span in spans)])) / depth
        excess = self._bounds - UNUSUAL * usual * self._depths
        yield from self._solve(*divmod(int(excess.argmax()), len(excess)))

    def _bound_by_gains(self) -> None:
        """No cuboid gains more from a slice, or from a band, than the best box of that."""
        totals = np.full((len(self._slices) + 1,) * 2, math.inf)  # [end, first]
        np.fill_diagonal(totals, 0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            for (start, end), gain in self._gains.items():
                longer = totals[end, : start + 1]
                np.fmin(longer, totals[start, : start + 1] + gain, out=longer)
        np.minimum(self._bounds, totals[1:, :-1].T, out=self._bounds)

    def _bound_by_halves(self, firsts: Indices, lasts: Indices) -> Steps:
        """A cuboid is its front slices plus half of those that all share, and the like at its back.

        So a search for each first slice and one for each last slice bound all their pairs.
        """
        start, end = int(firsts[-1]) + 1, int(lasts[0])
        half = self._slices.sum(start, end) / 2
        backs, total = [], half.copy()
        for last in lasts.tolist():
            backs.append(self._best_box(self._slices.add(total, end, last + 1)).score)
            end = last + 1
            yield True
        fronts, harmless = [], self.score - max(*backs, 0.0)
        for first in firsts[::-1].tolist():
            fronts.append(self._best_box(self._slices.add(half, first, start), harmless).score)
            start = first
            yield True
        with np.errstate(over="ignore"):
            halves = np.add.outer(fronts[::-1], backs)
        self._bounds[firsts[:, None], lasts] = np.minimum(self._block(firsts, lasts), halves)

    def _solve_leader(self, firsts: Indices, lasts: Indices) -> Steps:
        row, column = divmod(int(self._block(firsts, lasts).argmax()), len(lasts))
        return self._solve(int(firsts[row]), int(lasts[column]))

    def _solve(self, first: int, last: int) -> Steps:
        """Close a pair, if it is open, by finding its best box."""
        if self._bounds[first, last] > self._bar:
            best = self._best_box(self._slices.sum(first, last + 1), self.score)
            if best.box:
                x0, y0, x1, y1 = best.box
                self.box, self.score = (x0, y0, first, x1, y1, last + 1), best.score
            self._bounds[first, last] = best.score
            yield True

    def _best_box(self, scores: Map, floor: float = -math.inf) -> Outcome:
        return UNLIMITED.spend(Sweep(scores, 0.0, self._limits, floor, self._tolerance))

    def _block(self, firsts: Indices, lasts: Indices) -> Map:
        return self._bounds[firsts[:, None], lasts]


def _halved(slices: Indices) -> tuple[Indices, Indices]:
    return slices[: len(slices) // 2], slices[len(slices) // 2 :]
