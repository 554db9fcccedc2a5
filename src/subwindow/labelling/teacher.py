"""Keeping a learner up to date with the store, and testing it on each picture before it learns."""

import random
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from subwindow.boxes import Detections, as_boxes, iou
from subwindow.datasets import Sample
from subwindow.labelling.pictures import UnreadableError
from subwindow.labelling.score import Score, score
from subwindow.labelling.store import Store
from subwindow.labelling.windows import window_near

if TYPE_CHECKING:
    from subwindow.detector.training.learner import Learner

MOST_AT_FIRST = 60  # of the pictures that a folder comes with; the full training reads them all
SPARED_SHARE, MOST_SPARED = 0.2, 5  # of those, kept back for a first score
SPARED_ROUNDS = 20  # for which they are, at most
RECENT = 10  # pictures in the score; earlier ones tested weights that are long gone
REDRAWN = 0.5  # IoU


class Teacher:
    """All but `rename` and `score` belong to one thread."""

    def __init__(self, store: Store, learner: "Learner") -> None:
        self._store, self._learner = store, learner
        self._revision, self._has_more = store.revision, False
        self._trials: dict[int, Detections] = {}  # the suggestions from before any teaching
        self._truths: dict[int, Sample] = {}
        self._taught: set[int] = set()
        self._waiting, self._spared = _first_pictures(store)

    def has_work(self) -> bool:
        """Whether another step would change anything."""
        return self._has_more or bool(self._waiting) or self._revision < self._store.revision

    def step(self) -> None:
        """Pass on what has changed, and learn for one round."""
        since, self._revision = self._revision, self._store.revision
        changed = [*self._waiting, *self._store.tallies(since)]
        self._waiting = []
        for number in changed:
            with suppress(ValueError):  # The page tells of a damaged picture when it is opened.
                self._teach(number, may_test=len(changed) <= RECENT)
        try:
            self._has_more = self._learner.learn()
        except UnreadableError as error:
            self._learner.teach(error.number, [], [])
            self._has_more = True
        if self._spared and (not self._has_more or self._learner.rounds >= SPARED_ROUNDS):
            self._waiting, self._spared = self._spared, []

    def rename(self, old: str, new: str) -> None:
        """Keep earlier suggestions right, when their class is renamed."""
        for number, found in list(self._trials.items()):
            label = np.where(found.label == old, new, found.label)
            self._trials[number] = replace(found, label=label)

    def score(self) -> Score:
        """Of the latest complete pictures."""
        complete = [pair for pair in list(self._truths.items()) if pair[1].complete]
        return score((truth, self._trials[number]) for number, truth in complete[-RECENT:])

    def _teach(self, number: int, may_test: bool) -> None:
        labels, path = self._store.labels(number), self._store.pictures.paths[number]
        truth = labels.as_sample(path)
        is_new = self._learner.rounds and number not in self._taught
        if may_test and is_new and not window_near(self._learner, labels.size):
            self._trials[number] = self._learner.suggest(number)
        if number in self._trials:
            self._truths[number] = truth
        if self._store.is_held_out(number):
            return
        self._taught.add(number)
        # A suggestion that was dismissed and then drawn better was an object after all.
        dismissed = as_boxes(labels.dismissed)
        wrong = dismissed[iou(dismissed, truth.xyxy).max(axis=1, initial=0) < REDRAWN]
        kept = ~truth.ignored  # Their places are unknown, as in a picture that is not complete.
        complete = truth.complete and bool(kept.all())
        self._learner.teach(number, truth.xyxy[kept], truth.label[kept].tolist(), complete, wrong)


def _first_pictures(store: Store) -> tuple[list[int], list[int]]:
    """Labelled pictures to learn from, among them some of every class; and others to test on."""
    paths, unread = store.pictures.paths, store.survey.unread
    tallies = {
        number: each
        for number, each in store.tallies().items()
        if not (store.is_held_out(number) or (each.imported and paths[number] in unread))
    }
    shuffled = random.Random(0).sample(list(tallies), len(tallies))
    examples = {name: number for number in shuffled for name in tallies[number].counts}
    others = [number for number in shuffled if number not in examples.values()]
    complete = [number for number in others if tallies[number].complete]
    spared = complete[: min(MOST_SPARED, round(SPARED_SHARE * len(tallies)))]
    taught = [number for number in others if number not in spared][:MOST_AT_FIRST]
    return list(dict.fromkeys([*examples.values(), *taught])), spared
