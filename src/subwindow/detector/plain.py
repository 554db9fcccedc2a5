"""The plain localizer: a linear SVM on visual words, whose weights the search sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow._util.parallel import ordered_map
from subwindow.boxes import Floats, iou
from subwindow.detector.finisher import Scored
from subwindow.detector.grid import Resolution
from subwindow.detector.linear import logistic
from subwindow.detector.material import Material
from subwindow.detector.objective import sigmoid
from subwindow.detector.views import View
from subwindow.features import Extractor, Vocabulary, dense_sift
from subwindow.locate import best_boxes

Words = NDArray[np.int16]  # (sizes, rows, columns): the word of each point.

CELL, STRIDE, SIZES = 16, 8, (16, 24, 32)  # Pixels of the working image.
WORDS = 500
VOCABULARY_IMAGES, DESCRIPTORS_PER_IMAGE = 100, 2000
RANDOM_BOXES, MINING_ROUNDS = 20, 2
MOST_BOXES = 1000


@dataclass(frozen=True, eq=False)
class Svm:
    """One class's score of a box: the intercept, plus the weight of every word inside."""

    weights: Floats
    intercept: float

    def search(self, words: Words, count: int) -> Scored:
        """The best boxes, in points, and their scores."""
        matches = best_boxes(self.weights[words].sum(axis=0), count, min_score=0)
        xyxy = np.reshape([match.box for match in matches], (-1, 4)).astype(np.float64)
        return xyxy, np.array([match.score for match in matches]) + self.intercept


@dataclass(frozen=True, eq=False)
class Plain:
    """A vocabulary, and for each class an SVM and the sigmoid that makes its score a confidence."""

    resolution: Resolution
    vocabulary: Vocabulary
    svms: Sequence[Svm]
    sigmoids: Floats
    count: int

    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: float) -> list[Scored]:
        """The boxes and confidences of each class."""
        words = _words(self.vocabulary, _working(self.resolution, rgb))
        return [
            _present(svm.search(words, self.count), _step(rgb.shape[1::-1], words), scale)
            for svm, scale in zip(self.svms, self.sigmoids, strict=True)
        ]

    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> NDArray[np.floating]:
        """(classes, rows, columns) scores of the points."""
        words = _words(self.vocabulary, _working(self.resolution, rgb))
        return np.array([svm.weights[words].sum(axis=0) for svm in self.svms])

    @classmethod
    def fit(
        cls, material: Material, extractor: Extractor, seed: int
    ) -> tuple[Self, list[list[Scored]]]:
        """Train, and also return each class's held-out detections in each image."""
        resolution = Resolution.fit(material.samples)
        vocabulary = _fit_vocabulary(material, resolution, seed)
        words = list(
            material.map(
                lambda i: _words(vocabulary, _working(resolution, material.read(i))),
                "Computing features",
            )
        )
        count = min(2 * max(len(sample.xyxy) for sample in material.samples) + 2, MOST_BOXES)
        lessons = (_Lesson(material, name, words, len(vocabulary)) for name in material.classes)
        svms, sigmoids, held_out = zip(*(each.learn(count, seed) for each in lessons), strict=True)
        return cls(resolution, vocabulary, svms, np.array(sigmoids), count), list(held_out)


