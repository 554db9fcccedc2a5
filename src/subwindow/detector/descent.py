"""Training one network per fold."""

from collections.abc import Iterator

import numpy as np

from subwindow.boxes import area
from subwindow.detector import objective
from subwindow.detector.examples import Example
from subwindow.detector.material import Material
from subwindow.detector.network import Array, Weights, forward, initial_weights
from subwindow.detector.optimizer import Optimizer
from subwindow.parallel import ordered_map
from subwindow.progress import track

BATCH_CELLS = 2000
CROP = 24  # Cells.
DROPOUT = 0.2
STEPS_AT_ONCE = 20  # Between these, the progress bar moves and Ctrl-C is heard.
STEPS = 60


def train_networks(material: Material, examples: list[list[Example]], seed: int) -> list[Weights]:
    """For each fold, a network that has seen no view of that fold's images."""
    boxes = sum(len(views[0].xyxy) for views in examples)
    rounds = int(np.clip(STEPS * boxes**0.28, 120, 2000)) // STEPS_AT_ONCE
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
        self.examples, self.classes, self.rng = examples, classes, rng
        xyxy = np.concatenate([each.xyxy[~each.ignored] for each in examples])
        label = np.concatenate([each.label[~each.ignored] for each in examples])
        cells = sum(each.grid[..., 0].size for each in examples)
        shares = np.clip(np.bincount(label, area(xyxy), classes) / cells, 1e-3, 0.5)
        sizes = [np.median((xyxy[:, 2:] - xyxy[:, :2])[label == k], axis=0) for k in range(classes)]
        bias = objective.first_guess(shares, np.array(sizes))
        self.class_weights = (shares**-0.5).astype(np.float32)
        self.weights = initial_weights(examples[0].grid.shape[2], bias.ravel(), rng)
        self.optimizer = Optimizer(self.weights, steps)
        self.crops = self._crops()

    def advance(self) -> None:
        for _ in range(STEPS_AT_ONCE):
            batch = [next(self.crops)]
            while sum(len(cells) for cells, _ in batch) < BATCH_CELLS:
                batch.append(next(self.crops))
            cells = np.concatenate([cells for cells, _ in batch])
            targets = np.concatenate([each.reshape(-1, *each.shape[2:]) for _, each in batch])
            outputs, backward = forward(self.weights, cells, [t.shape[:2] for _, t in batch])
            outputs = outputs.reshape(len(cells), self.classes, -1)
            error = objective.gradient(outputs, targets, self.class_weights / len(cells))
            self.optimizer.step(backward(error.reshape(len(cells), -1)))

    def _crops(self) -> Iterator[tuple[Array, Array]]:
        """The cells and targets of random parts of the examples, for ever."""
        while True:
            for number in self.rng.permutation(len(self.examples)):
                example = self.examples[number]
                x, y = self._corner(example)
                grid = example.grid[y : y + CROP, x : x + CROP]
                kept = (self.rng.random(grid.shape[2]) > DROPOUT) / (1 - DROPOUT)
                cells = (grid * kept.astype(np.float32)).reshape(-1, grid.shape[2])
                boxes = example.xyxy - (x, y, x, y)
                shape = (*grid.shape[:2], self.classes)
                yield cells, objective.targets(shape, boxes, example.label, example.ignored)

    def _corner(self, example: Example) -> list[int]:
        """Half of the crops are around an object, as those may be few in a large image."""
        size = np.array(example.view.shape[::-1])
        centre = self.rng.uniform(0, size)
        if len(example.label) and self.rng.random() < 0.5:
            name = self.rng.choice(np.unique(example.label))
            box = self.rng.choice(example.xyxy[example.label == name])
            centre = self.rng.uniform(box[:2] - CROP / 4, box[2:] + CROP / 4)
        return list(np.clip(centre - CROP / 2, 0, np.maximum(size - CROP, 0)).astype(int))
