"""Dealing images into folds, so that no image is judged by a network that saw a copy of it."""

import re
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from subwindow.boxes import iou
from subwindow.datasets import Sample
from subwindow.detector.layers import Array

FOLDS = 4
NEVER_HELD_OUT = -1
# What Roboflow and augmentation scripts append to a picture's name.
ROBOFLOW_SUFFIX = re.compile(r"\.rf\.\w+$")
COPY_SUFFIX = re.compile(r"([-_ ](aug|augmented|[hv]?flip|flipped|rot|rotated)\d*)+$")
THUMBNAIL = 16
SAME_PICTURE = 0.99  # The correlation of two thumbnails.
SAME_PLACE = 0.7  # The IoU of two boxes.


def thumbnail(rgb: NDArray[np.uint8]) -> Array:
    """A small grey copy, of mean 0 and length 1."""
    small = cv2.resize(rgb.astype(np.float32), (THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
    grey = small.mean(axis=2) - small.mean()
    return np.asarray(grey / (np.linalg.norm(grey) or 1), np.float32)


def deal_folds(samples: Sequence[Sample], thumbnails: Array, seed: int) -> NDArray[np.int64]:
    """The fold of each image, from 0. Whichever is held out, every class is left to learn from."""
    groups = _copies(samples, thumbnails)
    names: list[set[str]] = [set() for _ in range(groups.max() + 1)]
    for sample, group in zip(samples, groups, strict=True):
        names[group].update(sample.label[~sample.ignored].tolist())
    holders = Counter(name for held in names for name in held)

    def rarest(group: int) -> tuple[float, str]:
        return min(((holders[name], name) for name in names[group]), default=(np.inf, ""))

    folds = np.empty(len(names), np.int64)
    order = sorted(np.random.default_rng(seed).permutation(len(names)), key=rarest)
    folds[order] = np.arange(len(names)) % FOLDS
    for name in holders:
        holding = [group for group, held in enumerate(names) if name in held]
        if len(set(folds[holding])) == 1:
            folds[holding[0]] = NEVER_HELD_OUT
    held = folds != NEVER_HELD_OUT
    folds[held] = np.unique(folds[held], return_inverse=True)[1]
    return folds[groups]


def _copies(samples: Sequence[Sample], thumbnails: Array) -> NDArray[np.int64]:
    """A number shared by the copies of one picture, known by their names or their looks."""
    pairs = [*enumerate(_originals_by_name(samples)), *_alike(samples, thumbnails)]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(samples),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _originals_by_name(samples: Sequence[Sample]) -> list[int]:
    """The first image of each one's family.

    A suffix marks a copy only beside its original: `apple_rot3` alone is a rotten apple.
    """
    names = [(s.path.parent, ROBOFLOW_SUFFIX.sub("", s.path.stem)) for s in samples]
    present = set(names)
    for i, (folder, name) in enumerate(names):
        if (original := (folder, COPY_SUFFIX.sub("", name))) in present:
            names[i] = original
    first: dict[object, int] = {}
    return [first.setdefault(name, i) for i, name in enumerate(names)]


def _alike(samples: Sequence[Sample], thumbnails: Array) -> list[tuple[int, int]]:
    """Pairs that, turned or mirrored, look the same and have their boxes in the same places.

    The frames of a fixed camera look the same too, but their objects move.
    """
    pairs = []
    flat = thumbnails.reshape(len(samples), -1)
    for i, sample in enumerate(samples):
        small, boxes = thumbnails[i], sample.xyxy / (sample.size * 2)
        for step in range(8):  # Alternating two reflections goes through all turns and mirrors.
            for j in np.flatnonzero(flat[:i] @ small.ravel() > SAME_PICTURE).tolist():
                other = samples[j].xyxy / (samples[j].size * 2)
                if (
                    len(other) == len(boxes) > 0
                    and iou(boxes, other).max(axis=1).min() > SAME_PLACE
                ):
                    pairs.append((i, j))
                    break
            if step % 2:
                small, boxes = small.T, boxes[:, [1, 0, 3, 2]]
            else:
                small, boxes = (
                    small[:, ::-1],
                    boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0],
                )
    return pairs
