"""The copies of an example in one image: which sightings are true, and the box of each."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import overlap
from subwindow.features.keypoints import is_drawn
from subwindow.quality.matched import Matched
from subwindow.retrieval.example import Example
from subwindow.retrieval.geometry import Complexes
from subwindow.retrieval.hit import CHANCE
from subwindow.retrieval.thumbnails import Comparison, Grey
from subwindow.retrieval.voting import Sighting
from subwindow.search.boxset import Box, Size
from subwindow.search.budget import UNLIMITED
from subwindow.search.limits import limits_for
from subwindow.search.loop import BranchAndBound
from subwindow.search.space import BoxSpace

LIKENESS_RATE = 0.2  # Each unit of likeness multiplies the evidence by e to this power.
UNSEEN = 4  # The likeness that stands in where thumbnails are not looked at.
FEATURES_POWER = 0.25  # An example with more features gets more support by chance.
MAX_ZOOM = 3  # A verified copy's score falls with its zoom from the example, up to this.
MAX_OVERLAP = 0.6  # Of the smaller of two copies.
SAME_ZOOM, SAME_CORRELATION = 0.15, 0.08  # The most by which copies of one drawing differ.

SIDE = 16  # Of the grid on which a box is fitted.
SPACE = BoxSpace((SIDE, SIDE), limits_for((SIDE, SIDE)))
BENEFIT_OF_DOUBT = 0.05  # The evidence of every cell within the outline's box.
DISCOUNT = 0.35  # What the outline's whole box loses of its evidence, for its area.


class Copy(NamedTuple):
    """A sighting, judged."""

    score: float
    sighting: Sighting
    bounds: Box  # Of the example's outline, within the image.
    comparison: Comparison | None

    @property
    def is_verified(self) -> bool:
        return self.score >= CHANCE

    @property
    def correlation(self) -> float:
        """With the thumbnail; without one, no difference is known."""
        return self.comparison.correlation if self.comparison else 1.0

    def box(self) -> Box:
        """The part of `bounds` that holds the most evidence of the example, for its area.

        A doubtful copy has too little of it to tell which part is the object.
        """
        if self.comparison and not self.is_verified:
            return self.bounds
        x0, y0, x1, y1 = self.bounds
        points, weights = self.sighting.points, self.sighting.weights
        span = (y0, y1), (x0, x1)
        evidence, _, _ = np.histogram2d(points.imag, points.real, SIDE, span, weights=weights)
        if self.comparison is not None:
            evidence = np.maximum(evidence > 0, self.comparison.agreement(SIDE)) + BENEFIT_OF_DOUBT
        cells = np.reshape(best_part(evidence), (2, 2)) * (x1 - x0, y1 - y0) / SIDE + (x0, y0)
        return _box_around(cells @ [1, 1j], (x1, y1))


class Judge(NamedTuple):
    """Scores the sightings in one image. Without its thumbnail, only the votes count."""

    examples: Sequence[Example]
    chance: float  # As `Describer.chance`.
    size: Size
    thumbnail: Grey | None

    def copies(self, sightings: Iterable[Sighting], patience: int) -> list[Copy]:
        """The best copy, and then the other verified ones.

        It gives up after so many doubtful sightings, and two more for each verified one.
        """
        kept: list[Copy] = []
        for sighting in sightings:
            copy = self._judged(sighting)
            overlaps = overlap(copy.bounds, [each.bounds for each in kept])[0] if kept else [0]
            if max(overlaps) <= MAX_OVERLAP:
                kept.append(copy)
            elif copy.score > kept[rival := int(np.argmax(overlaps))].score:
                kept[rival] = copy
            patience += 2 if copy.is_verified else -1
            if patience <= 0:
                break
        best, *others = sorted(kept, key=lambda copy: -copy.score)
        others = [copy for copy in others if copy.is_verified]
        if others and self.thumbnail is not None and is_drawn(self.thumbnail):
            others = [copy for copy in others if not _is_lookalike(copy, best)]
        return [best, *others]

    def _judged(self, sighting: Sighting) -> Copy:
        example = self.examples[sighting.example]
        outline = example.outline(sighting.pose)
        bounds = _box_around(outline, self.size)
        likeness, comparison = float(UNSEEN), None
        if self.thumbnail is not None:
            corners = outline.tolist()
            comparison = Comparison.of(example.pyramid, corners, self.thumbnail, self.size, bounds)
            if sighting.is_negative:
                comparison = comparison.negated()
            likeness = comparison.likeness
        chance = self.chance * len(example.features.points) ** FEATURES_POWER
        evidence = sighting.support * math.exp(LIKENESS_RATE * likeness)
        score = math.log2(1 + evidence / chance)
        # Of one picture saved at two sizes, the larger has more evidence, and is no more alike.
        zoom = abs(sighting.pose.zoom) / example.radius
        score = min(score, 1 + (score - 1) / min(max(zoom, 1 / (zoom + 1e-9)), MAX_ZOOM))
        return Copy(CHANCE * score, sighting, bounds, comparison)


def _is_lookalike(copy: Copy, best: Copy) -> bool:
    """One button is much like the next. But true copies, drawn at one size, are drawn alike."""
    is_same_size = abs(copy.sighting.pose.zoom / best.sighting.pose.zoom - 1) < SAME_ZOOM
    return is_same_size and copy.correlation < best.correlation - SAME_CORRELATION


def best_part(evidence: NDArray[np.float64]) -> Box:
    """The box of cells with the greatest evidence times ``1 - DISCOUNT * area``, exactly."""
    cells = np.flatnonzero(evidence)
    weights = np.ceil(evidence.take(cells) * 1024).astype(np.int64)
    quality = Matched(cells % SIDE, cells // SIDE, cells, weights, DISCOUNT / SIDE**2)
    whole = (0, 0, SIDE, SIDE)
    search = BranchAndBound(quality, SPACE, float(weights.sum()) * (1 - DISCOUNT), whole)
    return UNLIMITED.spend(search).box or whole


def _box_around(points: Complexes, size: Size) -> Box:
    """The box of whole pixels around some points, inside the image and never empty."""

    def span(values: list[float], length: int) -> tuple[int, int]:
        start = min(max(round(min(values)), 0), length - 1)
        return start, min(max(round(max(values)), start + 1), length)

    (x0, x1), (y0, y1) = span(points.real.tolist(), size[0]), span(points.imag.tolist(), size[1])
    return x0, y0, x1, y1
