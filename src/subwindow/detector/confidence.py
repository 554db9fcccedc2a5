"""The chance that an instance is an object of its class."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats
from subwindow.detector.layers import Array

STEEPNESS = 60  # Logits per unit of cosine, about a prototype's floor.
BLUR = 0.1  # The cosine that an object loses where it is far smaller than its class's.
DOUBTED = -2.2  # The logit of 0.1: seldom counted, yet ranked above the hopeless.


class Calibration(NamedTuple):
    """A logistic model: a weight for each feature of an instance, and an offset for each class."""

    weights: Mapping[str, float]
    offsets: Floats

    def logits(self, features: Mapping[str, Floats], labels: NDArray[np.int64]) -> Floats:
        """The logit of each instance's confidence."""
        terms = (weight * features[name] for name, weight in self.weights.items())
        return np.asarray(sum(terms, self.offsets[labels]))


class Prototypes(NamedTuple):
    """Each class's typical embedding, and the cosine with it at which confidence is at most a half.

    A head that has seen only raccoons and grass takes a dog for a raccoon, and no held-out image
    can show this. What they do show is how far true objects stray from the typical one.
    """

    embeddings: Array
    floors: Floats

    def ceiling(self, embeddings: Array, labels: NDArray[np.int64], smallness: Floats) -> Floats:
        """The highest logit of confidence that each instance deserves; `smallness` is 0 to 1."""
        margin = np.vecdot(embeddings, self.embeddings[labels]) - self.floors[labels]
        return np.asarray(np.maximum(STEEPNESS * (margin + BLUR * smallness), DOUBTED))
