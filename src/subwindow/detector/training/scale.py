"""Choosing how finely to look, from the sizes of the labelled objects."""

import numpy as np

from subwindow.boxes import Floats
from subwindow.detector.resolution import finest_cell, frame_side
from subwindow.detector.scale import Scale, log_shapes
from subwindow.detector.training.dataset import TrainingSet
from subwindow.features import Extractor

SMALL = 0.1  # The quantile of the sides that counts as a small object.
CELLS_PER_SMALL_OBJECT = 3
FEWEST_CELLS_ACROSS = 24  # Even large objects may come at a sixth of their size.
MANY_SIZES = 0.25  # The deviation of the logarithm of a side.
LEAST_DEVIATION = 0.1  # Found boxes vary this much, even if the objects do not.
POOLED_BOXES = 8  # A class with fewer leans on the deviation of the others.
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
    in_pixels, aspects = log_shapes(xyxy).T
    in_frame = in_pixels - np.log(frames / frame)
    classes = label == np.arange(len(data.classes))[:, None]

    def variance(logs: Floats) -> float:
        return sum(float(logs[members].var() * members.mean()) for members in classes)

    gain = variance(in_pixels) - variance(in_frame)
    is_large = np.median(in_frame) > np.log(frame / 10)
    like_photographs = is_large and variance(in_pixels) > MANY_SIZES**2
    relative = bool(gain > 0 if abs(gain) > TELLING else like_photographs)

    logs = in_frame if relative else in_pixels
    small = np.exp(np.quantile(logs, SMALL, weights=data.object_shares, method="inverted_cdf"))
    cell = min(small / CELLS_PER_SMALL_OBJECT, frame / FEWEST_CELLS_ACROSS)
    shapes = np.column_stack([logs, aspects])
    means = np.array([shapes[members].mean(axis=0) for members in classes])
    squares = (shapes - means[label]) ** 2
    pooled = classes @ squares + POOLED_BOXES * squares.mean(axis=0)
    deviations = np.hypot(np.sqrt(pooled / (data.counts[:, None] + POOLED_BOXES)), LEAST_DEVIATION)
    cell = max(cell, finest_cell(frame, extractor))
    return Scale(float(cell), frame, relative, means, deviations)
