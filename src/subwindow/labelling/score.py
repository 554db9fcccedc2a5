"""How good the suggestions are, on complete pictures that had not been learned from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from subwindow.boxes import Detections
from subwindow.datasets import Sample

LIKELY = 0.5  # the confidence from which a suggestion is more likely right than not


class Score(NamedTuple):
    """Totals over some pictures. A right suggestion has an object's class, and IoU 0.5 with it."""

    pictures: int
    objects: int
    right: int
    wrong: int


def score(trials: Iterable[tuple[Sample, Detections]]) -> Score:
    """Compare each picture's labels with its likely suggestions, most confident first."""
    pictures = objects = right = wrong = 0
    for truth, suggested in trials:
        likely = suggested.above(LIKELY)
        pictures += 1
        objects += int(np.sum(~truth.ignored))
        for name in set(likely.label.tolist()):
            matches = truth.match(name, likely.xyxy[likely.label == name])
            right += int(matches.right.sum())
            wrong += int(matches.wrong.sum())
    return Score(pictures, objects, right, wrong)


def doubt(found: Detections) -> float:
    """The variance of the number of right boxes: how much a look at the picture would settle."""
    return float(np.sum(found.confidence * (1 - found.confidence)))
