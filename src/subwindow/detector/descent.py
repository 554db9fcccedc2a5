"""Training one network per fold."""

import numpy as np
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import area
from subwindow.detector import objective
from subwindow.detector.crops import random_crops
from subwindow.detector.examples import Example
from subwindow.detector.material import Material
from subwindow.detector.network import Array, Weights, forward, initial_weights
from subwindow.detector.optimizer import Optimizer

BATCH_CELLS = 2000
DROPOUT = 0.1
STEPS_AT_ONCE = 20  # Between these, the progress bar moves and Ctrl-C is heard.
STEPS, FEWEST_STEPS, MOST_STEPS = 50, 200, 2000


def train_networks(material: Material, examples: list[list[Example]], seed: int) -> list[Weights]:
    """For each fold, a network that has seen no view of that fold's images."""
    boxes = sum(len(each.xyxy) for views in examples for each in views)
    rounds = int(np.clip(STEPS * boxes**0.28, FEWEST_STEPS, MOST_STEPS)) // STEPS_AT_ONCE
    learners = [
        _Learner(
            [each for views in examples for each in views if material.folds[each.image] != fold],
            len(material.classes),
            rounds * STEPS_AT_ONCE,
            np.random.default_rng([seed, fold]),
        )
        for fold in material.fold_numbers
    ]
    for _ in track(range(rounds), "Learning"):
        list(ordered_map(_Learner.advance, learners))
    return [learner.weights for learner in learners]


class _Learner:
    def __init__(
        self, examples: list[Example], classes: int, steps: int, rng: np.random.Generator
    ) -> None:
        self.classes, self.rng = classes, rng
        xyxy = np.concatenate([each.xyxy[~each.ignored] for each in examples])
        label = np.concatenate([each.label[~each.ignored] for each in examples])
        cells = sum(each.grid[..., 0].size for each in examples)
        shares = np.clip(np.bincount(label, area(xyxy), classes) / cells, 1e-3, 0.5)
        sizes = [np.median((xyxy[:, 2:] - xyxy[:, :2])[label == k], axis=0) for k in range(classes)]
        bias = objective.first_guess(shares, np.array(sizes))
        self.class_weights = (shares**-0.5).astype(np.float32)
        self.weights = initial_weights(examples[0].grid.shape[2], bias.ravel(), rng)
        self.optimizer = Optimizer(self.weights, steps)
        self.crops = random_crops(examples, rng)

    def advance(self) -> None:
        for _ in range(STEPS_AT_ONCE):
            batch = [next(self.crops)]
            while sum(crop.grid[..., 0].size for crop in batch) < BATCH_CELLS:
                batch.append(next(self.crops))
            cells = np.concatenate([self._dropout(crop.grid) for crop in batch])
            outputs, backward = forward(self.weights, cells, [c.grid.shape[:2] for c in batch])
            error = objective.gradient(
                outputs.reshape(len(cells), self.classes, -1),
                np.concatenate([objective.targets(crop, self.classes) for crop in batch]),
                self.class_weights / np.float32(len(cells)),
            )
            self.optimizer.step(backward(error.reshape(len(cells), -1)))

    def _dropout(self, grid: NDArray[np.float16]) -> Array:
        """The cells, one to a row, without a random few of the dimensions."""
        kept = (self.rng.random(grid.shape[2]) > DROPOUT) / (1 - DROPOUT)
        return np.multiply(grid, kept, dtype=np.float32).reshape(-1, grid.shape[2])
