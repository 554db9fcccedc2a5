"""Choosing how finely to look, from the sizes of the labelled objects."""

import numpy as np

from subwindow.boxes import Floats, area
from subwindow.detector.resolution import finest_cell, frame_side
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.voting import Scale
from subwindow.features import Extractor

SMALL = 0.1  # The quantile of the sides that counts as a small object.
CELLS_PER_SMALL_OBJECT = 3
FEWEST_CELLS_ACROSS = 24  # Even large objects may come at a sixth of their size.
LEAST_DEVIATION = 0.25  # Of the logarithm of a side: a few boxes understate it.
TELLING = 0.01  # A smaller difference of two variances says nothing.


def fit_scale(data: TrainingSet, extractor: Extractor) -> Scale:
    """Cells that resolve the small objects, as far as the extractor's cost allows.

    Objects in photographs keep their share of the frame, and those under a microscope keep their
    size in pixels: whichever varies less among the labelled boxes is held fixed. When the frames
    cannot tell, large objects of many sizes are taken to be in photographs.
    """
    image, xyxy, label = map(np.array, zip(*data.objects, strict=True))
    frames = np.array([frame_side(sample.size) for sample in data.samples])[image]
    frame = float(np.median(frames))
    in_pixels = np.log(area(xyxy)) / 2
    in_frame = in_pixels - np.log(frames / frame)
    classes = [label == k for k in range(len(data.classes))]

    def variance(logs: Floats) -> float:
        return sum(float(logs[members].var() * members.mean()) for members in classes)

    gain = variance(in_pixels) - variance(in_frame)
    is_large = np.median(in_frame) > np.log(frame / 10)
    like_photographs = is_large and variance(in_pixels) > LEAST_DEVIATION**2
    relative = bool(gain > 0 if abs(gain) > TELLING else like_photographs)

    logs = in_frame if relative else in_pixels
    small = np.exp(np.quantile(logs, SMALL, weights=data.object_shares, method="inverted_cdf"))
    cell = min(small / CELLS_PER_SMALL_OBJECT, frame / FEWEST_CELLS_ACROSS)
    log_sides = [
        (logs[each].mean(), np.hypot(logs[each].std(), LEAST_DEVIATION)) for each in classes
    ]
    return Scale(
        float(max(cell, finest_cell(frame, extractor))), frame, relative, np.array(log_sides)
    )
