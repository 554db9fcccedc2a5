"""Geometric regularization: a preference for a size, an aspect and a position."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.jit import jitable
from subwindow.quality.base import BaseQuality
from subwindow.quality.maps import as_array, check_size
from subwindow.search.boxset import Box, BoxSet, Range, lengths, singleton
from subwindow.search.limits import Pair
from subwindow.search.rounding import Rounding

# However alike the labelled boxes are, a fitted prior allows this much variation.
LEAST_FACTOR, LEAST_SHIFT = 1.05, 0.05
_FINEST_STEP = 0.01  # of a logarithm, or of a pixel, whose penalty rounding must not hide


class Gaussians(NamedTuple):
    """Mean and deviation of the logarithms of side and aspect, and of the centre's x and y."""

    side: Pair
    aspect: Pair
    x: Pair
    y: Pair
    peak: float = 0.0  # the score where all four are typical

    @property
    def measures(self) -> dict[str, Pair]:
        return {"side": self.side, "aspect": self.aspect, "x": self.x, "y": self.y}

    @property
    def rounding(self) -> Rounding:
        steps = (_FINEST_STEP / each for _, each in self.measures.values() if each < math.inf)
        return Rounding(0.0, min((step * step / 2 for step in steps), default=math.inf))

    def score(self, box: Box, floor: float) -> float:
        return _closest(self, singleton(box))

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """Each term is highest where its measure, which has a range in the set, is most typical."""
        return _closest(self, boxes)


@jitable
def _closest(prior: Gaussians, boxes: BoxSet) -> float:
    x0, y0, x1, y1 = boxes
    (narrow, wide), (short, tall) = lengths(x0, x1), lengths(y0, y1)
    return prior.peak + (
        _log_density(prior.side, math.log(narrow * short) / 2, math.log(wide * tall) / 2)
        + _log_density(prior.aspect, math.log(narrow / tall), math.log(wide / short))
        + _log_density(prior.x, (x0[0] + x1[0]) / 2, (x0[1] + x1[1]) / 2)
        + _log_density(prior.y, (y0[0] + y1[0]) / 2, (y0[1] + y1[1]) / 2)
    )


@jitable
def _log_density(gaussian: Pair, low: float, high: float) -> float:
    mean, deviation = gaussian
    distance = max(low - mean, mean - high, 0.0) / deviation
    return 0.0 - distance * distance / 2


@jitable
def plane_above(prior: Gaussians, boxes: BoxSet) -> tuple[float, tuple[float, float, float, float]]:
    """A linear function that is nowhere below the prior in a set.

    Returns its value where each coordinate is lowest, and its slope along each.
    """
    x0, y0, x1, y1 = boxes
    widths, heights = lengths(x0, x1), lengths(y0, y1)
    log_width, log_height = math.log(sum(widths) / 2), math.log(sum(heights) / 2)
    side, per_side = _tangent(prior.side, (log_width + log_height) / 2)
    aspect, per_aspect = _tangent(prior.aspect, log_width - log_height)
    x, per_x = _tangent(prior.x, (sum(x0) + sum(x1)) / 4)
    y, per_y = _tangent(prior.y, (sum(y0) + sum(y1)) / 4)
    width, per_width = _line_above_log(per_side / 2 + per_aspect, widths)
    height, per_height = _line_above_log(per_side / 2 - per_aspect, heights)
    per_x, per_y = per_x / 2, per_y / 2
    slopes = per_x - per_width, per_y - per_height, per_x + per_width, per_y + per_height
    value = prior.peak + side + aspect + x + y + width + height
    for i in range(4):
        value += slopes[i] * boxes[i][0]
    return value, slopes


@jitable
def _tangent(gaussian: Pair, at: float) -> Pair:
    """Intercept and slope of a tangent, which lies above the concave log density."""
    slope = (gaussian[0] - at) / gaussian[1] ** 2
    return _log_density(gaussian, at, at) - slope * at, slope


@jitable
def _line_above_log(factor: float, span: Range) -> Pair:
    """Intercept and slope of a line above ``factor * log``: its tangent, or else its chord."""
    low, high = span
    if factor >= 0 or low == high:
        middle = (low + high) / 2
        return factor * (math.log(middle) - 1), factor / middle
    slope = factor * math.log(high / low) / (high - low)
    return factor * math.log(low) - slope * low, slope


