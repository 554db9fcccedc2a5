"""Principal component analysis."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Pca(NamedTuple):
    """The leading principal components of some samples, by falling variance.

    Attributes
    ----------
    mean : (D,) array
    axes : (D, K) array
        Orthonormal columns.
    variances : (K,) array
        Of the samples along each axis.

    Examples
    --------
    >>> samples = np.array([[0, 0], [2, 2], [4, 4]], np.float32)
    >>> pca = Pca.fit(samples, 1)
    >>> whitened = (samples - pca.mean) @ (pca.axes * pca.scales(0.5, floor=1e-5))
    >>> round(float(whitened.var()), 3)
    1.0
    """

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    variances: NDArray[np.float32]

    @classmethod
    def fit(cls, samples: NDArray[np.float32], dimensions: int) -> Self:
        """Find `dimensions` components of (N, D) samples, or D if that is fewer."""
        mean = samples.mean(axis=0)
        centred = samples - mean
        scatters, axes = np.linalg.eigh(centred.T @ centred)
        leading = slice(-1, -dimensions - 1, -1)
        return cls(mean, axes[:, leading], scatters[leading] / len(samples))

    def scales(self, power: float, *, floor: float) -> NDArray[np.float32]:
        """The factor that whitens each axis: fully at a `power` of 0.5, and not at all at 0.

        A variance counts as at least `floor` times the greatest, so that noise is not blown up.
        """
        least = floor * self.variances[0] + 1e-12
        return np.asarray(np.maximum(self.variances, least) ** -power, np.float32)
