"""Learning while a person labels: one head, taught a little more after each correction."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.threads import serial_libraries
from subwindow.boxes import Detections, Floats, as_boxes, iou
from subwindow.datasets import Sample
from subwindow.detector.descriptors import Projection
from subwindow.detector.head import FINE
from subwindow.detector.layers import Weights
from subwindow.detector.method import DUPLICATE, Found
from subwindow.detector.observation import Observation
from subwindow.detector.pyramid import Level
from subwindow.detector.resolution import Size
from subwindow.detector.scale import Scale
from subwindow.detector.training.augmentation import Crop
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.descent import gradient, head_batch
from subwindow.detector.training.feature_cache import FeatureCache
from subwindow.detector.training.folds import NEVER_HELD_OUT
from subwindow.detector.training.initial import initial_head, with_classes
from subwindow.detector.training.loss import head_loss
from subwindow.detector.training.optimizer import Optimizer
from subwindow.detector.training.out_of_fold import EVIDENCE_WEIGHTS, Prediction
from subwindow.detector.training.partial import SAME_OBJECT
from subwindow.detector.training.scale import fit_scale
from subwindow.detector.training.views import (
    View,
    describe_view,
    label_views,
    plan_views,
)
from subwindow.features import Extractor, as_extractor

NEW_VIEWS, STEPS = 4, 10  # Of a round.
FRESH_VIEWS, VIEWS_PER_STEP = 1, 4
ROUNDS_PER_PICTURE, MOST_ROUNDS = 8, 150
VIEWS_PER_PICTURE, MOST_VIEWS = 32, 900
RATE, WARM_UP = 0.008, 3
FEW_MARKED = 0.02  # The coverage of a picture that is being labelled.
MEMORY = 0.97  # Of the running mean of the weights, for each step.
ZOOM_RANGE = 2.5  # The next pictures are like this one, and views are few.
UNREAD = (0, 0)  # The size of a picture before its first round.


@dataclass(eq=False)
class _Lesson:
    """What is known of a picture, its latest views, and how many rounds it is still owed."""

    sample: Sample
    rejected: Floats
    views: deque[tuple[Crop, Level]]
    owed: int


class _Student(NamedTuple):
    """All that a suggestion depends on."""

    classes: tuple[str, ...]
    head: Weights
    scale: Scale


class Learner:
    """Suggests boxes in the pictures of a folder, from those that have been marked so far.

    One thread calls `learn`; any other may call `teach` and `suggest` meanwhile.

    Parameters
    ----------
    read
        Gives the 8-bit RGB of the picture with a key.
    features
        As in `Detector.train`.
    pictures
        The keys of the folder. A few of them show which parts of a descriptor vary there.

    Attributes
    ----------
    rounds : int
        Grows whenever the suggestions may have changed.
    """

    def __init__(
        self,
        read: Callable[[Any], NDArray[np.uint8]],
        features: str | Extractor | None = None,
        pictures: Sequence[Hashable] = (),
    ) -> None:
        self.rounds = 0
        self._features = FeatureCache(read, as_extractor(features), pictures)
        self._rng, self._lock = np.random.default_rng(0), threading.Lock()
        self._lessons: dict[Hashable, _Lesson] = {}  # The latest last.
        self._rounds_left = 0
        self._optimizer: Optimizer | None = None
        self._student: _Student | None = None

    def teach(
        self,
        key: Hashable,
        xyxy: ArrayLike,
        labels: ArrayLike,
        complete: bool = False,
        rejected: ArrayLike = (),
    ) -> None:
        """Replace what is known of a picture: its boxes, and the suggestions that were wrong.

        Unless it is `complete`, the rest of it is unknown, and not background.
        """
        xyxy, rejected = as_boxes(xyxy), as_boxes(rejected)
        none = np.zeros(len(xyxy), bool)
        with self._lock:
            old = self._lessons.pop(key, None)
            if len(xyxy) or len(rejected) or complete:
                size = old.sample.size if old else UNREAD
                sample = Sample(
                    Path(), size, xyxy, np.array(labels, str), none, none, complete=complete
                )
                views = old.views if old else deque(maxlen=VIEWS_PER_PICTURE)
                self._lessons[key] = _Lesson(sample, rejected, views, ROUNDS_PER_PICTURE)
            self._rounds_left = MOST_ROUNDS

    @serial_libraries()
    def learn(self) -> bool:
        """Learn for a second or two, mostly from the latest picture. Says whether there is more."""
        with self._lock:
            lessons = dict(self._lessons)
            key = max(reversed(lessons), key=lambda each: lessons[each].owed, default=None)
            if not any(len(each.sample.xyxy) for each in lessons.values()):
                self.rounds += self._student is not None
                self._student = None
                return False
            if not (lessons[key].owed and self._rounds_left):
                return False
            lesson = lessons[key]
            lesson.owed, self._rounds_left = lesson.owed - 1, self._rounds_left - 1
        self._study(key, lesson, [e for e in lessons.values() if e.views and e is not lesson])
        return True

    def cell(self, size: Size) -> float:
        """The finest cell, in pixels, with which a picture of this size would now be searched."""
        student = self._student
        return self._features.cell(size, student and student.scale)

    @serial_libraries()
    def suggest(self, key: Hashable, window: tuple[int, ...] | None = None) -> Detections:
        """The objects that are neither marked nor rejected, most confident first.

        The first call for a picture, or for a `window` of it, computes its features, also before
        anything is learned.
        """
        student = self._student
        size, looks = self._features.pyramid(key, window, student and student.scale)
        if student is None:
            return Detections.empty()
        classes, head, scale = student
        seen = Observation.of(looks, [head], scale.sizes_in(size, scale.relative))
        guess = Prediction.of(seen, self._features.projection(key), EVIDENCE_WEIGHTS[:1])
        found = _suggestions(Found(guess.searched[0], guess.chance, guess.label)).named(classes)
        if lesson := self._lessons.get(key):
            settled = np.vstack([lesson.sample.xyxy, lesson.rejected])
            return found[iou(found.xyxy, settled).max(axis=1, initial=0) < SAME_OBJECT]
        return found

    def _study(self, key: Hashable, lesson: _Lesson, others: list[_Lesson]) -> None:
        """One round: a few new views of one picture, then some steps on the views of all."""
        features = self._features
        picture, projection = features.picture(key), features.projection(key)
        lesson.sample = replace(lesson.sample, size=picture.size)
        lessons = [lesson, *(each for each in others if each.sample.size != UNREAD)]
        data = _training_set(lessons)
        scale = fit_scale(data, features.extractor) if data.classes else None
        cells = np.array([features.cell(picture.size, scale)])
        plan = plan_views(_training_set([lesson]), cells, NEW_VIEWS, 0, self._rng, ZOOM_RANGE)

        def view(crop: Crop) -> tuple[Crop, Level]:
            return crop, describe_view(crop.render(picture), features.extractor, projection)

        lesson.views.extend(ordered_map(view, [crop for _, crop in plan]))
        while sum(len(each.views) for each in lessons) > MOST_VIEWS:
            max(others, key=lambda each: len(each.views)).views.popleft()
        if scale:
            head = self._descend(*self._resume(data.classes, projection), data, lessons)
            self._student = _Student(data.classes, head, scale)
            self.rounds += 1

    def _resume(
        self, classes: tuple[str, ...], projection: Projection
    ) -> tuple[Optimizer, Weights]:
        """The optimizer and the mean of its weights, carried over to these classes."""
        if self._student is None or self._optimizer is None:
            head = initial_head(self._features.extractor, projection, len(classes), self._rng)
            self._optimizer = Optimizer({name: w.copy() for name, w in head.items()}, RATE)
            return self._optimizer, head
        old, head, _ = self._student
        if classes != old:
            sources = [old.index(name) if name in old else -1 for name in classes]
            self._optimizer = Optimizer(with_classes(self._optimizer.weights, sources), RATE)
            head = with_classes(head, sources)
        return self._optimizer, head

    def _descend(
        self, optimizer: Optimizer, mean: Weights, data: TrainingSet, lessons: list[_Lesson]
    ) -> Weights:
        """Take a round's steps, and return the running mean of the weights, which is steadier."""
        pool = [(image, *view) for image, each in enumerate(lessons) for view in each.views]
        for _ in range(STEPS):
            chosen = self._rng.choice(len(pool), VIEWS_PER_STEP, replace=False)
            chosen[:FRESH_VIEWS] = self._rng.choice(len(lessons[0].views), FRESH_VIEWS)
            views = [_view(data, lessons[pool[i][0]].rejected, *pool[i]) for i in chosen]
            batch = head_batch(views, data.class_weights, self._rng)
            pace = min(1, (optimizer.done + 1) / WARM_UP)
            optimizer.step(gradient(head_loss, optimizer.weights, batch), pace)
            share = max(1 - MEMORY, 3 / (optimizer.done + 2))
            mean = {name: w + share * (optimizer.weights[name] - w) for name, w in mean.items()}
        return mean


