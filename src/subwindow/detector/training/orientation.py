"""Whether the objects have a right way up, and so how often to show them turned."""

import numpy as np

from subwindow.boxes import sides
from subwindow.detector.descriptors import unit_rows
from subwindow.detector.training.augmentation import Crop
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.views import describe_crops
from subwindow.features import Extractor

OBJECTS, CELLS = 64, 5
ANY_WAY_UP = 0.75  # Three of the four turns.


def turn_rate(data: TrainingSet, extractor: Extractor, rng: np.random.Generator) -> float:
    """The share of views to turn.

    Where there is no up, a turned object finds its like in other pictures as well as an upright
    one does. Where there is, the upright one nearly always wins.
    """
    plan = []
    for number in rng.permutation(len(data.objects))[:OBJECTS]:
        image, xyxy, _ = data.objects[number]
        reach = np.array([-1, -1, 1, 1]) * sides(xyxy[None]).max() / 2
        window = np.clip(
            np.tile(xyxy[:2] + xyxy[2:], 2) / 2 + reach, 0, data.samples[image].size * 2
        )
        plan += [(image, Crop(window, np.full(2, CELLS), turns=turns)) for turns in (0, 1)]
    looks = np.reshape(describe_crops(data, plan, extractor), (len(plan), -1))
    looks = unit_rows(looks - looks.mean(axis=0))
    images = np.array([image for image, _ in plan])
    best = np.where(images[:, None] != images[::2], looks @ looks[::2].T, -1).max(axis=1)
    return float(ANY_WAY_UP * min(1, 2 * np.mean(best[1::2] > best[::2])))
