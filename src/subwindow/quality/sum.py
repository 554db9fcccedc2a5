"""Sums over a box: of a map's cells, of weighted points, of a bag of visual words."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import read_only
from subwindow.quality.base import BaseQuality
from subwindow.quality.integral import Integrals, integrate
from subwindow.quality.maps import as_array, check_size, has_negatives, rounded_up, size_of
from subwindow.quality.points import as_cells, as_words, check_weights, linear_model, per_point
from subwindow.quality.prior import Prior
from subwindow.quality.regularized import Regularized
from subwindow.quality.summing import SumSearch, exact_sum
from subwindow.search.boxset import Box
from subwindow.search.budget import Budget, Outcome
from subwindow.search.space import BoxSpace

_WHOLE_MAP = np.s_[:, :]


class Sum(BaseQuality):
    """The sum of the cells in a box, plus a constant.

    Searches take a bare map as its sum; wrap it in this to add other qualities to it. The map is
    not copied: each search reads it as it is then.

    Parameters
    ----------
    scores : 2-D array-like
        No box may hold a cell of ``-inf``, or a masked cell of a masked array.
    """

    min_score = 0.0

    def __init__(self, scores: Any, constant: float = 0.0) -> None:
        self._map, self.size = scores, size_of(as_array(scores))
        self.constant = _finite(constant)

    @property
    def scores(self) -> NDArray[Any]:
        """The map, in floats."""
        return read_only(rounded_up(self._cells()))

    def _cells(self, part: tuple[slice, slice] = _WHOLE_MAP) -> NDArray[Any]:
        cells = as_array(self._map)
        if cells.shape[::-1] != self.size:
            raise ValueError(f"the map's shape has changed to {cells.shape}; make a new Sum of it")
        return cells[part]

    def bounded(self) -> Integrals:
        return integrate(self.scores, self.constant)

    def _score(self, box: Box) -> float:
        x0, y0, x1, y1 = box
        return exact_sum(self._cells(np.s_[y0:y1, x0:x1]), self.constant)

    def maximize(self, space: BoxSpace, budget: Budget | None, floor: float) -> Iterator[Outcome]:
        return SumSearch(self._cells(), self.constant, budget, floor).by_sweep(space)

    def maximize_by_textbook(
        self, space: BoxSpace, budget: Budget | None, floor: float
    ) -> Iterator[Outcome]:
        return SumSearch(self._cells(), self.constant, budget, floor).by_textbook(space)

    def _terms(self) -> list[tuple[float, "Sum"]]:
        return [(1.0, self)]

    def _merge(self, other: BaseQuality) -> BaseQuality | None:
        if not isinstance(other, Sum):
            return Regularized(self, other) if isinstance(other, Prior) else None
        return _Combination(self._terms() + other._terms(), self.constant + other.constant)

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        terms = [(factor * own, term) for own, term in self._terms()]
        return _Combination(terms, factor * self.constant + constant)


class _Combination(Sum):
    """The maps of some sums, each times a factor, added up whenever they are read."""

    def __init__(self, terms: list[tuple[float, Sum]], constant: float) -> None:
        self._parts, self.size, self.constant = terms, terms[0][1].size, _finite(constant)

    def _terms(self) -> list[tuple[float, Sum]]:
        return self._parts

    def _cells(self, part: tuple[slice, slice] = _WHOLE_MAP) -> NDArray[Any]:
        maps = (_scaled(term._cells(part), factor) for factor, term in self._parts)
        total = next(maps)
        for cells in maps:
            total = np.add(total, cells, dtype=np.float64)
        return total


def _scaled(cells: NDArray[Any], factor: float) -> NDArray[Any]:
    if factor == 1:
        return cells
    scaled = cells.astype(np.float64)
    return np.multiply(scaled, factor, out=scaled, where=scaled > -np.inf)


def _finite(constant: float) -> float:
    if not math.isfinite(constant):
        raise ValueError(f"the constant must be finite, but got {constant}")
    return float(constant)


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


class _BareMap(Sum):
    """A map that was passed in the place of a quality. It lasts for one call, so is read once."""

    def __init__(self, scores: Any) -> None:
        self._map = as_array(scores)
        self.size, self.constant = size_of(self._map), 0.0

    def _cells(self, part: tuple[slice, slice] = _WHOLE_MAP) -> NDArray[Any]:
        cells: NDArray[Any] = self._map if part is _WHOLE_MAP else self._map[part]
        return cells

    def looks_like_a_heatmap(self) -> bool:
        return not has_negatives(self._map)


def as_quality(quality: Any) -> BaseQuality:
    is_quality = type(quality) is not np.ndarray and isinstance(
        quality, BaseQuality
    )  # an ABC: slow
    return quality if is_quality else _BareMap(quality)
