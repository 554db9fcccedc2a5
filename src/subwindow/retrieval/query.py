"""From examples to the images that contain them: match, vote, verify, and fit the boxes."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from subwindow.retrieval.copies import Copy, Judge
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.example import Example
from subwindow.retrieval.expansion import borrowed
from subwindow.retrieval.freshness import Freshness
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.store import Store
from subwindow.retrieval.voting import Ballot, Poll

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
            ranked = self._copies(self._poll(neighbours))
            found = [*islice(ranked, shortlist)]
            if not any(copies[0].is_verified for copies in found):
                found += islice(ranked, LAST_RESORT)
            # Where copies take up the matches of each feature, more of them may have got none.
            if neighbours == MAX_NEIGHBOURS or all(2 * len(each) < neighbours for each in found):
                break
            neighbours = min(4 * neighbours, MAX_NEIGHBOURS)
        self._freshness.report()
        return [*map(self._hit, sorted(found, key=lambda copies: -copies[0].score)[:k])]

    def _poll(self, neighbours: int) -> Poll:
        """Of the examples' own votes, and of those of the features that the leaders lend."""
        polarities = self._describer.polarities
        ballots = [
            Ballot.cast(self._store, polarities(example.features), number, neighbours)
            for number, example in enumerate(self._examples)
        ]
        poll = Poll(Ballot.joined(ballots), neighbours)
        for copy, *_ in islice(self._copies(poll), LEADERS):
            if copy.is_verified and copy.correlation < ALIKE:
                image, number, is_negative = copy.sighting[:3]
                lent = borrowed(
                    self._store, poll.rows(image), copy.sighting, self._examples[number]
                )
                features = polarities(lent)[:: -1 if is_negative else 1]
                ballot = Ballot.cast(self._store, features, number, neighbours, share=1 / LEADERS)
                ballots.append(ballot.take(np.flatnonzero(ballot.images != image)))
        is_expanded = len(ballots) > len(self._examples)
        return Poll(Ballot.joined(ballots), neighbours) if is_expanded else poll

    def _copies(self, poll: Poll) -> Iterator[list[Copy]]:
        """Those in each image whose file is as it was, from the best supported image down."""
        store = self._store
        patience = max(2, SIGHTINGS // len(store))
        for image in filter(self._freshness.admits, poll.images()):
            thumbnail = store.thumbnail(image) if self._rerank else None
            size = tuple(store.sizes[image].tolist())
            judge = Judge(self._examples, self._describer.chance, size, thumbnail)
            yield judge.copies(poll.sightings(image), patience)

    def _hit(self, copies: list[Copy]) -> Hit:
        path = self._freshness.places[copies[0].sighting.image]
        (box, score), *others = ((copy.box(), copy.score) for copy in copies)
        return Hit(path, box, score, self._describer.channels, tuple(others))
