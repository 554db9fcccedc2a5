"""The default method: evidence and votes from small networks, the search, then the finisher."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.boxes import Floats
from subwindow.detector.candidates import Candidates, pair
from subwindow.detector.cores import serial_blas, side_by_side
from subwindow.detector.descent import train_networks
from subwindow.detector.encoder import Encoder
from subwindow.detector.examples import Example, make_examples
from subwindow.detector.finisher import MOST_GAIN, Finisher, Scored
from subwindow.detector.grid import Resolution, tiled
from subwindow.detector.instances import Instances
from subwindow.detector.material import NEVER_HELD_OUT, Material
from subwindow.detector.network import REACH, Array, Weights, forward
from subwindow.detector.objective import INSIDE, OUTPUTS, sigmoid
from subwindow.detector.regression import Jitters, jitter, jitters_per_box
from subwindow.detector.views import View
from subwindow.features import Extractor
from subwindow.parallel import ordered_map

TRUSTS = (0.3, 0.1, 1.0, 3.0)  # The first wins a tie.
NETWORK_TILE = 160  # Cells.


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
        return np.moveaxis(sigmoid(logits) - 0.5, 2, 0)

    def look(self, rgb: NDArray[np.uint8], extractor: Extractor) -> tuple[Array, Array]:
        """An image's grid of descriptors, and the networks' outputs on it."""
        image = Image.fromarray(rgb)
        view = View.whole(image.size, self.resolution.shape(image.size))
        grid = self.encoder.encode(extractor, image, view)
        return grid, _outputs(self.networks, grid)

    @classmethod
    def fit(
        cls, material: Material, extractor: Extractor, seed: int
    ) -> tuple[Self, list[list[Scored]]]:
        """Train, and also return each class's held-out detections in each image."""
        resolution = Resolution.fit(material.samples)
        encoder, examples = make_examples(material, extractor, resolution, seed)
        networks = train_networks(material, examples, seed)
        trial = _Trial(material, encoder, [views[0] for views in examples], networks, seed)
        del examples
        finishers, held_out = zip(*trial.finishers(), strict=True)
        return cls(resolution, encoder, networks, finishers), list(held_out)


def _outputs(networks: Sequence[Weights], grid: Array) -> Array:
    """The networks' mean outputs, as (rows, columns, classes, 6)."""

    def tile(rows: slice, columns: slice) -> Array:
        height, width, depth = (part := grid[rows, columns]).shape
        cells = part.reshape(-1, depth)
        outputs = side_by_side(lambda each: forward(each, cells, [(height, width)])[0], networks)
        return np.asarray(np.mean(outputs, axis=0)).reshape(height, width, -1, OUTPUTS)

    return tiled(tile, (grid.shape[0], grid.shape[1]), side=NETWORK_TILE, margin=REACH)


class _Trial:
    """Runs each image through the network that never saw it, to fit what comes after."""

    def __init__(
        self,
        material: Material,
        encoder: Encoder,
        wholes: list[Example],
        networks: list[Weights],
        seed: int,
    ) -> None:
        self.material, self.wholes, self.seed = material, wholes, seed
        self.meaning = encoder.meaning
        self.networks = dict(zip(material.fold_numbers, networks, strict=True))
        self.networks[NEVER_HELD_OUT] = networks[0]
        self.times = jitters_per_box([material.count(name) for name in material.classes])
        overlaps = np.sum(list(material.map(self._overlaps, "Weighing evidence")), axis=0)
        self.trusts = [TRUSTS[best] for best in overlaps.argmax(axis=1)]

    def finishers(self) -> list[tuple[Finisher, list[Scored]]]:
        """Each class's finisher, with its held-out detections in each image."""
        by_image = list(self.material.map(self._close_look, "Mining hard negatives"))

        def fit(k: int) -> tuple[Finisher, list[Scored]]:
            candidates, jitters = map(list, zip(*(each[k] for each in by_image), strict=True))
            name = self.material.classes[k]
            return Finisher.fit(self.material, name, self.trusts[k], candidates, jitters)

        return list(ordered_map(fit, range(len(self.trusts))))

    def _look(self, image: int) -> tuple[Array, Array]:
        grid = self.wholes[image].grid.astype(np.float32)
        return grid, _outputs([self.networks[self.material.folds[image]]], grid)

    def _overlaps(self, image: int) -> Floats:
        """By class and trust, the number of true boxes that the search finds, plus their IoUs."""
        outputs, view = self._look(image)[1], self.wholes[image].view
        overlaps = np.zeros((len(self.material.classes), len(TRUSTS)))
        for k, name in enumerate(self.material.classes):
            if len(true := view.to_cells(self.material.boxes(image, name))):
                instances = Instances.separate(outputs[:, :, k])
                near = np.sort(pair(instances.voted, true, least=0.3)[0])
                searches = (instances.search(trust, near) for trust in TRUSTS)
                overlaps[k] = [(1 + pair(boxes, true)[2]).sum() for boxes in searches]
        return overlaps

    def _close_look(self, image: int) -> list[tuple[Candidates, Jitters]]:
        rgb, cell = self.material.read(image), self.wholes[image].view.cell
        grid, outputs = self._look(image)
        rng = np.random.default_rng([self.seed, image])
        return [
            (
                Candidates.find(rgb, grid, outputs[:, :, k], self.trusts[k], self.meaning),
                jitter(rgb, self.material.boxes(image, name), cell, self.times[k], rng),
            )
            for k, name in enumerate(self.material.classes)
        ]
