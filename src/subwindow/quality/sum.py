"""Sums over a box: of a map's cells, of weighted points, of a bag of visual words."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from subwindow.quality.base import BaseQuality
from subwindow.quality.integral import Integrals, integrate
from subwindow.quality.maps import as_map, check_size, read_only
from subwindow.quality.points import as_cells, as_words, check_weights, linear_model, per_point
from subwindow.quality.prior import Prior
from subwindow.quality.regularized import Regularized
from subwindow.quality.sweep.search import Sweep
from subwindow.quality.tables import ROUNDING
from subwindow.search.boxset import Box
from subwindow.search.budget import Budget, Search
from subwindow.search.loop import BranchAndBound
from subwindow.search.space import BoxSpace


class Sum(BaseQuality):
    """The sum of the cells in a box, plus a constant.

    Searches take a bare map as its sum; wrap it in this to add other qualities to it.

    Parameters
    ----------
    scores : 2-D array-like
        No box may hold a cell of ``-inf``, or a masked cell of a masked array.
    """

    min_score = 0.0

    def __init__(self, scores: Any, constant: float = 0.0) -> None:
        self.scores, self.constant = read_only(as_map(scores)), float(constant)
        if not math.isfinite(self.constant):
            raise ValueError(f"the constant must be finite, but got {constant}")
        self.size = self.scores.shape[1], self.scores.shape[0]

    @cached_property
    def _integrals(self) -> Integrals:
        return integrate(self.scores, self.constant)

    def bounded(self) -> Integrals:
        return self._integrals

    @property
    def rounding(self) -> float:
        tables = self._integrals
        return ROUNDING * float(2 * tables.positive[-1, -1] - tables.signed[-1, -1])

    def _score(self, box: Box) -> float:
        x0, y0, x1, y1 = box
        return float(self.scores[y0:y1, x0:x1].sum(dtype=np.float64)) + self.constant

    def search(self, space: BoxSpace, floor: float, previous: Search | None = None) -> Search:
        if previous is None:
            return Sweep(self.scores, self.constant, space.limits, floor)
        sweep = previous.sweep if isinstance(previous, _Overlapping) else previous
        assert isinstance(sweep, Sweep)
        sweep.forbid(space.taken[-1].tolist())
        return _Overlapping(self, space, sweep) if space.max_overlap > 0 else sweep

    def _merge(self, other: BaseQuality) -> BaseQuality | None:
        if not isinstance(other, Sum):
            return Regularized(self, other) if isinstance(other, Prior) else None
        scores = np.add(self.scores, other.scores, dtype=np.float64)
        return Sum(scores, self.constant + other.constant)

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        scores = self.scores
        if factor != 1:
            scores = scores.astype(np.float64)
            np.multiply(scores, factor, out=scores, where=scores > -np.inf)
        return Sum(scores, factor * self.constant + constant)


class _Overlapping(BranchAndBound):
    """The sweep settles the boxes that avoid all taken ones; this searches those that do not."""

    def __init__(self, quality: Sum, space: BoxSpace, sweep: Sweep) -> None:
        Budget().spend(sweep)
        touching = space._replace(must_touch=True)
        super().__init__(quality.bounded(), touching, sweep.score, quality.rounding, sweep.box)
        self.sweep = sweep


class WeightedPoints(Sum):
    """The sum of the weights of the points in a box.

    Parameters
    ----------
    points : (N, 2) array-like
        ``x, y``, each inside the image. A point belongs to the pixel that it lies in.
    weights : (N,) array-like
    size : (width, height)
    """

    def __init__(self, points: Any, weights: Any, size: Any, constant: float = 0.0) -> None:
        width, height = check_size(size)
        x, y = as_cells(points, (width, height))
        weights = check_weights(per_point("weights", weights, len(x)), forbidding=True)
        scores = np.bincount(y * width + x, weights, minlength=width * height)
        super().__init__(scores.reshape(height, width), constant)


class BagOfWords(WeightedPoints):
    """A linear classifier's decision on the counts of the visual words in a box.

    Parameters
    ----------
    points : (N, 2) array-like
    words : (N,) array-like
        The word of each point, counted from 0.
    weights : array-like or classifier
        A weight for each word, or a scikit-learn linear classifier fitted on raw counts, whose
        intercept is then part of the score.
    size : (width, height)
    """

    def __init__(self, points: Any, words: Any, weights: Any, size: Any) -> None:
        weights, intercept = linear_model(weights)
        super().__init__(
            points, weights[as_words(words, len(points), len(weights))], size, intercept
        )


def as_quality(quality: Any) -> BaseQuality:
    return quality if isinstance(quality, BaseQuality) else Sum(quality)
