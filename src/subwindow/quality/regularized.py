"""A sum and a prior, bounded together.

At their best box the two pull in opposite directions. Separate bounds would credit a set with
both pulls, and leave millions of sets around that box open.
"""

import math
from typing import NamedTuple

from subwindow.quality.base import BaseQuality, Plus
from subwindow.quality.integral import Integrals, by_corners, by_sides
from subwindow.quality.prior import Gaussians, Prior, plane_above
from subwindow.search.boxset import Box, BoxSet
from subwindow.search.dispatch import Bounded, bound, score
from subwindow.search.rounding import Rounding


class Regularized(Plus):
    """The sum of a `Sum` and a `Prior`."""

    def bounded(self) -> Bounded:
        return _Regularized(self.first.bounded(), self.second.bounded())  # type: ignore[arg-type]

    def _merge(self, other: BaseQuality) -> BaseQuality | None:
        if isinstance(other, Prior):
            return Regularized(self.first, self.second + other)
        sums = self.first._merge(other)
        return sums and Regularized(sums, self.second)


class _Regularized(NamedTuple):
    sums: Integrals
    prior: Gaussians

    @property
    def rounding(self) -> Rounding:
        return self.sums.rounding.beside(self.prior.rounding)

    def score(self, box: Box, floor: float) -> float:
        prior = score(self.prior, box, -math.inf)
        return prior + score(self.sums, box, floor - prior)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """The prior lies below a plane, whose slopes join the sides' terms in the sum's bound."""
        prior = bound(self.prior, boxes, -math.inf)
        apart = prior + bound(self.sums, boxes, floor - prior)
        if apart <= floor:
            return apart
        height, slopes = plane_above(self.prior, boxes)
        return min(
            apart, height + by_sides(self.sums, boxes, slopes) + by_corners(self.sums, boxes)
        )
