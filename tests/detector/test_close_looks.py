import numpy as np
import pytest
from scipy.special import logit

from subwindow.boxes import area, inside
from subwindow.detector.close_looks import CELLS_PER_MEGAPIXEL, choose_windows
from subwindow.detector.head import FINE, SLACK
from subwindow.detector.instances import find_instances
from subwindow.detector.pyramid import Level, Look
from subwindow.detector.votes import Votes

WHOLE, USUAL = (0, 0, 600, 400), np.array([120.0])


def seen(window, cell, *objects):
    """A look, and outputs in which one cell votes for each (x, y, side, centerness)."""
    window = np.array(window, float)
    columns, rows = np.rint((window[2:] - window[:2]) / cell).astype(int)
    outputs = np.full((rows * FINE, columns * FINE, 1, 6), -9, np.float32)
    for *centre, side, centerness in objects:
        x, y = ((centre - window[:2]) / cell * FINE).astype(int)
        outputs[y, x, 0, 1:] = logit(centerness), *[np.log(side / 2 / cell * FINE + SLACK)] * 4
    return Look(Level(*np.zeros((3, rows, columns, 1))), window, 0), outputs


@pytest.mark.parametrize(
    "objects", [[], [(300, 200, 110, 0.8)], [(300, 200, 110, 0.8), (50, 50, 20, 0.2)]]
)
def test_usual_objects_and_specks_beside_them_cost_nothing(objects):
    assert choose_windows(*seen(WHOLE, 20, *objects), USUAL) == []


@pytest.mark.parametrize("centre", [(305, 205), (15, 15), (585, 385)])
def test_a_small_object_is_shown_whole_and_at_its_usual_size(centre):
    [window] = choose_windows(*seen(WHOLE, 20, (*centre, 30, 0.2)), USUAL)
    assert 30 / window.cell == pytest.approx(6, rel=0.01)
    assert inside(np.tile(centre, 2) + np.array([-15, -15, 15, 15]), window.xyxy) == 1
    assert inside(window.xyxy, WHOLE) == 1


def test_the_budget_goes_to_the_strongest_hints():
    specks = [(x, y, 20, 0.2 + x / 1000) for x in range(50, 600, 100) for y in (50, 200, 350)]
    windows = choose_windows(*seen(WHOLE, 20, *specks), USUAL)
    assert (
        600 < sum(area(each.xyxy)[0] / each.cell**2 for each in windows) < CELLS_PER_MEGAPIXEL + 1
    )
    assert min(each.xyxy[0] for each in windows) > 350


def test_a_close_look_replaces_what_it_holds_but_not_what_it_cuts():
    first = seen(WHOLE, 20, (205, 205, 50, 0.9), (305, 205, 60, 0.8))
    close = seen((150, 150, 310, 250), 5, (201.25, 201.25, 20, 0.5), (296.25, 201.25, 30, 0.9))
    looks, outputs = zip(first, close, strict=True)
    instances = find_instances({0: [Votes.decode(each[:, :, 0]) for each in outputs]}, looks)
    np.testing.assert_allclose(
        instances["xyxy"], [(275, 175, 335, 235), (191.25, 191.25, 211.25, 211.25)], atol=0.01
    )
