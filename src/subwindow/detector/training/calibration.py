"""Fitting confidences to held-out instances. The wrong ones are the hard negatives."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from subwindow.boxes import Floats
from subwindow.detector.confidence import Calibration, Prototypes
from subwindow.detector.descriptors import unit_rows
from subwindow.detector.layers import Array

# What each feature weighs until held-out instances say otherwise: a fit to the development sets.
PRIOR = {
    "peak": 0.33,
    "support": 0.37,
    "own_support": 0.47,
    "size": 0.85,
    "size_squared": -0.8,
    "level": -0.62,
    "consensus": 0.2,
    "echo": 0.58,
    "overlap": 0.1,
    "covered": 0.0,
    "covering": -0.6,
    "rival": -0.85,
    "inside": -0.05,
    "around": 0.09,
    "second_opinion": 0.6,
    "odd_size": -0.55,
    "odd_shape": -0.15,
    "shrunk": 0.5,
}
PRIOR_OFFSET = 0.4
FEATURE_PENALTY, CLASS_PENALTY, OFFSET_PENALTY = 50.0, 3.0, 0.3
STRAYS = 0.03  # The share of true objects that may fall below a prototype's floor.
LEEWAY = 0.85  # Of the median: objects that are all alike must survive another lamp or stain.


def prior_calibration(classes: int) -> Calibration:
    """The confidences of a model that has held nothing out."""
    return Calibration(PRIOR, np.full(classes, PRIOR_OFFSET))


def fit_calibration(
    features: Mapping[str, Floats], label: NDArray[np.int64], iou: Floats, classes: int
) -> Calibration:
    """Rank instances by the IoU of their match, and scale the rank to the chance of having one."""
    ones = np.ones(len(label))
    inputs = np.column_stack([*(features[name] for name in PRIOR), ones])
    prior = np.array([*PRIOR.values(), PRIOR_OFFSET])
    penalties = np.array([FEATURE_PENALTY] * len(PRIOR) + [OFFSET_PENALTY])
    ranking = logistic(inputs, iou, prior, penalties)

    inputs = np.column_stack([inputs @ ranking, ones, label[:, None] == np.arange(classes)])
    prior = np.array([1.0] + [0.0] * (1 + classes))
    penalties = np.array([FEATURE_PENALTY, OFFSET_PENALTY] + [CLASS_PENALTY] * classes)
    slope, offset, *by_class = logistic(inputs, np.ceil(iou), prior, penalties)
    weights = dict(zip(PRIOR, (slope * ranking[:-1]).tolist(), strict=True))
    return Calibration(weights, slope * ranking[-1] + offset + np.array(by_class))


def logistic(inputs: Floats, targets: Floats, prior: Floats, penalty: float | Floats) -> Floats:
    """Logistic weights for targets from 0 to 1, which stay at `prior` where data are few."""

    def objective(weights: Floats) -> tuple[float, Floats]:
        logits, pull = inputs @ weights, penalty * (weights - prior)
        loss = -(targets @ logits + log_expit(-logits).sum()) + pull @ (weights - prior) / 2
        return loss, inputs.T @ (expit(logits) - targets) + pull

    return np.asarray(minimize(objective, prior, jac=True, method="L-BFGS-B").x)


def fit_prototypes(
    embeddings: Array, label: NDArray[np.int64], folds: NDArray[np.int64], classes: int
) -> Prototypes:
    """Learn from the embeddings of the instances that were right, and the fold of each."""
    prototypes = Prototypes(np.zeros((classes, embeddings.shape[1]), np.float32), -np.ones(classes))
    for k in range(classes if embeddings.size else 0):
        own, fold = embeddings[label == k], folds[label == k]
        if len(set(fold.tolist())) > 1:
            cosines = np.concatenate(
                [own[fold == f] @ unit_rows(own[fold != f].sum(axis=0)) for f in np.unique(fold)]
            )
            prototypes.embeddings[k] = unit_rows(own.sum(axis=0))
            prototypes.floors[k] = min(np.quantile(cosines, STRAYS), LEEWAY * np.median(cosines))
    return prototypes
