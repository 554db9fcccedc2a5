"""The places in a collection where an example may lie, the best supported first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from subwindow.features.keypoints import LocalFeatures
from subwindow.retrieval.geometry import Complexes, Integers, Pose, Votes, add_up_support, fit_pose
from subwindow.retrieval.matching import Matches, match
from subwindow.retrieval.postings import images_of, unpack
from subwindow.retrieval.store import Store

SEEDS_PER_NEIGHBOUR = 4
RANK_POWER = 0.25  # A match weighs less for each nearer one in the collection...
STEEPNESS = 1.5  # ...for its own distance...
REPEATS = 4  # ...and for up to so many others in its image, as of bricks or a mesh.
USUAL_DISTANCE = 0.5


class Ballot(NamedTuple):
    """Votes, each for a pose of a template in an image.

    Template ``2 * i`` is example i, and the next is its negative.
    """

    votes: Votes
    images: Integers
    templates: Integers

    @classmethod
    def cast(
        cls,
        store: Store,
        features: Sequence[LocalFeatures],
        example: int,
        neighbours: int,
        share: float = 1,
    ) -> Self:
        """The votes of an example's features, and of its negative's if they are given too."""
        points, axes, descriptors = LocalFeatures.joined(features)
        matches = voters, rows, _, _ = match(store, descriptors, neighbours, share)
        postings = store.postings.take(rows)
        images = images_of(postings).astype(np.int64)
        targets, target_axes = unpack(postings, store.sizes)
        weights = _weights(matches, images)
        zooms = target_axes / axes[voters]
        votes = Votes(points[voters], axes[voters], targets, zooms, weights, voters, rows)
        return cls(votes, images, 2 * example + (voters >= len(features[0].points)))

    @classmethod
    def joined(cls, ballots: Sequence[Self]) -> Self:
        """All their votes, with the features numbered anew."""
        firsts = np.cumsum([0, *(each.votes.features.max(initial=-1) + 1 for each in ballots)])
        votes = [
            each.votes._replace(features=each.votes.features + first)
            for each, first in zip(ballots, firsts, strict=False)
        ]
        _, images, templates = zip(*ballots, strict=True)
        columns = map(np.concatenate, zip(*votes, strict=True))
        return cls(Votes(*columns), np.concatenate(images), np.concatenate(templates))

    def take(self, chosen: NDArray[np.intp]) -> "Ballot":
        """Some of the votes."""
        votes = Votes._make(column.take(chosen) for column in self.votes)
        return Ballot(votes, self.images.take(chosen), self.templates.take(chosen))


class Sighting(NamedTuple):
    """An example's pose in an image, and the points and weights of the votes that agree."""

    image: int
    example: int
    is_negative: bool
    pose: Pose
    support: float
    points: Complexes
    weights: NDArray[np.float64]


class Poll:
    """The support of the poses that some votes suggest, in every image."""

    def __init__(self, ballot: Ballot, neighbours: int, slack: float) -> None:
        groups = ballot.images * (ballot.templates.max(initial=0) + 1) + ballot.templates
        weights = ballot.votes.weights
        order = np.argsort(groups - weights / (1 + weights))  # In each group, the heaviest first.
        self._votes, self._images, self._templates = ballot.take(order)
        self._starts = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
        self._supports, self._slack = np.zeros(len(order)), slack
        seeds = SEEDS_PER_NEIGHBOUR * neighbours
        add_up_support(self._votes, self._starts, seeds, slack, self._supports)

    def images(self) -> Iterator[int]:
        """The images that have any vote, by their best support."""
        firsts = np.flatnonzero(np.diff(self._images, prepend=-1))
        best = np.maximum.reduceat(self._supports, firsts)
        return map(int, self._images[firsts[np.argsort(-best)]])

    def rows(self, image: int) -> Integers:
        """The postings of an image that have any vote."""
        return np.unique(self._votes.rows[self._span(image)])

    def sightings(self, image: int) -> Iterator[Sighting]:
        """Those in one image, by falling support.

        A vote is the seed of no later one if it agrees with an earlier one, or lies amid a far
        better supported one.
        """
        span = self._span(image)
        supports, targets = self._supports[span].copy(), self._votes.targets[span]
        while (support := supports[best := supports.argmax()]) > 0:
            seed = span.start + best
            group = self._starts.searchsorted(seed, side="right")
            start, stop = self._starts[group - 1 : group + 1]
            agrees = np.zeros(stop - start, bool)
            pose = Pose(*fit_pose(self._votes, start, stop, seed, self._slack, agrees))
            agreeing = start + np.flatnonzero(agrees)
            supports[best] = supports[agreeing - span.start] = 0
            example, negative = divmod(int(self._templates[seed]), 2)
            points, weights = self._votes.targets[agreeing], self._votes.weights[agreeing]
            yield Sighting(image, example, bool(negative), pose, float(support), points, weights)
            supports[_amid(targets, points) & (supports < support / 2)] = 0

    def _span(self, image: int) -> slice:
        return slice(*self._images.searchsorted((image, image + 1)))


def _amid(points: Complexes, others: Complexes) -> NDArray[np.bool]:
    """Which points are in the box around some others."""
    x, y = points.real, points.imag
    left, right = others.real.min(initial=np.inf), others.real.max(initial=0)
    top, bottom = others.imag.min(initial=np.inf), others.imag.max(initial=0)
    return np.asarray((left <= x) & (x <= right) & (top <= y) & (y <= bottom))


def _weights(matches: Matches, images: Integers) -> NDArray[np.float64]:
    voters, _, ranks, distances = matches
    _, pairs, repeats = np.unique(voters << 32 | images, return_inverse=True, return_counts=True)
    closeness = np.exp(STEEPNESS * (USUAL_DISTANCE - distances))
    weights = closeness / (ranks + 2.0) ** RANK_POWER / np.sqrt(repeats.clip(max=REPEATS))[pairs]
    return np.asarray(weights)
