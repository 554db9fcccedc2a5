"""Fitting the heads and the refiners: one of each for every fold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from autograd import grad
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Floats
from subwindow.detector.layers import Weights
from subwindow.detector.refiner import standardized
from subwindow.detector.training.jitter import Jitters
from subwindow.detector.training.loss import head_loss, refiner_loss
from subwindow.detector.training.optimizer import Optimizer
from subwindow.detector.training.targets import Batch
from subwindow.detector.training.views import View

VIEWS_PER_STEP, JITTERS_PER_STEP = 6, 32
DROPOUT = 0.05
COLOUR_GAIN = 0.2  # Its deviation.
STEPS_AT_ONCE = 10  # Between these, the progress bar moves and Ctrl-C is heard.


def gradient(loss: Callable[..., Any], weights: Weights, *batch: Any) -> Weights:
    """Of a loss with respect to each weight. Autograd is faster on one vector than on a dict."""
    stops = np.cumsum([value.size for value in weights.values()]).tolist()

    def unpack(vector: Any) -> Weights:
        parts = zip(weights.items(), stops, strict=True)
        return {name: vector[stop - w.size : stop].reshape(w.shape) for (name, w), stop in parts}

    packed = np.concatenate([value.ravel() for value in weights.values()])
    return unpack(grad(lambda vector: loss(unpack(vector), *batch))(packed))


class Learner:
    """A network's weights, on their way down a loss of each batch in turn."""

    def __init__(
        self,
        loss: Callable[..., Any],
        weights: Weights,
        batches: Iterator[tuple[Any, ...]],
        steps: int,
        rate: float,
    ) -> None:
        self.gradient, self.batches = partial(gradient, loss), batches
        self.optimizer = Optimizer(weights, steps, rate)

    def advance(self) -> None:
        """Take the next few steps."""
        optimizer = self.optimizer
        for _ in range(min(STEPS_AT_ONCE, optimizer.steps - optimizer.done)):
            optimizer.step(self.gradient(optimizer.weights, *next(self.batches)))


def descend(learners: Sequence[Learner], description: str) -> list[Weights]:
    """Take all the steps of several learners, side by side."""
    for _ in track(range(0, learners[0].optimizer.steps, STEPS_AT_ONCE), description):
        list(ordered_map(Learner.advance, learners))
    return [learner.optimizer.weights for learner in learners]


def head_learner(
    weights: Weights,
    views: Sequence[View],
    class_weights: Floats,
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> Learner:
    """Learns from views, each without a random few of its descriptors' dimensions."""

    def batches() -> Iterator[tuple[Batch]]:
        for chosen in _shuffled(len(views), VIEWS_PER_STEP, rng):
            batch = Batch.of([views[i] for i in chosen], class_weights)
            for grid in batch.inputs[:2]:
                grid *= np.float32(rng.random((len(grid), 1, 1, grid.shape[3])) > DROPOUT)
                grid /= 1 - DROPOUT
            yield (batch,)

    return Learner(head_loss, weights, batches(), steps, rate)


def refiner_learner(
    weights: Weights,
    jitters: Jitters,
    rows: NDArray[np.intp],
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> Learner:
    """Learns from some rows of the jitters, each with a random gain on each channel."""

    def batches() -> Iterator[tuple[Any, ...]]:
        for chosen in _shuffled(len(rows), JITTERS_PER_STEP, rng):
            chosen = rows[chosen]
            gains = rng.normal(1, COLOUR_GAIN, (len(chosen), 1, 1, 3)).astype(np.float32)
            pixels = standardized(jitters.squares[chosen]) * gains
            yield pixels, jitters.label[chosen], jitters.shifts[chosen]

    return Learner(refiner_loss, weights, batches(), steps, rate)


def _shuffled(count: int, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    """Batches of numbers, going through all of them in random order, for ever."""
    while True:
        yield from np.resize(rng.permutation(count), (-(-count // size), size))
