"""k-means by Lloyd's algorithm. A small index is done before scikit-learn's could be imported."""

import numpy as np
from numpy.typing import NDArray

ITERATIONS = 8
DISTANCES_AT_ONCE = 1 << 20


def kmeans(points: NDArray[np.float32], count: int, *, seed: int = 0) -> NDArray[np.float32]:
    """The centres of `count` clusters of (N, D) points, or of N if that is fewer."""
    count = min(count, len(points))
    centres = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    coordinates = np.ascontiguousarray(points.T)
    for _ in range(ITERATIONS):
        clusters = nearest_centres(points, centres)
        sizes = np.bincount(clusters, minlength=count)
        sums = np.column_stack([np.bincount(clusters, each, count) for each in coordinates])
        centres = (sums / sizes.clip(1)[:, None]).astype(np.float32)
        if len(empty := np.flatnonzero(sizes == 0)):  # They move to the points served worst.
            errors = np.square(points - centres[clusters]).sum(axis=1)
            centres[empty] = points[np.argsort(-errors)[: len(empty)]]
    return centres


def nearest_centres(points: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.int64]:
    """For each of (N, D) points, the number of the nearest of (K, D) centres."""
    half_norms = np.square(centres).sum(axis=1) / 2
    parts = np.array_split(points, 1 + len(points) * len(centres) // DISTANCES_AT_ONCE)
    return np.concatenate([(part @ centres.T - half_norms).argmax(1) for part in parts])
