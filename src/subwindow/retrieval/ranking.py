"""One branch and bound over all images and boxes together (Efficient Subimage Retrieval)."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from subwindow.quality.matched import Matched
from subwindow.retrieval.matching import Matches
from subwindow.retrieval.postings import GRID
from subwindow.search.limits import limits_for
from subwindow.search.loop import BranchAndBound
from subwindow.search.space import BoxSpace

SPACE = BoxSpace((GRID, GRID), limits_for((GRID, GRID)))
# The whole image loses this share; the less, the tighter the first bound.
DISCOUNT = 0.25 / GRID**2
SLICE = 1024  # Evaluations before the images are compared again.


class Candidates:
    """The images that have any match with a query, in the order of their numbers."""

    def __init__(self, matches: Matches) -> None:
        self._matches = matches
        images = matches.postings["image"].astype(np.int64)
        new_image = np.diff(images, prepend=-1) != 0
        new_word = new_image | (np.diff(matches.features, prepend=-1) != 0)
        heaviest = np.maximum.reduceat(matches.weights, np.flatnonzero(new_word))
        self.images = images[new_image]
        # The first bound of each image: the intersection with all of it, at no discount.
        self.ceilings = np.add.reduceat(heaviest, np.flatnonzero(new_image[new_word]))
        self._starts = np.append(np.flatnonzero(new_image), len(images))
        self._columns = (
            *(matches.postings[axis].astype(np.int64) for axis in "xy"),
            matches.features,
            matches.weights,
        )

    def __len__(self) -> int:
        return len(self.images)

    def matches(self, candidate: int) -> Matches:
        """The matches with one image."""
        rows, (features, postings, weights) = self._rows(candidate), self._matches
        return Matches(features[rows], postings[rows], weights[rows])

    def search(self, candidate: int) -> BranchAndBound:
        """Begin the search of one image."""
        rows = self._rows(candidate)
        xs, ys, words, weights = (column[rows] for column in self._columns)
        return BranchAndBound(Matched(xs, ys, words, weights, DISCOUNT), SPACE)

    def _rows(self, candidate: int) -> slice:
        return slice(self._starts[candidate], self._starts[candidate + 1])


def best_first(candidates: Candidates) -> Iterator[tuple[int, BranchAndBound]]:
    """Yield the candidates, each with its finished search, in falling order of score.

    Only the image with the highest bound is ever worked on. When that one's search has ended, no
    other can beat it; an image whose first bound never leads is never searched at all.
    """
    # Unopened images join the queue one by one, each when the one before it is opened.
    by_ceiling = np.argsort(-candidates.ceilings, kind="stable")
    unopened = ((-float(candidates.ceilings[each]), int(each)) for each in by_ceiling)
    queue = list(islice(unopened, 1))
    searches: dict[int, BranchAndBound] = {}
    while queue:
        _, candidate = heapq.heappop(queue)
        if (search := searches.pop(candidate, None)) is None:
            search = candidates.search(candidate)
            if following := next(unopened, None):
                heapq.heappush(queue, following)
        if search.ceiling == -math.inf:
            yield candidate, search
        else:
            search.advance(max(SLICE, search.evaluations // 4))
            searches[candidate] = search
            heapq.heappush(queue, (-max(search.ceiling, search.score), candidate))
