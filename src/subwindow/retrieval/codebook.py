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
# A normal vector's squared length, times this, is the square of its elements' mean magnitude.
MEAN_SHARE = 2 / np.pi / BITS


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
        self, descriptors: NDArray[np.float32]
    ) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The word and the signature of each descriptor."""
        rotated, distances = self.project(descriptors)
        first, second = distances.argmin(axis=2)
        offsets = self.offsets
        signs = rotated > offsets[0, first] + offsets[1, second]
        return first * HALF_WORDS + second, np.packbits(signs, axis=1).view("<u8")[:, 0]

    def project(
        self, descriptors: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The (N, 64) rotated projections, and each half's squared distances to its centres."""
        points = (descriptors - self.mean) @ self.projection
        halves = np.stack(np.hsplit(points, 2))
        distances = halves @ (-2 * self.centres.mT)
        distances += np.vecdot(self.centres, self.centres)[:, None]
        distances += np.vecdot(halves, halves)[..., None]
        return points @ self.rotation, distances

    def decode(
        self, words: NDArray[np.int64], signatures: NDArray[np.uint64], remainder: float
    ) -> NDArray[np.float32]:
        """Descriptors with these words and signatures, given a usual remainder's squared length."""
        signs = np.unpackbits(signatures[:, None].copy().view(np.uint8), axis=1) * 2.0 - 1
        offsets = self.offsets
        rotated = offsets[0, words // HALF_WORDS] + offsets[1, words % HALF_WORDS]
        rotated += signs * (remainder * MEAN_SHARE) ** 0.5
        lengths = np.square(self.projection).sum(axis=0)  # Its columns are orthogonal.
        inverse = self.rotation.T @ (self.projection / lengths.clip(1e-12)).T
        return np.asarray(rotated @ inverse + self.mean, np.float32)

    @property
    def offsets(self) -> NDArray[np.float32]:
        """The rotated centres. One of each half add up to the rotated centre of their word."""
        return self.centres @ self.rotation.reshape(2, BITS // 2, BITS)
