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

from subwindow.cuboids.volume import Cuboid, Map, Slices
from subwindow.search.budget import UNLIMITED, Outcome
from subwindow.search.limits import limits_for
from subwindow.search.rounding import TOLERANCE, bar_above
from subwindow.search.sweep.engine import Sweep

Indices = NDArray[np.intp]
Steps = Iterator[bool]  # a step for each search of a map


class CuboidSearch:
    """A `Search` for the cuboid with the largest sum. An evaluation is one search of a map."""

    first_slice = 1
    box: Any  # a Cuboid, or None

    def __init__(
        self, slices: Slices, least: tuple[int, ...], most: tuple[int, ...], floor: float
    ) -> None:
        self._slices, self._floor = slices, floor
        self._limits = limits_for(slices.size, (least[0], least[1]), (most[0], most[1]))
        self._tolerance = 0.0 if slices.are_integers else TOLERANCE
        self._depths = least[2], most[2]
        self._bounds = np.full((len(slices), len(slices)), math.inf)
        # The most that each slice adds: for now, as if all its voxels were the highest.
        areas = np.where(slices.highest > 0, most[0] * most[1], least[0] * least[1])
        with np.errstate(over="ignore"):
            self._gains = slices.highest * areas
        self._is_rough = np.ones(len(slices), bool)
        self._restart()

    def forbid(self, cuboid: Cuboid) -> None:
        """Start again without a cuboid's voxels. That lowers scores, so all bounds still hold."""
        self._slices.take(cuboid)
        self._is_rough[cuboid[2] : cuboid[5]] = True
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
        for z in np.flatnonzero(self._is_rough).tolist():
            self._gains[z] = self._best_box(self._slices.sum(z, z + 1)).score
            self._is_rough[z] = False
            yield True
        self._bound_by_gains()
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

    def _bound_by_gains(self) -> None:
        """No cuboid gains more from a slice than that slice's best box."""
        with np.errstate(over="ignore"):
            totals = np.triu(np.broadcast_to(self._gains, self._bounds.shape)).cumsum(axis=1)
        every = np.arange(len(totals))
        depths = every - every[:, None] + 1
        totals[(depths < self._depths[0]) | (depths > self._depths[1])] = -math.inf
        np.minimum(self._bounds, totals, out=self._bounds)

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
        """Close the pair with the highest bound, if it is open, by finding its best box."""
        block = self._block(firsts, lasts)
        row, column = divmod(int(block.argmax()), len(lasts))
        if block[row, column] > self._bar:
            first, last = int(firsts[row]), int(lasts[column])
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