def _training_set(lessons: Sequence[_Lesson]) -> TrainingSet:
    samples = [each.sample for each in lessons]
    classes = sorted({name for sample in samples for name in sample.label.tolist()})
    return TrainingSet(tuple(classes), samples, np.full(len(samples), NEVER_HELD_OUT), None, None)


def _view(data: TrainingSet, rejected: Floats, image: int, crop: Crop, level: Level) -> View:
    """A view with today's boxes. Where a suggestion was rejected, the labels are complete."""
    [view] = label_views(data, [(image, crop)], [level])
    rows, columns = np.multiply(level.descriptors.shape[:2], FINE)
    coverage = np.full((rows, columns, 1), 1 if data.samples[image].complete else FEW_MARKED, "f4")
    for x0, y0, x1, y1 in np.rint(FINE * crop.place(rejected)).astype(int):
        coverage[y0:y1, x0:x1] = 1
    return view._replace(coverage=coverage)


def _suggestions(found: Found) -> Found:
    """Of the boxes on one object the likeliest, weighed against there being no object at all.

    A box of the wrong class is no more work to mend than a missing one, so that doubt between
    classes should not hide an object.
    """
    best = found.one_for_each_object()
    nothing = np.maximum(1 - (iou(best.xyxy, found.xyxy) > DUPLICATE) @ found.confidence, 0)
    return best._replace(confidence=best.confidence / (best.confidence + nothing))
