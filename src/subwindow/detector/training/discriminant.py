"""Fitting each fold's classifier to the true boxes of the views."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from subwindow._util.parallel import ordered_map
from subwindow.detector.classifier import COMPONENTS, Classifier, has_parts, pooled_parts
from subwindow.detector.layers import Array
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.views import View

BOXES_PER_VIEW, MOST_BOXES = 12, 6000
SHRINKAGE = 0.15  # Of the mean variance.
SOFTENING = 0.15  # Many views of few objects make a discriminant far too sure.


def fit_classifiers(data: TrainingSet, views: Sequence[View], seed: int) -> list[Classifier]:
    """For each fold, one that has seen no view of that fold's images."""
    rng, most = np.random.default_rng(seed), MOST_BOXES * (len(data.classes) > 1)
    parts, labels, images = [], list[int](), list[int]()
    for view in views:
        rows = rng.permutation(np.flatnonzero(~view.ignored & has_parts(view.xyxy)))
        rows = rows[: min(BOXES_PER_VIEW, most - len(labels))]
        parts.append(pooled_parts(view.level.descriptors[..., :COMPONENTS], view.xyxy[rows]))
        labels += view.label[rows].tolist()
        images += [view.image] * len(rows)
    samples, label = np.concatenate(parts), np.array(labels, np.int64)

    def of_fold(fold: int) -> Classifier:
        seen = data.outside(fold, np.array(images, np.intp))
        return discriminant(samples[seen], label[seen], len(data.classes))

    return list(ordered_map(of_fold, range(data.fold_count)))


def discriminant(samples: Array, label: NDArray[np.int64], classes: int) -> Classifier:
    """Fisher's, with classes equally likely. Unless each has a sample, it has no opinion."""
    members = (label == np.arange(classes)[:, None]).astype(np.float32)
    if not members.any(axis=1).all():
        return Classifier(np.zeros((samples.shape[1], classes), "f4"), np.zeros(classes, "f4"))
    means = members @ samples / members.sum(axis=1, keepdims=True)
    residuals = samples - means[label]
    scatter = residuals.T @ residuals / len(samples)
    scatter[np.diag_indices_from(scatter)] += SHRINKAGE * max(scatter.diagonal().mean(), 1e-2)
    matrix = SOFTENING * solve(scatter, means.T, assume_a="pos")
    return Classifier(np.ascontiguousarray(matrix), -np.vecdot(means, matrix.T) / 2)