def _working(resolution: Resolution, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    image = Image.fromarray(rgb)
    rows, columns = shape = resolution.shape(image.size)
    return View.whole(image.size, shape).render(image, CELL, slice(0, rows), slice(0, columns))


def _words(vocabulary: Vocabulary, working: NDArray[np.uint8]) -> Words:
    words = vocabulary.locate(working, stride=STRIDE, sizes=SIZES)[1]
    return words.astype(np.int16).reshape(len(SIZES), len(working) // STRIDE, -1)


def _step(size: tuple[int, ...], words: Words) -> Floats:
    """The pixels from one point to the next, to scale xyxy boxes by."""
    return np.tile(np.divide(size, words.shape[:0:-1]), 2)


def _present(found: Scored, step: Floats, scale: Floats) -> Scored:
    return found[0] * step, np.asarray(sigmoid(scale[0] * found[1] + scale[1]), np.float64)


def _fit_vocabulary(material: Material, resolution: Resolution, seed: int) -> Vocabulary:
    def sample(image: int) -> NDArray[np.float32]:
        working = _working(resolution, material.read(image))
        descriptors = dense_sift(working, stride=STRIDE, sizes=SIZES)[1]
        return descriptors[:: 1 + len(descriptors) // DESCRIPTORS_PER_IMAGE].copy()

    images = np.random.default_rng(seed).permutation(len(material.samples))[:VOCABULARY_IMAGES]
    return Vocabulary.fit(np.concatenate(list(ordered_map(sample, images))), WORDS, seed=seed)


class _Lesson:
    """Trains one class's SVM: true boxes against random ones and the search's own mistakes."""

    def __init__(self, material: Material, name: str, words: list[Words], vocabulary: int) -> None:
        self.material, self.name, self.words, self.vocabulary = material, name, words, vocabulary
        self.steps = [_step(s.size, w) for s, w in zip(material.samples, words, strict=True)]
        self.true = [material.boxes(i, name) / step for i, step in enumerate(self.steps)]

    def learn(self, count: int, seed: int) -> tuple[Svm, Floats, list[Scored]]:
        """The SVM, its sigmoid, and its held-out detections in each image."""
        folds = self.material.folds
        final = self._train(np.arange(len(folds)), count, seed)
        svms = {
            fold: self._train(np.flatnonzero(folds != fold), count, seed)
            for fold in self.material.fold_numbers
        }
        found = [
            svms.get(f, final).search(w, count) for f, w in zip(folds, self.words, strict=True)
        ]
        scores = np.concatenate([scores for _, scores in found])
        right = np.concatenate(
            [self._overlap(i, boxes) >= 0.5 for i, (boxes, _) in enumerate(found)]
        )
        inputs = np.column_stack([scores, np.ones(len(scores))])
        scale = logistic(inputs, right.astype(np.float64), np.array([1.0, 0.0]), 0.5)
        scale[0] = max(scale[0], 0.01)
        return (
            final,
            scale,
            [_present(*each, scale) for each in zip(found, self.steps, strict=True)],
        )

    def _train(self, images: NDArray[np.intp], count: int, seed: int) -> Svm:
        rng = np.random.default_rng(seed)
        positives = np.concatenate([self._histograms(i, self.true[i]) for i in images])
        negatives = [np.zeros((1, self.vocabulary), np.float32)]  # The empty box is no object.
        negatives += [self._wrong(i, self._random_boxes(i, rng)) for i in images]
        for _ in range(MINING_ROUNDS):
            svm = _fit_svm(positives, np.concatenate(negatives))
            negatives += [self._wrong(i, svm.search(self.words[i], count)[0]) for i in images]
        return _fit_svm(positives, np.concatenate(negatives))

    def _random_boxes(self, image: int, rng: np.random.Generator) -> Floats:
        corners = rng.uniform(0, self.words[image].shape[:0:-1], (RANDOM_BOXES, 2, 2))
        return np.sort(corners, axis=1).reshape(-1, 4)

    def _overlap(self, image: int, boxes: Floats) -> Floats:
        return np.asarray(iou(boxes, self.true[image]).max(axis=1, initial=0))

    def _wrong(self, image: int, boxes: Floats) -> NDArray[np.float32]:
        excused = self.material.excused(image, self.name, boxes * self.steps[image])
        return self._histograms(image, boxes[(self._overlap(image, boxes) < 0.2) & ~excused])

    def _histograms(self, image: int, boxes: Floats) -> NDArray[np.float32]:
        counts = [
            np.bincount(self.words[image][:, y0:y1, x0:x1].ravel(), minlength=self.vocabulary)
            for x0, y0, x1, y1 in np.rint(boxes).astype(int)
        ]
        return np.array(counts, np.float32).reshape(-1, self.vocabulary)


def _fit_svm(positives: NDArray[np.float32], negatives: NDArray[np.float32]) -> Svm:
    from sklearn.svm import LinearSVC

    unit = max(1, float(np.linalg.norm(positives, axis=1).mean()))
    histograms = np.concatenate([positives, negatives]) / unit
    is_object = np.arange(len(histograms)) < len(positives)
    svm = LinearSVC(C=1.0, dual=False, tol=1e-3).fit(histograms, is_object)
    return Svm(svm.coef_[0].astype(np.float64) / unit, float(svm.intercept_[0]))
