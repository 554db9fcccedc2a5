"""Running each training image through the network that never saw it, to fit what comes after."""

import numpy as np

from subwindow._util.parallel import ordered_map
from subwindow.boxes import Floats
from subwindow.detector.candidates import Candidates, pair
from subwindow.detector.encoder import Encoder
from subwindow.detector.ensemble import mean_outputs
from subwindow.detector.examples import Example
from subwindow.detector.finisher import Finisher, Scored
from subwindow.detector.instances import Instances
from subwindow.detector.material import NEVER_HELD_OUT, Material
from subwindow.detector.network import Array, Weights
from subwindow.detector.regression import Jitters, jitter, jitters_per_box

TRUSTS = (0.3, 0.1, 1.0, 3.0)  # The first wins a tie.
SCANT_FAVOUR = 0.25


class Trial:
    """Chooses each class's trust in the evidence, then fits its finisher."""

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
        if material.is_scant:  # Evidence is learned sooner than votes, so it wins near ties.
            overlaps += SCANT_FAVOUR * np.log(TRUSTS)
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
        return grid, mean_outputs([self.networks[self.material.folds[image]]], grid)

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
