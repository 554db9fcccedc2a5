"""The copies of an example in one image: which sightings are true, and the box of each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import suppress
from subwindow.features.keypoints import as_grey
from subwindow.quality.matched import Matched
from subwindow.retrieval.backdrop import read_on_backdrop
from subwindow.retrieval.closeup import exact_copy
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.example import Example
from subwindow.retrieval.geometry import box_around
from subwindow.retrieval.hit import CHANCE
from subwindow.retrieval.sliding import best_window
from subwindow.retrieval.thumbnails import Comparison, Grey, Patch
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

PROMISING = 0.35  # A thumbnail hardly shows small lettering, so this score earns a closeup.
LUCKIEST = 8  # The likeness that the best of many windows may gain by chance.
LOOKALIKES = 0.1  # They keep their order, within this share of the doubtful scores.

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

    @property
    def likeness(self) -> float:
        return self.comparison.likeness if self.comparison else UNSEEN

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
        return box_around(cells @ [1, 1j], (x1, y1))


@dataclass
class Judge:
    """Scores the sightings in one image. Without its thumbnail, only the votes count."""

    examples: Sequence[Example]
    describer: Describer
    path: Path
    size: Size
    is_drawn: bool
    thumbnail: Patch | None

    def copies(self, sightings: Iterable[Sighting], patience: int) -> list[Copy]:
        """The best copy, and then the other verified ones.

        It gives up after so many doubtful sightings, and two more for each promising one.
        """
        found: list[Copy] = []
        for sighting in sightings:
            copy = self._judged(sighting, self.thumbnail)
            if self.thumbnail is not None and not self.describer.tells_size:
                copy = self._resized(copy, self.thumbnail)
            found.append(self._inspected(copy) if self._needs_closeup(copy) else copy)
            patience += 2 if copy.is_verified or found[-1].is_verified else -1
            if patience <= 0:
                break
        found.sort(key=lambda copy: -copy.score)
        if len(verified := [copy for copy in found if copy.is_verified]) < 2:
            return found[:1]
        scores, _, boxes, _ = zip(*verified, strict=True)
        return [verified[number] for number in suppress(boxes, scores, MAX_OVERLAP)]

    def _judged(self, sighting: Sighting, patch: Patch | None) -> Copy:
        example = self.examples[sighting.example]
        outline = example.outline(sighting.pose)
        bounds = box_around(outline, self.size)
        likeness, comparison = float(UNSEEN), None
        if patch is not None:
            comparison = Comparison.of(example.pyramid, outline.tolist(), patch, bounds)
            if sighting.is_negative:
                comparison = comparison.negated()
            likeness = comparison.likeness
        chance = self.describer.chance * len(example.features.points) ** FEATURES_POWER
        evidence = sighting.support * math.exp(LIKENESS_RATE * likeness)
        score = math.log2(1 + evidence / chance)
        # Of one picture saved at two sizes, the larger has more evidence, and is no more alike.
        zoom = min(max(abs(sighting.pose.zoom) / example.radius, 1 / MAX_ZOOM), MAX_ZOOM)
        score = min(score, 1 + (score - 1) / max(zoom, 1 / zoom))
        return Copy(CHANCE * score, sighting, bounds, comparison)

    def _resized(self, copy: Copy, thumbnail: Patch) -> Copy:
        """At the size and place at which the thumbnail shows the very example, if it does."""
        example = self.examples[copy.sighting.example].pyramid[-1]
        pose = best_window(example, thumbnail, copy.bounds)
        other = self._judged(copy.sighting._replace(pose=pose), thumbnail)
        return other if other.likeness > copy.likeness + LUCKIEST else copy

    def _needs_closeup(self, copy: Copy) -> bool:
        return (
            self.thumbnail is not None
            and self.is_drawn
            and copy.score > PROMISING
            and self.examples[copy.sighting.example].is_drawn
        )

    def _inspected(self, copy: Copy) -> Copy:
        """Judged again from the image itself. A look-alike leads the doubtful results."""
        if self._picture is None:
            return copy
        sighting = copy.sighting
        example = self.examples[sighting.example]
        grey = ~example.grey if sighting.is_negative else example.grey
        if exact := exact_copy(grey, example.outline(sighting.pose), self._picture):
            outline, patch = exact
            return self._judged(sighting._replace(pose=example.pose(outline)), patch)
        if copy.is_verified:
            return copy._replace(score=CHANCE * (1 - LOOKALIKES * CHANCE / copy.score))
        return copy

    @cached_property
    def _picture(self) -> Grey | None:
        """The image itself, unless its drive is absent."""
        try:
            return as_grey(read_on_backdrop(self.path, self.describer.channels))
        except (OSError, ValueError):
            return None


def best_part(evidence: NDArray[np.float64]) -> Box:
    """The box of cells with the greatest evidence times ``1 - DISCOUNT * area``, exactly."""
    cells = np.flatnonzero(evidence)
    weights = np.ceil(evidence.take(cells) * 1024).astype(np.int64)
    quality = Matched(cells % SIDE, cells // SIDE, cells, weights, DISCOUNT / SIDE**2)
    whole = (0, 0, SIDE, SIDE)
    search = BranchAndBound(quality, SPACE, float(weights.sum()) * (1 - DISCOUNT), whole)
    return UNLIMITED.spend(search).box or whole
