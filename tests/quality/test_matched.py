import itertools
import math

import numpy as np
import pytest

from subwindow.quality.matched import Matched
from subwindow.search.boxset import BoxSet
from subwindow.search.limits import limits_for
from subwindow.search.loop import BranchAndBound
from subwindow.search.space import BoxSpace

SIDE = 7
DISCOUNT = 0.5 / SIDE**2


def random_quality(rng):
    xs, ys, words, weights = rng.integers(
        [SIDE, SIDE, 5, 9], size=(rng.integers(1, 15), 4)
    ).T.copy()
    return Matched(xs, ys, np.sort(words), weights, DISCOUNT)


def best_by_definition(quality, boxes):
    best = -math.inf
    for x0, y0, x1, y1 in itertools.product(*(range(low, high + 1) for low, high in boxes)):
        if x0 < x1 and y0 < y1:
            inside = (x0 <= quality.xs) & (quality.xs < x1) & (y0 <= quality.ys) & (quality.ys < y1)
            heaviest = np.zeros(5)
            np.maximum.at(heaviest, quality.words[inside], quality.weights[inside])
            best = max(best, heaviest.sum() * (1 - DISCOUNT * ((x1 - x0) * (y1 - y0))))
    return best


def test_no_box_beats_the_bound_of_its_set():
    rng = np.random.default_rng(0)
    for _ in range(300):
        quality = random_quality(rng)
        boxes = BoxSet(*map(tuple, np.sort(rng.integers(SIDE + 1, size=(4, 2))).tolist()))
        assert quality.bound(boxes, -math.inf) >= best_by_definition(quality, boxes)


@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_brute_force(seed):
    quality = random_quality(np.random.default_rng(seed))
    search = BranchAndBound(quality, BoxSpace((SIDE, SIDE), limits_for((SIDE, SIDE))))
    while search.ceiling > -math.inf:
        search.advance(1000)
    assert search.score == best_by_definition(quality, [(0, SIDE)] * 4)
