"""What training minimises."""

from typing import Any

import numpy as np
from autograd.tracer import getval
from numpy.typing import NDArray

from subwindow.detector import head
from subwindow.detector.layers import Array, Weights
from subwindow.detector.refiner import edge_shifts
from subwindow.detector.training.gradients import sigmoid, softplus
from subwindow.detector.training.targets import Batch

BOX_GAIN, EVIDENCE_GAIN = 2.0, 0.01
TINY = 1e-6
FEW_CELLS = 30  # Added to the count of positive cells, so that a nearly empty batch is no louder.
NEAR_ENOUGH = 0.01  # Of a box's side. A smaller error of a shift is smoothed.


def head_loss(weights: Weights, batch: Batch) -> Any:
    """The sum of three terms, for each positive cell:

    - for centerness, the quality focal loss (Li and others, 2020) towards the cell's centerness
      times the IoU of its own vote, and towards 0 on the background;
    - for votes, 1 − GIoU (Rezatofighi and others, 2019), which weighs most in central cells;
    - for evidence, cross-entropy.

    Where only a share c of the objects has a box, a cell of probability p has none with chance
    1 − cp. The slope of that likelihood is the usual one times c(1 − p) / (1 − cp), so that what
    surely looks like an object is not pushed down.
    """
    fine, by_class = head.trunk(weights, *batch.inputs)
    evidence, centerness = head.score_logits(weights, fine, by_class)
    cells, label, central, true, weight = batch.positives
    votes = head.edge_logs(weights, fine[cells])[np.arange(len(label)), label]
    iou, giou = overlaps(head.distances(votes), true)
    target = central * getval(iou)  # The vote is not to worsen so as to suit its score.
    chance = sigmoid(centerness)
    marked = batch.background * getval(chance)
    background = (batch.background - marked) / (1 + TINY - marked)
    terms = (
        (background * softplus(centerness) * chance**2).sum()
        + (weight * quality_focal(centerness[*cells, label], target)).sum()
        + BOX_GAIN * (weight * central * (1 - giou)).sum()
        + EVIDENCE_GAIN * (batch.known * cross_entropy(evidence, batch.evidence)).sum()
    )
    return terms / (central.sum() + FEW_CELLS)


def refiner_loss(weights: Weights, pixels: Array, label: NDArray[np.int64], shifts: Array) -> Any:
    """The mean absolute error of the shifts, smoothed near 0."""
    errors = edge_shifts(weights, pixels, label) - shifts
    return np.sqrt(errors**2 + NEAR_ENOUGH**2).mean()


def cross_entropy(logits: Any, targets: Any) -> Any:
    """Of probabilities from 0 to 1."""
    return softplus(logits) - targets * logits


def quality_focal(logits: Any, targets: Any) -> Any:
    """Cross-entropy, faded where the probability is nearly right."""
    return cross_entropy(logits, targets) * (sigmoid(logits) - targets) ** 2


def overlaps(a: Any, b: Array) -> tuple[Any, Any]:
    """The IoU and GIoU of pairs of boxes, given as distances from a shared point to their edges."""

    def area(distances: Any) -> Any:
        size = np.maximum(distances[:, :2] + distances[:, 2:], 1e-3)
        return size[:, 0] * size[:, 1]

    shared, hull = area(np.minimum(a, b)), area(np.maximum(a, b))
    union = area(a) + area(b) - shared
    return shared / union, shared / union - (hull - union) / hull
