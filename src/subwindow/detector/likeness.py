"""Doubting boxes that look unlike every labelled object.

A network that has seen only raccoons and grass takes a dog for a raccoon, and no held-out image
can show this. What they do show is how far true objects stray from the typical one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow.detector.network import Array

STRAYS = 0.03  # The share of true objects that may fall below the floor.
LEEWAY = 0.7  # Of the median: objects that are all alike must survive another lamp or stain.
RISE, FALL = 60, 15  # Logits per unit of cosine, above and below the floor.


@dataclass(frozen=True, eq=False)
class Likeness:
    """The typical gist of a class, and the cosine with it at which confidence is at most a half."""

    typical: Array
    floor: float

    @classmethod
    def fit(cls, gists: Array, folds: NDArray[np.int64]) -> Self:
        """Learn from the gists of the boxes that were right, and the fold of each."""
        if len(set(folds.tolist())) < 2:
            return cls(np.zeros(gists.shape[1], np.float32), -1.0)
        cosines = np.concatenate(
            [gists[folds == fold] @ _direction(gists[folds != fold]) for fold in np.unique(folds)]
        )
        floor = min(np.quantile(cosines, STRAYS), LEEWAY * np.median(cosines))
        return cls(_direction(gists), float(floor))

    def ceiling(self, gists: Array) -> NDArray[np.floating]:
        """The highest logit of confidence that each box deserves."""
        margin = gists @ self.typical - self.floor
        return np.asarray(margin * np.where(margin > 0, RISE, FALL))


def _direction(gists: Array) -> Array:
    total = gists.sum(axis=0)
    return np.asarray(total / (np.linalg.norm(total) + 1e-9), np.float32)
