"""Sums over a box: of a map's cells, of weighted points, of a bag of visual words."""

from functools import cached_property
from typing import Any

import numpy as np

from subwindow.quality.base import ROUNDING, BaseQuality
from subwindow.quality.integral import Integrals, integrate
from subwindow.quality.maps import as_map, check_size
from subwindow.quality.points import as_cells, as_words, check_weights, linear_model, per_point
from subwindow.quality.sweep.search import Sweep
from subwindow.search.boxset import Box
from subwindow.search.budget import Search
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
        self.scores, self.constant = as_map(scores), float(constant)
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

    def search(self, space: BoxSpace, floor: float) -> Search:
        scores = self.scores
        if len(space.taken):
            if space.max_overlap > 0:
                return super().search(space, floor)
            scores = scores.copy(order="K")
            for x0, y0, x1, y1 in space.taken.tolist():
                scores[y0:y1, x0:x1] = -np.inf
        return Sweep(scores, self.constant, space.limits, floor)

    def _plus(self, other: BaseQuality) -> BaseQuality:
        if not isinstance(other, Sum):
            return super()._plus(other)
        scores = np.add(self.scores, other.scores, dtype=np.float64)
        return Sum(scores, self.constant + other.constant)

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        scores = self.scores
        if factor != 1:
            scores = scores.astype(np.float64)
            np.multiply(scores, factor, out=scores, where=scores > -np.inf)
        return Sum(scores, factor * self.constant + constant)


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
