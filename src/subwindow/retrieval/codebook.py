"""A large vocabulary from two small ones, and a signature that tells apart what shares a word."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.features import Vocabulary

BITS = 64
HALF_WORDS = 256
WORDS = HALF_WORDS**2
SAMPLES_PER_CENTRE = 16
ITERATIONS = 8
WHITENING = 0.15  # Full whitening, at 0.5, would amplify the axes that hold only noise.

Floats = NDArray[np.float32]


class Codebook(NamedTuple):
    """Turns descriptors into words and signatures.

    A descriptor is projected to 64 numbers. Each half of them goes to the nearest of up to 256
    centres, and the pair of centres is the word (an inverted multi-index). The signature holds the
    signs of the rotated remainder, so near descriptors differ in few bits (a Hamming embedding).
    """

    mean: Floats
    projection: Floats
    centres: Floats
    rotation: Floats

    @classmethod
    def fit(cls, descriptors: Floats) -> Self:
        """Learn from (N, D) descriptors."""
        if not len(descriptors):
            descriptors = np.zeros((1, descriptors.shape[1]), np.float32)
        mean = descriptors.mean(axis=0)
        centred = descriptors - mean
        variances, axes = np.linalg.eigh(centred.T @ centred)
        axes = axes * variances.clip(variances.max() * 1e-3 + 1e-12) ** -WHITENING
        leading = np.pad(axes, [(0, 0), (BITS, 0)])[:, ::-1]
        # Dealing the axes out in turn gives both halves the same share of the variance.
        projection = np.hstack([leading[:, 0:BITS:2], leading[:, 1:BITS:2]]).astype(np.float32)
        size = int(np.clip(len(descriptors) // SAMPLES_PER_CENTRE, 1, HALF_WORDS))
        centres = [_cluster(half, size) for half in np.hsplit(centred @ projection, 2)]
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS))).Q
        return cls(mean, projection, np.stack(centres), rotation.astype(np.float32))

    def encode(
        self, descriptors: Floats, count: int = 1
    ) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The `count` nearest words of each descriptor, and its signature within each of them."""
        points = (descriptors - self.mean) @ self.projection
        first, second = self._nearest_pairs(points, count)
        offsets = self.centres @ self.rotation.reshape(2, BITS // 2, BITS)
        signs = (points @ self.rotation)[:, None] > offsets[0, first] + offsets[1, second]
        return first * HALF_WORDS + second, np.packbits(signs, axis=-1).view("<u8")[..., 0]

    def _nearest_pairs(
        self, points: Floats, count: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        halves = np.stack(np.hsplit(points, 2))
        distances = np.square(self.centres).sum(axis=2)[:, None] / 2 - halves @ self.centres.mT
        if count == 1:
            return distances[0].argmin(1, keepdims=True), distances[1].argmin(1, keepdims=True)
        each = min(count, self.centres.shape[1])
        near = np.argsort(distances)[..., :each]
        first, second = np.take_along_axis(distances, near, axis=2)
        sums = (first[:, :, None] + second[:, None]).reshape(len(points), each**2)
        best = np.argsort(sums)[:, :count]
        rows = np.arange(len(points))[:, None]
        return near[0, rows, best // each], near[1, rows, best % each]


def _cluster(points: Floats, size: int) -> Floats:
    """OpenCV's k-means, which at this size has finished before scikit-learn's is imported."""
    seeds = points[np.random.default_rng(0).choice(len(points), size, replace=False)]
    labels = Vocabulary(seeds).words(points).astype(np.int32)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, ITERATIONS, 0)
    # With a row of channels per point, OpenCV does not take a single point for many.
    _, _, centres = cv2.kmeans(
        points[:, None], size, labels, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS
    )
    return np.asarray(centres, np.float32)
