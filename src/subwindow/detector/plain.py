"""The plain method: a linear SVM on visual words, whose weights the search sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from subwindow.boxes import Floats, as_boxes
from subwindow.detector.descriptors import render
from subwindow.detector.method import Found, Record
from subwindow.detector.resolution import Resolution, Size
from subwindow.features import Extractor, Vocabulary
from subwindow.locate import best_boxes

Words = NDArray[np.int16]  # (sizes, rows, columns): the word of each point.

CELL, STRIDE, SIZES = 16, 8, (16, 24, 32)  # Pixels of the working image.


class Svm(NamedTuple):
    """One class's score of a box: the intercept, plus the weight of every word inside."""

    weights: Floats
    intercept: float

    def search(self, words: Words, count: int) -> tuple[Floats, Floats]:
        """The best boxes, in points, and their scores."""
        matches = best_boxes(self.weights[words].sum(axis=0), count, min_score=0)
        scores = np.array([match.score for match in matches]) + self.intercept
        return as_boxes([match.box for match in matches]), scores


@dataclass(frozen=True, eq=False)
class Plain:
    """A vocabulary, and for each class an SVM and the sigmoid that makes its score a confidence."""

    resolution: Resolution
    vocabulary: Vocabulary
    svms: Sequence[Svm]
    sigmoids: Floats
    most_boxes: int

    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: Floats) -> Found:
        """The boxes of each class."""
        words = words_of(rgb, self.resolution, self.vocabulary)
        searched = [svm.search(words, self.most_boxes) for svm in self.svms]
        return self.present(searched, point_size(rgb.shape[1::-1], words))

    def present(self, searched: Sequence[tuple[Floats, Floats]], point: Floats) -> Found:
        """Each class's boxes and scores, as pixels and confidences."""
        pairs = zip(searched, self.sigmoids, strict=True)
        return Found.by_class([(xyxy * point, expit(a * s + b)) for (xyxy, s), (a, b) in pairs])

    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> NDArray[np.floating]:
        """(classes, rows, columns) scores of the points."""
        words = words_of(rgb, self.resolution, self.vocabulary)
        return np.array([svm.weights[words].sum(axis=0) for svm in self.svms])

    def record(self) -> Record:
        """What the model file holds."""
        return {
            "kind": "plain",
            "resolution": self.resolution._asdict(),
            "centres": self.vocabulary.centres,
            "svms": [svm._asdict() for svm in self.svms],
            "sigmoids": self.sigmoids,
            "most_boxes": self.most_boxes,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The method that `record` wrote."""
        resolution, vocabulary = Resolution(**record["resolution"]), Vocabulary(record["centres"])
        svms = [Svm(**svm) for svm in record["svms"]]
        return cls(resolution, vocabulary, svms, record["sigmoids"], record["most_boxes"])


def working_image(rgb: NDArray[np.uint8], resolution: Resolution) -> NDArray[np.uint8]:
    """A picture with CELL pixels to a cell."""
    rows, columns = shape = resolution.shape(rgb.shape[1::-1])
    return render(Image.fromarray(rgb), shape, CELL, slice(0, rows), slice(0, columns))


def words_of(rgb: NDArray[np.uint8], resolution: Resolution, vocabulary: Vocabulary) -> Words:
    """The words of a picture's points."""
    working = working_image(rgb, resolution)
    words = vocabulary.locate(working, stride=STRIDE, sizes=SIZES)[1]
    return words.astype(np.int16).reshape(len(SIZES), len(working) // STRIDE, -1)


def point_size(size: Size, words: Words) -> Floats:
    """The pixels from one point to the next, to scale xyxy boxes by."""
    return np.tile(np.divide(size, words.shape[:0:-1]), 2)
