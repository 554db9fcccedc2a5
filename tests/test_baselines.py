import numpy as np
import pytest

import subwindow as sw
from tests import oracle

SCORES = np.random.default_rng(0).normal(size=(14, 19))
BOXES, SUMS = oracle.every_box((19, 14)), oracle.every_sum(SCORES)


@pytest.mark.parametrize("constraints", [{}, {"aspect": (2, 3), "area": (9, 60)}])
def test_exhaustive_search_scores_every_allowed_box(constraints):
    allowed = oracle.meets(BOXES, **constraints)
    match = sw.exhaustive(SCORES, **constraints)
    assert (match.gap, match.evaluations) == (0, allowed.sum())
    assert match.score == pytest.approx(SUMS[allowed].max())


def test_a_sliding_window_finds_the_best_of_its_grid():
    tried = oracle.meets(BOXES, (8, 2), (8, 2)) | oracle.meets(BOXES, (4, 4), (4, 4))
    tried &= (BOXES[:, :2] % 3 == 0).all(axis=1)
    match = sw.sliding_window(SCORES, scales=[4], aspects=[1, 4], stride=3)
    assert (match.gap, match.evaluations) == (np.inf, tried.sum())
    assert match.score == pytest.approx(SUMS[tried].max())


def test_gradient_ascent_stops_at_a_local_maximum():
    scores = np.full((40, 60), -1.0)
    scores[16:24, 26:36], scores[:6, :6] = 1, 9
    assert sw.gradient_ascent(scores).box == (26, 16, 36, 24)
    assert sw.gradient_ascent(scores, start=(1, 1, 3, 3)).box == sw.best_box(scores).box


def test_baselines_take_python_qualities():
    mine = sw.Quality(sw.Sum(SCORES).score, lambda boxes: np.inf, (19, 14))
    for search in sw.exhaustive, sw.sliding_window, sw.gradient_ascent:
        assert search(mine, max_size=(5, 5)).box == search(SCORES, max_size=(5, 5)).box
