"""A large vocabulary from two small ones, and a signature that tells apart what shares a word."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from subwindow.features.kmeans import kmeans
from subwindow.features.pca import Pca

BITS = 64
HALF_WORDS = 256
WORDS = HALF_WORDS**2
SAMPLES_PER_CENTRE = 16
WHITENING = 0.15  # Full whitening, at 0.5, would amplify the axes that hold only noise.
VARIANCE_FLOOR = 1e-3


class Codebook(NamedTuple):
    """Turns descriptors into words and signatures.

    A descriptor is projected to 64 numbers. Each half of them goes to the nearest of up to 256
    centres, and the pair of centres is the word (an inverted multi-index). The signature holds the
    signs of the rotated remainder, so near descriptors differ in few bits (a Hamming embedding).
    """

    mean: NDArray[np.float32]
    projection: NDArray[np.float32]
    centres: NDArray[np.float32]
    rotation: NDArray[np.float32]

    @classmethod
    def fit(cls, descriptors: NDArray[np.float32]) -> Self:
        """Learn from (N, D) descriptors."""
        if not len(descriptors):
            descriptors = np.zeros((1, descriptors.shape[1]), np.float32)
        pca = Pca.fit(descriptors, BITS)
        axes = pca.axes * pca.scales(WHITENING, floor=VARIANCE_FLOOR)
        axes = np.pad(axes, [(0, 0), (0, BITS - axes.shape[1])])
        # Dealing the axes out in turn gives both halves the same share of the variance.
        projection = np.hstack([axes[:, 0::2], axes[:, 1::2]]).astype(np.float32)
        size = int(np.clip(len(descriptors) // SAMPLES_PER_CENTRE, 1, HALF_WORDS))
        halves = np.hsplit((descriptors - pca.mean) @ projection, 2)
        centres = [kmeans(half, size) for half in halves]
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS))).Q
        return cls(pca.mean, projection, np.stack(centres), rotation.astype(np.float32))

    def encode(
        self, descriptors: NDArray[np.float32], count: int = 1
    ) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The `count` nearest words of each descriptor, and its signature within each of them."""
        points = (descriptors - self.mean) @ self.projection
        first, second = self._nearest_pairs(points, count)
        offsets = self.centres @ self.rotation.reshape(2, BITS // 2, BITS)
        signs = (points @ self.rotation)[:, None] > offsets[0, first] + offsets[1, second]
        return first * HALF_WORDS + second, np.packbits(signs, axis=-1).view("<u8")[..., 0]

    def _nearest_pairs(
        self, points: NDArray[np.float32], count: int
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
