"""The two linear models that finish a box: ridge regression and logistic regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from subwindow.boxes import Floats
from subwindow.detector.network import Array
from subwindow.detector.objective import sigmoid


def ridge_by_fold(
    inputs: Array,
    targets: NDArray[np.floating],
    folds: NDArray[np.int64],
    without: list[int],
    penalty: float,
) -> tuple[Array, dict[int, Array]]:
    """Ridge weights fitted to all rows, and fitted without each of some folds.

    The last input is a constant, which is hardly penalised; `penalty` is per row.
    """

    def moments(rows: NDArray[np.bool_] | slice) -> tuple[Array, Array, int]:
        chosen = inputs[rows]
        return chosen.T @ chosen, chosen.T @ targets[rows].astype(np.float32), len(chosen)

    def fit(gram: Array, cross: Array, count: int) -> Array:
        penalties = np.full(len(gram), penalty * max(count, 100))
        penalties[-1] = 1
        return np.asarray(solve(gram + np.diag(penalties), cross, assume_a="pos"), np.float32)

    gram, cross, count = moments(slice(None))
    parts = {fold: moments(folds == fold) for fold in without}
    rest = {fold: fit(gram - g, cross - c, count - n) for fold, (g, c, n) in parts.items()}
    return fit(gram, cross, count), rest


def logistic(inputs: Floats, targets: Floats, prior: Floats, penalty: float | Floats) -> Floats:
    """Logistic weights for targets from 0 to 1, which stay at `prior` where data are few."""
    # With the curvature's upper bound in place of the curvature, no step can overshoot.
    step = np.linalg.inv(inputs.T @ inputs / 4 + np.eye(len(prior)) * penalty)
    weights = prior.astype(np.float64)
    for _ in range(500):
        slope = inputs.T @ (sigmoid(inputs @ weights) - targets) + penalty * (weights - prior)
        weights -= step @ slope
    return weights
