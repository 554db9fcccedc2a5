"""From examples to the images that contain them: match, vote, verify, and fit the boxes."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from subwindow.retrieval.copies import Copy, Judge
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.example import Example
from subwindow.retrieval.expansion import borrowed
from subwindow.retrieval.freshness import Freshness
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.store import Store
from subwindow.retrieval.thumbnails import Patch
from subwindow.retrieval.voting import Ballot, Poll, Sighting

SHORTLIST = 20  # At least this many images, and twice those asked for, are judged...
LAST_RESORT = 60  # ...and this many more if none of them is verified.
SIGHTINGS = 40  # At least so many are judged, however few the images are.
NEIGHBOURS = 24  # The matches of a feature; there are more for more images or copies...
MAX_NEIGHBOURS = 1536  # ...up to this.
LEADERS = 4  # The images from which features are borrowed...
ALIKE = 0.85  # ...unless they correlate this well with the example, and so have nothing new.


class Query:
    """Examples of one thing, put to an index. See `Index.find`."""

    def __init__(
        self, store: Store, describer: Describer, examples: Sequence[Example], rerank: bool
    ) -> None:
        self._store, self._describer = store, describer
        self._examples, self._rerank = examples, rerank
        self._freshness = Freshness(store, describer)

    def hits(self, k: int) -> list[Hit]:
        """The best `k` images."""
        shortlist = max(SHORTLIST, 2 * k)
        neighbours = min(max(NEIGHBOURS, shortlist), MAX_NEIGHBOURS)
        while True:
            ranked = self._ranked(neighbours)
            found = [*islice(ranked, shortlist)]
            if not any(copies[0].is_verified for copies in found):
                found += islice(ranked, LAST_RESORT)
            # Where copies take up the matches of each feature, more of them may have got none.
            if neighbours == MAX_NEIGHBOURS or all(2 * len(each) < neighbours for each in found):
                break
            neighbours = min(4 * neighbours, MAX_NEIGHBOURS)
        self._freshness.report()
        return [*map(self._hit, sorted(found, key=lambda copies: -copies[0].score)[:k])]

    def _ranked(self, neighbours: int) -> Iterator[list[Copy]]:
        """The copies in each image, by the examples' own votes and those that the leaders lend."""
        ballots = [
            Ballot.cast(self._store, self._describer.polarities(each.features), number, neighbours)
            for number, each in enumerate(self._examples)
        ]
        slack = self._describer.slack
        ranked = self._copies(poll := Poll(Ballot.joined(ballots), neighbours, slack))
        leaders = [*islice(ranked, LEADERS)]
        lent = [
            self._lent(best.sighting, poll, neighbours)
            for best, *_ in leaders
            if best.is_verified and best.correlation < ALIKE
        ]
        if not lent:
            return chain(leaders, ranked)
        return self._copies(Poll(Ballot.joined([*ballots, *lent]), neighbours, slack))

    def _lent(self, sighting: Sighting, poll: Poll, neighbours: int) -> Ballot:
        """The votes of a copy's features, but for those that would confirm that copy itself."""
        image, number = sighting.image, sighting.example
        features = borrowed(self._store, poll.rows(image), sighting, self._examples[number])
        polarities = self._describer.polarities(features)[:: -1 if sighting.is_negative else 1]
        ballot = Ballot.cast(self._store, polarities, number, neighbours, share=1 / LEADERS)
        return ballot.take(np.flatnonzero(ballot.images != image))

    def _copies(self, poll: Poll) -> Iterator[list[Copy]]:
        """Those in each image whose file is as it was, from the best supported image down."""
        store, places = self._store, self._freshness.places
        patience = math.ceil(SIGHTINGS / len(store))
        for image in filter(self._freshness.admits, poll.images()):
            path, entry = places[image], store.entry(image)
            whole = Patch(store.thumbnail(image), (0, 0, *entry.size)) if self._rerank else None
            judge = Judge(self._examples, self._describer, path, entry.size, entry.drawing, whole)
            yield judge.copies(poll.sightings(image), patience)

    def _hit(self, copies: list[Copy]) -> Hit:
        path = self._freshness.places[copies[0].sighting.image]
        (box, score), *others = ((copy.box(), copy.score) for copy in copies)
        return Hit(path, box, score, self._describer.channels, tuple(others))
