"""Choosing the picture to label next: the most doubtful of a few that are looked at in advance."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from subwindow.labelling.pictures import UnreadableError
from subwindow.labelling.score import doubt
from subwindow.labelling.store import Store
from subwindow.labelling.windows import suggest_near

if TYPE_CHECKING:
    from subwindow.detector.training.learner import Learner

CANDIDATES = 6  # Their features stay in the learner's cache, so that each opens at once.


class _Look(NamedTuple):
    doubt: float
    rounds: int  # of the weights that looked


class Scout:
    """Draws candidates at random, as neighbours in a folder tend to be alike."""

    def __init__(self, store: Store) -> None:
        self._store = store
        count = len(store.pictures)
        self._queue = dict.fromkeys(random.Random(0).sample(range(count), count))
        self._looks: dict[int, _Look] = {}
        self._opened: set[int] = set()

    def visit(self, number: int) -> None:
        """Note that a picture was opened. It is offered again only after all the others."""
        if self._looks.pop(number, None) and len(looks := dict(self._looks)) >= CANDIDATES - 1:
            self._defer(min(looks, key=looks.__getitem__))  # or the dullest would come to stay
        self._opened.add(number)
        self._defer(number)

    def best(self, besides: int) -> int | None:
        """The picture that should teach most, or None if all the others are complete."""
        looks = dict(self._looks)
        candidates = self._candidates(besides)
        return max(candidates, key=lambda n: looks[n].doubt if n in looks else -1, default=None)

    def step(self, learner: "Learner", besides: int, max_age: int) -> bool:
        """Look at one candidate that has had no look for over `max_age` rounds, if there is one."""
        looks, rounds = dict(self._looks), learner.rounds
        fresh = {number for number, look in looks.items() if rounds - look.rounds <= max_age}
        due = [number for number in self._candidates(besides) if number not in fresh]
        if not due:
            return False
        number = min(due, key=looks.__contains__)  # first those that have no features yet
        try:
            found, _ = suggest_near(learner, number, self._store.pictures.size(number))
            self._looks[number] = _Look(doubt(found), rounds)
        except UnreadableError:
            self._queue.pop(number, None)
        return True

    def _candidates(self, besides: int) -> list[int]:
        """The first in the queue that are new and can teach; or else any that is not complete."""
        store, queue = self._store, list(self._queue)

        def left() -> Iterator[int]:
            return (
                number for number in queue if number != besides and not store.is_complete(number)
            )

        new = (n for n in left() if n not in self._opened and not store.is_held_out(n))
        return list(islice(new, CANDIDATES)) or list(islice(left(), 1))

    def _defer(self, number: int) -> None:
        self._looks.pop(number, None)
        self._queue.pop(number, None)
        self._queue[number] = None
