"""Training the plain method."""

import numpy as np
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow.boxes import Floats, inside, iou
from subwindow.detector.layers import Array
from subwindow.detector.method import Found
from subwindow.detector.plain import (
    SIZES,
    STRIDE,
    Plain,
    Svm,
    Words,
    point_size,
    words_of,
    working_image,
)
from subwindow.detector.resolution import Resolution
from subwindow.detector.training.calibration import logistic
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.scale import fit_scale
from subwindow.features import Extractor, Vocabulary, dense_sift

WORDS = 500
VOCABULARY_IMAGES, DESCRIPTORS_PER_IMAGE = 100, 2000
RANDOM_BOXES, MINING_ROUNDS = 20, 2
MOST_BOXES = 1000
BACKGROUND = 0.2  # A box of less IoU with every object is a negative.


def fit_plain(
    data: TrainingSet, extractor: Extractor, seed: int
) -> tuple[Plain, TrainingSet, list[Found]]:
    """The method, the data, and its boxes in each of `data.checked`."""
    scale = fit_scale(data, extractor)
    resolution = Resolution(scale.cell / (scale.frame if scale.relative else 1), scale.relative)
    vocabulary = _fit_vocabulary(data, resolution, seed)
    words = list(
        data.map(lambda i: words_of(data.read(i), resolution, vocabulary), "Finding words")
    )
    count = min(2 * max(len(sample.xyxy) for sample in data.samples) + 2, MOST_BOXES)
    miners = [_Miner(data, name, words, len(vocabulary), count, seed) for name in data.classes]
    svms, sigmoids, searched = zip(*(miner.learn() for miner in miners), strict=True)
    method = Plain(resolution, vocabulary, svms, np.array(sigmoids), count)
    points = miners[0].points
    return (
        method,
        data,
        [method.present([each[i] for each in searched], points[i]) for i in data.checked],
    )


def _fit_vocabulary(data: TrainingSet, resolution: Resolution, seed: int) -> Vocabulary:
    def sample(image: int) -> Array:
        working = working_image(data.read(image), resolution)
        descriptors = dense_sift(working, stride=STRIDE, sizes=SIZES)[1]
        return descriptors[:: 1 + len(descriptors) // DESCRIPTORS_PER_IMAGE].copy()

    images = np.random.default_rng(seed).permutation(len(data.samples))[:VOCABULARY_IMAGES]
    return Vocabulary.fit(np.concatenate(list(ordered_map(sample, images))), WORDS, seed=seed)


class _Miner:
    """Trains one class's SVM: true boxes against random ones and the search's own mistakes."""

    def __init__(
        self, data: TrainingSet, name: str, words: list[Words], size: int, count: int, seed: int
    ) -> None:
        self.data, self.name, self.words = data, name, words
        self.vocabulary_size, self.count, self.seed = size, count, seed
        self.points = [point_size(s.size, w) for s, w in zip(data.samples, words, strict=True)]

    def learn(self) -> tuple[Svm, Floats, list[tuple[Floats, Floats]]]:
        """The SVM, its sigmoid, and its held-out boxes and scores in each image."""
        folds = self.data.folds
        final = self._train(np.arange(len(folds)))
        svms = {f: self._train(np.flatnonzero(folds != f)) for f in range(folds.max() + 1)}
        pairs = zip(folds, self.words, strict=True)
        found = [svms.get(fold, final).search(words, self.count) for fold, words in pairs]
        scores = np.concatenate([scores for _, scores in found])
        right = [
            sample.match(self.name, xyxy * point).right
            for sample, (xyxy, _), point in zip(self.data.samples, found, self.points, strict=True)
        ]
        inputs = np.column_stack([scores, np.ones(len(scores))])
        sigmoid = logistic(inputs, np.concatenate(right).astype(float), np.array([1.0, 0.0]), 0.5)
        sigmoid[0] = max(sigmoid[0], 0.01)  # A higher score is never less likely.
        return final, sigmoid, found

    def _train(self, images: NDArray[np.intp]) -> Svm:
        rng = np.random.default_rng(self.seed)
        positives = np.concatenate([self._histograms(i, self._labelled(i, False)) for i in images])
        negatives = [np.zeros((1, self.vocabulary_size), np.float32)]  # The empty box is no object.
        negatives += [self._negatives(i, self._random_boxes(i, rng)) for i in images]
        for _ in range(MINING_ROUNDS):
            svm = _fit_svm(positives, np.concatenate(negatives))
            negatives += [
                self._negatives(i, svm.search(self.words[i], self.count)[0]) for i in images
            ]
        return _fit_svm(positives, np.concatenate(negatives))

    def _labelled(self, image: int, ignored: bool) -> Floats:
        """The class's true boxes, or its ignored ones, in points."""
        sample = self.data.samples[image]
        xyxy = sample.xyxy[(sample.label == self.name) & (sample.ignored == ignored)]
        return np.asarray(xyxy / self.points[image])

    def _random_boxes(self, image: int, rng: np.random.Generator) -> Floats:
        corners = rng.uniform(0, self.words[image].shape[:0:-1], (RANDOM_BOXES, 2, 2))
        return np.sort(corners, axis=1).reshape(-1, 4)

    def _negatives(self, image: int, boxes: Floats) -> Array:
        apart = iou(boxes, self._labelled(image, False)).max(axis=1, initial=0) < BACKGROUND
        known = inside(boxes, self._labelled(image, True)).max(axis=1, initial=0) < 0.5
        return self._histograms(image, boxes[apart & known])

    def _histograms(self, image: int, boxes: Floats) -> Array:
        counts = [
            np.bincount(self.words[image][:, y0:y1, x0:x1].ravel(), minlength=self.vocabulary_size)
            for x0, y0, x1, y1 in np.rint(boxes).astype(int)
        ]
        return np.array(counts, np.float32).reshape(-1, self.vocabulary_size)


def _fit_svm(positives: Array, negatives: Array) -> Svm:
    from sklearn.svm import LinearSVC

    unit = max(1, float(np.linalg.norm(positives, axis=1).mean()))
    histograms = np.concatenate([positives, negatives]) / unit
    is_object = np.arange(len(histograms)) < len(positives)
    svm = LinearSVC(C=1.0, dual=False, tol=1e-3).fit(histograms, is_object)
    return Svm(svm.coef_[0].astype(np.float64) / unit, float(svm.intercept_[0]))
