"""Labelled images that a program holds in memory."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subwindow._util.tensors import off_device
from subwindow.datasets.annotations import UNNAMED, Annotation, Box, blaming
from subwindow.datasets.classes import find_classes
from subwindow.datasets.placing import to_sample
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.samples import Dataset
from subwindow.images.pixels import snapshot

Labelled = Sequence[Any]  # (image, xyxy) or (image, xyxy, labels)


def dataset_in_memory(labelled: Iterable[Labelled]) -> Dataset:
    """A dataset of ``(image, xyxy)`` or ``(image, xyxy, labels)``, checked as one from files is."""
    samples, remarks = [], Remarks()
    for number, item in enumerate(labelled):
        name = Path(f"image {number}")
        if not isinstance(item, tuple | list) or len(item) not in (2, 3):
            raise ValueError(f"{name} must come as (image, boxes) or (image, boxes, labels)")
        image, *labels = item
        with blaming(name):
            annotation = Annotation(Path("the list"), str(name), _boxes(*map(off_device, labels)))
            pixels = None if isinstance(image, str | os.PathLike) else snapshot(image)
        if pixels is None:
            samples.append(to_sample(annotation, Path(image), remarks))
        else:
            samples.append(
                replace(to_sample(annotation, name, remarks, pixels.size), pixels=pixels)
            )
    remarks.conclude()
    if not samples:
        raise ValueError("there are no labelled images to learn from")
    return Dataset(find_classes(samples, []), samples)


def _boxes(xyxy: Any, labels: Any = UNNAMED) -> list[Box]:
    corners = np.atleast_2d(np.asarray(xyxy, np.float64)) if len(xyxy) else np.zeros((0, 4))
    if corners.shape[1:] != (4,) or not np.isfinite(corners).all():
        raise ValueError(f"boxes must be (N, 4) finite numbers, but got shape {corners.shape}")
    names = np.asarray(labels).astype(str)
    if names.ndim and names.shape != corners.shape[:1]:
        raise ValueError(f"got {len(corners)} boxes but {names.size} labels")
    pairs = zip(np.broadcast_to(names, len(corners)).tolist(), corners.tolist(), strict=True)
    return [Box(name, tuple(box)) for name, box in pairs]
