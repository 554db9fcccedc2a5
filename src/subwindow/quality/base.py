"""What every quality offers: a score, a search, and arithmetic."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple

from subwindow._util.jit import jitable
from subwindow.search import loop
from subwindow.search.boxset import Box, BoxSet, Size
from subwindow.search.budget import Budget, Outcome
from subwindow.search.dispatch import Bounded, bound, rounding_of, score
from subwindow.search.linking import link
from subwindow.search.rounding import Rounding
from subwindow.search.space import BoxSpace


class BaseQuality(ABC):
    """A score for each box in a map, with a bound on any set of boxes.

    Qualities of one size add, and scale by non-negative factors: ``words + 0.5 * prior - 1``.
    """

    size: Size
    """The map's ``(width, height)``."""
    min_score = -math.inf
    """What `best_boxes` asks of a box unless told otherwise."""
    __array_ufunc__ = None  # so that a NumPy number times a quality is a quality
    _effort = 1  # of a bound. In a sum the costliest comes last, and may then stop at its floor.

    @abstractmethod
    def bounded(self) -> Bounded:
        """The score and the bound, in the form that the searches of one call use."""

    def score(self, box: Any) -> float:
        """The score of one box ``(x0, y0, x1, y1)``."""
        x0, y0, x1, y1 = map(int, box)
        width, height = self.size
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise ValueError(f"box {(x0, y0, x1, y1)} is empty or outside the {width}×{height} map")
        return float(self._score((x0, y0, x1, y1)))

    def _score(self, box: Box) -> float:
        return link(self.bounded()).score(box, -math.inf)

    def maximize(self, space: BoxSpace, budget: Budget | None, floor: float) -> Iterator[Outcome]:
        """The best box above ``floor``, then the best beside it, and so on until there is none.

        The engine is the loop, unless a quality knows a better one.
        """
        bounded = self.bounded()
        budget = budget or loop.DEFAULT_BUDGET.from_now()
        while True:
            search = loop.BranchAndBound(bounded, space, floor)
            outcome = budget.spend(search)
            if outcome.box is None:
                yield outcome
                return
            # Tables are good enough to rank boxes, but the score comes from the data.
            yield outcome._replace(score=self.score(outcome.box))
            space = space.without(outcome.box)

    def maximize_by_textbook(
        self, space: BoxSpace, budget: Budget | None, floor: float
    ) -> Iterator[Outcome]:
        """As `maximize`, by the original algorithm."""
        raise ValueError('bound="textbook" is only for a plain sum; leave it out')

    def looks_like_a_heatmap(self) -> bool:
        """Whether this is a bare map without negative values, which is most likely a mistake."""
        return False

    def __add__(self, other: "BaseQuality | float") -> "BaseQuality":
        if isinstance(other, BaseQuality):
            if other.size != self.size:
                raise ValueError(f"qualities of sizes {self.size} and {other.size} cannot be added")
            return _total([*self._summands(), *other._summands()])
        if not isinstance(other, Real):
            raise TypeError(f"cannot add {type(other).__name__} to a quality; wrap a map in Sum()")
        if not math.isfinite(other):
            raise ValueError(f"a constant added to a quality must be finite, but got {other}")
        return self._affine(1.0, float(other))

    def __sub__(self, constant: float) -> "BaseQuality":
        return self + -constant

    def __mul__(self, factor: float) -> "BaseQuality":
        if not 0 <= factor < math.inf:
            raise ValueError(
                f"a quality's factor must be finite and non-negative, but got {factor}"
            )
        return self._affine(float(factor), 0.0)

    __radd__, __rmul__ = __add__, __mul__

    def _summands(self) -> list["BaseQuality"]:
        return [self]

    def _merge(self, other: "BaseQuality") -> "BaseQuality | None":
        """The sum with another quality, if that has a better bound than the two apart."""
        return None

    def _affine(self, factor: float, constant: float) -> "BaseQuality":
        return self if (factor, constant) == (1, 0) else Affine(self, factor, constant)


def _total(summands: list[BaseQuality]) -> BaseQuality:
    """Merge all that can be merged, so that order and brackets do not change a search's cost."""
    parts: list[BaseQuality] = []
    for summand in summands:
        for i, part in enumerate(parts):
            if merged := part._merge(summand) or summand._merge(part):
                parts[i] = merged
                break
        else:
            parts.append(summand)
    return reduce(lambda rest, part: Plus(part, rest), sorted(parts, key=lambda part: part._effort))


class Plus(BaseQuality):
    """The sum of two qualities."""

    def __init__(self, first: BaseQuality, second: BaseQuality) -> None:
        self.first, self.second, self.size = first, second, first.size

    def bounded(self) -> Bounded:
        return _Plus(link(self.first.bounded()), link(self.second.bounded()))

    def _score(self, box: Box) -> float:
        return self.first.score(box) + self.second.score(box)

    def _summands(self) -> list[BaseQuality]:
        return [*self.first._summands(), *self.second._summands()]

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        return self.first._affine(factor, 0.0) + self.second._affine(factor, constant)


class _Plus(NamedTuple):
    first: Bounded
    second: Bounded

    @property
    def rounding(self) -> Rounding:
        return rounding_of(self.first).beside(rounding_of(self.second))

    def score(self, box: Box, floor: float) -> float:
        second = score(self.second, box, -math.inf)
        return second if second == -math.inf else second + score(self.first, box, floor - second)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """No box gains more from either part than that part's bound."""
        second = bound(self.second, boxes, -math.inf)
        return second if second == -math.inf else second + bound(self.first, boxes, floor - second)


class Affine(BaseQuality):
    """A quality times a factor, plus a constant. A box that it forbids stays forbidden."""

    def __init__(self, quality: BaseQuality, factor: float, constant: float) -> None:
        self.quality, self.factor, self.constant = quality, factor, constant
        self.size, self._effort = quality.size, quality._effort

    def bounded(self) -> Bounded:
        return _Affine(link(self.quality.bounded()), self.factor, self.constant)

    def _score(self, box: Box) -> float:
        return _rescale(self.quality.score(box), self.factor, self.constant)

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        return self.quality._affine(factor * self.factor, factor * self.constant + constant)


class _Affine(NamedTuple):
    quality: Bounded
    factor: float
    constant: float

    @property
    def rounding(self) -> Rounding:
        error, finest = rounding_of(self.quality)
        return Rounding(self.factor * error, self.factor * finest)

    def score(self, box: Box, floor: float) -> float:
        value = score(self.quality, box, _inner_floor(floor, self.factor, self.constant))
        return _rescale(value, self.factor, self.constant)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """A non-negative factor keeps the order of scores."""
        value = bound(self.quality, boxes, _inner_floor(floor, self.factor, self.constant))
        return _rescale(value, self.factor, self.constant)


@jitable
def _rescale(value: float, factor: float, constant: float) -> float:
    return value if math.isinf(value) else factor * value + constant


@jitable
def _inner_floor(floor: float, factor: float, constant: float) -> float:
    return (floor - constant) / factor if factor > 0 else -math.inf
