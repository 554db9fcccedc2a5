"""Visual words: descriptors quantised by k-means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow.features.kmeans import kmeans, nearest_centres
from subwindow.features.sift import dense_sift

SAMPLES_PER_WORD = 100


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Cluster centres; the word of a descriptor is the number of the nearest one.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    >>> vocabulary = Vocabulary.fit(dense_sift(image, stride=4)[1], 10)
    >>> points, words = vocabulary.locate(image, stride=4)
    >>> points.shape, words.shape
    ((256, 2), (256,))
    """

    centres: NDArray[np.float32]

    @classmethod
    def fit(cls, descriptors: NDArray[np.float32], size: int, *, seed: int = 0) -> Self:
        """Cluster a sample of (N, D) descriptors into `size` words, or N if that is fewer."""
        order = np.random.default_rng(seed).permutation(len(descriptors))
        sample = np.asarray(descriptors[order[: SAMPLES_PER_WORD * size]], np.float32)
        return cls(kmeans(sample, size, seed=seed))

    def __len__(self) -> int:
        return len(self.centres)

    def words(self, descriptors: NDArray[np.float32]) -> NDArray[np.int64]:
        """The word of each of (N, D) descriptors."""
        return nearest_centres(descriptors, self.centres)

    def locate(
        self, image: NDArray[np.uint8], *, stride: int = 8, sizes: Sequence[int] = (16,)
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The (N, 2) points, x and y, and the N words of an image's `dense_sift` descriptors."""
        points, descriptors = dense_sift(image, stride=stride, sizes=sizes)
        return points, self.words(descriptors)
