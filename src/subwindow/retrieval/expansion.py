"""Query expansion: a verified copy lends the features that it has, as another view of the thing."""

import numpy as np

from subwindow.features.keypoints import LocalFeatures
from subwindow.retrieval.example import Example
from subwindow.retrieval.geometry import Integers
from subwindow.retrieval.postings import unpack
from subwindow.retrieval.store import Store
from subwindow.retrieval.voting import Sighting

PER_COPY = 150


def borrowed(store: Store, rows: Integers, sighting: Sighting, example: Example) -> LocalFeatures:
    """The largest of those postings that lie on a sighting, as features of its example."""
    postings, pose, codebook = store.postings.take(rows), sighting.pose, store.codebook
    targets, axes = unpack(postings, store.sizes)
    points = pose.undo(targets)
    by_size = np.argsort(-abs(axes), kind="stable")
    chosen = by_size[example.holds(points[by_size])][:PER_COPY]
    words = store.starts.searchsorted(rows[chosen], side="right") - 1
    remainder = codebook.project(example.features.descriptors)[1].min(axis=2).sum(axis=0).mean()
    descriptors = codebook.decode(words, postings["signature"][chosen], remainder)
    return LocalFeatures(points[chosen], pose.undo(pose.middle + axes[chosen]), descriptors)
