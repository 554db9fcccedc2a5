import numpy as np
import pytest

from subwindow.detector import refiner
from subwindow.detector.pyramid import AFFINITIES, CELL_PIXELS, Level
from subwindow.detector.training import initial, loss
from subwindow.detector.training.descent import gradient
from subwindow.detector.training.targets import Batch
from subwindow.detector.training.views import View


def assert_agrees_with_finite_differences(function, weights, *batch):
    rng = np.random.default_rng(0)
    weights = {name: value + rng.normal(0, 0.05, value.shape) for name, value in weights.items()}
    for name, slope in gradient(function, weights, *batch).items():
        step = rng.normal(0, 1e-7, slope.shape)
        up, down = (function(weights | {name: weights[name] + by}, *batch) for by in (step, -step))
        assert (up - down) / 2 == pytest.approx((slope * step).sum(), rel=1e-3, abs=1e-14), name


def view(rng, rows, columns, boxes):
    pixels = rng.integers(-60, 60, (rows * CELL_PIXELS, columns * CELL_PIXELS, 3), np.int8)
    level = Level(*(rng.normal(size=(rows, columns, depth)) for depth in (7, AFFINITIES)), pixels)
    xyxy = np.reshape(boxes, (-1, 4)).astype(float)
    return View(0, level, xyxy, np.arange(len(xyxy)) % 2, np.arange(len(xyxy)) == 2)


@pytest.mark.parametrize("boxes", [[(0.2, 0.1, 3.1, 2.7), (2, 1, 4.8, 2.4), (0, 2, 1, 3)], []])
def test_the_heads_gradient(boxes, monkeypatch):
    monkeypatch.setattr(loss, "getval", lambda iou: iou)  # Differences move the targets too.
    rng = np.random.default_rng(1)
    views = [view(rng, 3, 5, boxes), view(rng, 4, 1, [])._replace(coverage=0.3)]
    batch = Batch.of(views, np.array([1.0, 2.0]))
    batch = batch._replace(inputs=tuple(each.astype(float) for each in batch.inputs))
    assert_agrees_with_finite_differences(loss.head_loss, initial.random_head(7, 2, rng), batch)


def test_the_refiners_gradient():
    rng = np.random.default_rng(2)
    pixels, shifts = rng.normal(size=(3, refiner.SIDE, refiner.SIDE, 3)), rng.normal(0, 0.1, (3, 4))
    batch = pixels, np.array([0, 1, 0]), shifts
    assert_agrees_with_finite_differences(loss.refiner_loss, initial.random_refiner(2, rng), *batch)


def test_overlaps_are_iou_and_giou():
    iou, giou = loss.overlaps(np.array([[1.0, 1, 3, 1]]), np.array([[1.0, 1, 1, 3]]))
    assert (iou[0], giou[0]) == pytest.approx((4 / 12, 4 / 12 - 4 / 16))