class Prior(BaseQuality):
    """Gaussian penalties: 0 for a typical box, and ``-z² / 2`` for each measure ``z`` spreads off.

    Parameters
    ----------
    size : (width, height)
        The map's.
    side, aspect : (typical, factor), optional
        The square root of the area, and width / height. ``side=(80, 1.5)`` puts boxes of 53 and
        of 120 pixels one spread away.
    x, y : (typical, spread), optional
        The centre, in pixels.

    Examples
    --------
    >>> Prior((640, 480), aspect=(2, 2)).score((0, 0, 50, 50))
    -0.5
    """

    _effort = 0

    def __init__(
        self,
        size: Any,
        *,
        side: Pair | None = None,
        aspect: Pair | None = None,
        x: Pair | None = None,
        y: Pair | None = None,
    ) -> None:
        self.size = check_size(size)
        self._gaussians = Gaussians(
            _gaussian("side", side, logarithmic=True),
            _gaussian("aspect", aspect, logarithmic=True),
            _gaussian("x", x, logarithmic=False),
            _gaussian("y", y, logarithmic=False),
        )

    @classmethod
    def fit(cls, boxes: Any, size: Any, *, position: bool = True) -> "Prior":
        """The prior of labelled ``(N, 4)`` boxes, which are in the pixels of a map of this size."""
        xyxy, size = as_array(boxes).astype(np.float64), check_size(size)
        if xyxy.ndim != 2 or xyxy.shape[1] != 4 or len(xyxy) == 0:
            raise ValueError(f"boxes must be an (N, 4) array of boxes, but have shape {xyxy.shape}")
        sides = xyxy[:, 2:] - xyxy[:, :2]
        usable = ((sides > 0) & np.isfinite(sides)).all(axis=1)
        if not usable.all():
            raise ValueError(
                f"box {np.argmin(usable)}, {xyxy[np.argmin(usable)].tolist()}, has no size"
            )
        widths, heights = np.log(sides).T
        side, aspect = (
            (math.exp(logs.mean()), max(math.exp(logs.std()), LEAST_FACTOR))
            for logs in ((widths + heights) / 2, widths - heights)
        )
        x, y = (
            (float(centres.mean()), max(float(centres.std()), LEAST_SHIFT * length))
            if position
            else None
            for centres, length in zip((xyxy[:, :2] + sides / 2).T, size, strict=True)
        )
        return cls(size, side=side, aspect=aspect, x=x, y=y)

    def bounded(self) -> Gaussians:
        return self._gaussians

    def _score(self, box: Box) -> float:
        return self._gaussians.score(box, -math.inf)

    # Multiples and sums of priors are priors, so that a sum can be bounded together with them.

    def _affine(self, factor: float, constant: float) -> BaseQuality:
        widening = 1 / math.sqrt(factor) if factor else math.inf
        measures = [(mean, each * widening) for mean, each in self._gaussians.measures.values()]
        return self._with(measures, factor * self._gaussians.peak + constant)

    def _merge(self, other: BaseQuality) -> BaseQuality | None:
        if not isinstance(other, Prior):
            return None
        mine, theirs = self._gaussians, other._gaussians
        products = list(map(_product, mine.measures.values(), theirs.measures.values()))
        peak = mine.peak + theirs.peak + sum(height for _, height in products)
        return self._with([gaussian for gaussian, _ in products], peak)

    def _with(self, measures: list[Pair], peak: float) -> "Prior":
        side, aspect, x, y = measures
        prior = copy.copy(self)
        prior._gaussians = Gaussians(side, aspect, x, y, peak)
        return prior

    def __repr__(self) -> str:
        terms = [f"Prior({self.size}"]
        for name, gaussian in self._gaussians.measures.items():
            if gaussian[1] < math.inf:
                typical, spread = gaussian if name in "xy" else map(math.exp, gaussian)
                terms.append(f"{name}=({typical:.4g}, {spread:.4g})")
        peak = self._gaussians.peak
        return ", ".join(terms) + ")" + (f" + {peak:.4g}" if peak else "")


def _product(first: Pair, second: Pair) -> tuple[Pair, float]:
    """The product of two Gaussians of height 1: a Gaussian, and the logarithm of its height."""
    (mean, narrow), (other, wide) = sorted([first, second], key=lambda gaussian: gaussian[1])
    if wide == math.inf:
        return (mean, narrow), 0.0
    both = math.hypot(narrow, wide)
    gaussian = mean + (other - mean) * (narrow / both) ** 2, narrow * (wide / both)
    return gaussian, _log_density((mean, both), other, other)


def _gaussian(name: str, given: Any, *, logarithmic: bool) -> Pair:
    if given is None:
        return 0.0, math.inf
    try:
        mean, deviation = map(math.log if logarithmic else float, given)
    except (TypeError, ValueError):
        mean = deviation = math.nan
    if not (math.isfinite(mean) and deviation > 0):
        form = "(typical, factor above 1)" if logarithmic else "(typical, spread above 0)"
        raise ValueError(f"{name} must be {form}, but got {given!r}")
    return mean, deviation
