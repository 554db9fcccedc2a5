"""The default method: evidence and votes from small networks, the search, then the finisher."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.detector.candidates import Candidates
from subwindow.detector.cores import serial_blas
from subwindow.detector.descent import train_networks
from subwindow.detector.encoder import Encoder
from subwindow.detector.ensemble import mean_outputs
from subwindow.detector.examples import make_examples
from subwindow.detector.finisher import MOST_GAIN, Finisher, Scored
from subwindow.detector.grid import Resolution
from subwindow.detector.material import Material
from subwindow.detector.network import Array, Weights
from subwindow.detector.objective import INSIDE, sigmoid
from subwindow.detector.trial import Trial
from subwindow.detector.views import View
from subwindow.features import Extractor


@dataclass(frozen=True, eq=False)
class Voting:
    """The networks of all the folds, whose outputs are averaged, and a finisher per class."""

    resolution: Resolution
    encoder: Encoder
    networks: Sequence[Weights]
    finishers: Sequence[Finisher]

    @serial_blas()
    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: float) -> list[Scored]:
        """The boxes and confidences of each class. Those below `least` may be left out."""
        grid, outputs = self.look(rgb, extractor)
        find = partial(Candidates.find, meaning=self.encoder.meaning, least_peak=least / MOST_GAIN)
        return [
            finisher.finish(find(rgb, grid, outputs[:, :, k], finisher.trust))
            for k, finisher in enumerate(self.finishers)
        ]

    @serial_blas()
    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> Array:
        """(classes, rows, columns) scores, positive where a cell is likely to be in an object."""
        logits = self.look(rgb, extractor)[1][..., INSIDE]
        return np.asarray(sigmoid(logits) - 0.5, np.float32).transpose(2, 0, 1)

    def look(self, rgb: NDArray[np.uint8], extractor: Extractor) -> tuple[Array, Array]:
        """An image's grid of descriptors, and the networks' outputs on it."""
        image = Image.fromarray(rgb)
        view = View.whole(image.size, self.resolution.shape(image.size))
        grid = self.encoder.encode(extractor, image, view)
        return grid, mean_outputs(self.networks, grid)

    @classmethod
    def fit(
        cls, material: Material, extractor: Extractor, seed: int
    ) -> tuple[Self, list[list[Scored]]]:
        """Train, and also return each class's held-out detections in each image."""
        resolution = Resolution.fit(material.samples)
        encoder, examples = make_examples(material, extractor, resolution, seed)
        networks = train_networks(material, examples, seed)
        trial = Trial(material, encoder, [views[0] for views in examples], networks, seed)
        del examples
        finishers, held_out = zip(*trial.finishers(), strict=True)
        return cls(resolution, encoder, networks, finishers), list(held_out)
